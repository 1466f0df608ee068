// Small charts. Each repeats its figures in text, so the drawing is hidden from screen readers.

import { h, svg } from "./dom.js";
import { number, percent } from "./words.js";

const MOST_BARS = 8;
const SCALES = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1];

const drawing = (name, ...shapes) => svg("svg", { class: name, "aria-hidden": "true" }, shapes);
const at = (share) => `${(share * 100).toFixed(2)}%`;
const track = (y, height) =>
  svg("rect", { class: "track", width: "100%", y, height, rx: height / 2 });

/** The newest value is at the right, and `slots` of them fill the width. */
export function columns(values, slots) {
  const top = Math.max(...values, 1e-9);
  const column = (value, index) =>
    value > 0 &&
    svg("rect", {
      x: at((slots - values.length + index) / slots),
      width: at(0.72 / slots),
      y: at(1 - Math.max(value / top, 0.03)),
      height: at(Math.max(value / top, 0.03)),
      class: "tone",
    });
  return drawing(
    "columns",
    svg("rect", { class: "track", y: "98%", width: "100%", height: "2%" }),
    values.map(column),
  );
}

export function bars(counts, label) {
  const sorted = Object.entries(counts).sort((a, b) => b[1] - a[1]);
  const rest = sorted.length > MOST_BARS ? sorted.splice(MOST_BARS - 1) : [];
  const rows = sorted.map(([name, count]) => [label(name), count]);
  if (rest.length) rows.push([`${rest.length} more`, rest.reduce((sum, each) => sum + each[1], 0)]);
  const top = Math.max(...rows.map((row) => row[1]));
  const bar = (count) =>
    svg("rect", { class: "tone", width: at(Math.max(count / top, 0.006)), y: 3, height: 8, rx: 2 });
  const row = ([name, count]) =>
    h(
      "tr",
      h("th", { scope: "row" }, name),
      h("td.plot", drawing("line", bar(count))),
      h("td.figure", number(count)),
    );
  return h("table.chart", h("tbody", rows.map(row)));
}

/** An estimate as a dot within its interval. With no estimate, `absent` says why. */
export function interval(name, meaning, rate, absent) {
  const title = h("th", { scope: "row" }, name, h("small", meaning));
  if (!rate) return h("tr", title, h("td.soft", { colspan: 2 }, absent));
  const scale = SCALES.find((each) => each >= rate.upper) ?? 1;
  const plot = drawing(
    "line",
    track(6, 2),
    svg("rect", {
      class: "tone faint",
      x: at(rate.lower / scale),
      width: at((rate.upper - rate.lower) / scale),
      y: 2,
      height: 10,
      rx: 3,
    }),
    svg("circle", { class: "tone", cx: at(rate.estimate / scale), cy: 7, r: 4 }),
  );
  const axis = h("div.axis", { "aria-hidden": "true" }, h("span", "0"), h("span", percent(scale)));
  const bounds = h("small", `${percent(rate.lower)} to ${percent(rate.upper)}`);
  return h(
    "tr",
    title,
    h("td.plot", plot, axis),
    h("td.figure", h("b", percent(rate.estimate)), bounds),
  );
}

export function gauge(score, thresholds) {
  const isCrowded = thresholds.block - thresholds.flag < 0.16;
  const mark = ([name, value]) => [
    svg("rect", { class: "tick", x: at(value), width: 1.5, height: 16 }),
    svg(
      "text",
      {
        x: at(value),
        y: 30,
        "text-anchor": !isCrowded ? "middle" : name === "flag" ? "end" : "start",
      },
      `${name} ${value.toFixed(2)}`,
    ),
  ];
  const filled = svg("rect", { class: "tone", width: at(score), y: 4, height: 8, rx: 4 });
  return drawing("gauge", track(4, 8), filled, Object.entries(thresholds).map(mark));
}
