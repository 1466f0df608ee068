// Draws one page of the queue.

import { $, fill, h } from "./dom.js";
import * as filters from "./filters.js";
import { summary } from "./item.js";
import { number } from "./words.js";

export function drawRows({ rows, cursor, selected, saving, now }, { moveTo, tick }) {
  function line(row, index) {
    const isCurrent = index === cursor;
    // Tab passes through the list in two stops; the arrows move within it.
    const tabindex = isCurrent ? 0 : -1;
    const box = h("input", {
      type: "checkbox",
      tabindex,
      "aria-label": `Select item ${index + 1}`,
      checked: selected.has(row.id),
      onclick: (event) => tick(index, event.shiftKey),
    });
    const attributes = {
      tabindex,
      "aria-current": isCurrent && "true",
      onclick: () => moveTo(index),
    };
    const element = h("li", box, h("button", attributes, summary(row, now, saving.has(row.id))));
    element.classList.toggle("current", isCurrent);
    element.classList.toggle("selected", box.checked);
    element.classList.toggle("done", row.status !== "open");
    return element;
  }

  const focused = $("rows").contains(document.activeElement) && document.activeElement.localName;
  fill($("rows"), rows.map(line));
  if (focused) $("rows").querySelector(`.current ${focused}`)?.focus({ preventScroll: true });
  const ticked = rows.filter((row) => selected.has(row.id)).length;
  Object.assign($("select-page"), {
    checked: ticked > 0,
    indeterminate: ticked > 0 && ticked < rows.length,
    disabled: !rows.length,
  });
}

function whyEmpty(isComplete) {
  if (!isComplete) return ["Nothing yet", "The topics have not been read to their end."];
  if (filters.areSet()) return ["Nothing matches", h("a", { href: "#queue" }, "Clear the filters")];
  return [
    "Nothing waits for review",
    "Blocked and unreadable records appear here, with a random sample of the rest.",
  ];
}

/** `count` is of the items from this page on, and `ahead` of those before it. */
export function drawPlace({ ahead, shown, count, isFirst, isComplete }) {
  const range = `${number(ahead + 1)}–${number(ahead + shown)} of ${number(ahead + count)}`;
  const [title, text] = whyEmpty(isComplete);
  fill($("range"), shown ? range : "No items");
  fill($("no-rows"), h("strong", title), h("p", text)).hidden = shown > 0;
  $("previous-page").disabled = isFirst;
  $("next-page").disabled = count <= shown;
}
