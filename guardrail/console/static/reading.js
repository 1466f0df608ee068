// Someone else's words, drawn so that they can neither act nor hide.

import { fill, h } from "./dom.js";
import { plural, spaced } from "./words.js";

const CONTEXT = 400;
const UNFOLDED_AT_ONCE = 20_000;
const PASSAGES_AT_ONCE = 200;
const ROLES = {
  tool_call: "tool call",
  tool_result: "tool result",
  tool_description: "tool description",
  other: "fields",
};
// A mask, or a run of characters that draw nothing or turn the text around.
const SPECIAL =
  /(\[[A-Z][A-Z_]+(?:[0-9]+|:\w+)?\])|((?:(?![\t\n\r])[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}])+)/gu;
// What emoji and joined scripts need.
const JOINERS = /^\ufe0f?[\u200c\u200d]?$/;

function invisible(run) {
  const points = [...run].map((each) => each.codePointAt(0));
  const tags = points.filter((point) => point >= 0xe0020 && point < 0xe007f);
  const name = `U+${points[0].toString(16).toUpperCase().padStart(4, "0")}`;
  const label = tags.length
    ? `hidden: ${tags.map((point) => String.fromCharCode(point - 0xe0000)).join("")}`
    : name + (points.length > 1 ? ` +${points.length - 1}` : "");
  return h("span.invisible", { title: plural(points.length, "invisible character") }, label);
}

export function legible(text) {
  const nodes = [];
  let done = 0;
  for (const { 0: whole, 1: mask, index } of text.matchAll(SPECIAL)) {
    if (!mask && JOINERS.test(whole) && text.charCodeAt(index - 1) > 127) continue;
    nodes.push(text.slice(done, index), mask ? h("span.mask", mask) : invisible(whole));
    done = index + whole.length;
  }
  return [...nodes, text.slice(done)];
}

function unfolder(label, more) {
  const button = h("button.link.fold", { type: "button" }, label);
  button.addEventListener("click", () => button.replaceWith(fill(new DocumentFragment(), more())));
  return button;
}

/** The start and the end of a long text, and a button for what lies between. */
export function folded(text, head = CONTEXT) {
  if (text.length <= head + 2 * CONTEXT) return legible(text);
  const whole = (at) => at + (text.codePointAt(at - 1) > 0xffff);
  const [from, to] = [whole(head), whole(text.length - CONTEXT)];
  const middle = unfolder(`show ${plural(to - from, "more character")}`, () =>
    folded(text.slice(from, to), UNFOLDED_AT_ONCE),
  );
  return [legible(text.slice(0, from)), middle, legible(text.slice(to))];
}

const isSigned = (passage) => passage.pieces.some(([, groups]) => groups.length);

function piece([text, groups]) {
  if (!groups.length) return folded(text);
  // The model points at whole sentences, within which a rule's few words must still stand out.
  const kind = String(groups) === "learned_model" ? "mark.learned" : "mark";
  return h(kind, { title: groups.map(spaced).join(", ") }, folded(text));
}

function turn(passages) {
  const { role } = passages[0];
  const isData = passages.length > 1 || role === "other";
  const line = ({ path, pieces }) =>
    h(
      "p.words",
      isData && path && h("span.path", legible(path.split(".").at(-1)), " "),
      h("bdi", pieces.map(piece)),
    );
  const signed = passages.some(isSigned) ? ".signed" : "";
  return h(
    `div.turn.${role}${signed}`,
    h("span.role", { title: passages[0].path }, ROLES[role] ?? role),
    h("div", passages.map(line)),
  );
}

function turns(passages) {
  const owner = ({ role, path }) =>
    role + (role === "other" ? "" : path.match(/^[^[]*(\[\d+\])?/)[1]);
  const groups = [];
  for (const passage of passages) {
    if (groups.length && owner(groups.at(-1)[0]) === owner(passage)) groups.at(-1).push(passage);
    else groups.push([passage]);
  }
  return groups.map(turn);
}

function quietStretch(passages, head = 3) {
  if (passages.length <= head + 9) return turns(passages);
  const middle = passages.slice(head, -3);
  const button = unfolder(`show ${plural(middle.length, "more passage")}`, () =>
    quietStretch(middle, PASSAGES_AT_ONCE),
  );
  return [turns(passages.slice(0, head)), button, turns(passages.slice(-3))];
}

/** All that has a reason is in view. Long stretches without one are folded. */
export function conversation(passages) {
  if (passages.length <= 12) return h("div.conversation", turns(passages));
  const parts = [];
  let from = 0;
  passages.forEach((passage, index) => {
    if (!isSigned(passage)) return;
    parts.push(quietStretch(passages.slice(from, index)), turn([passage]));
    from = index + 1;
  });
  return h("div.conversation", parts, quietStretch(passages.slice(from)));
}

export function table(headings, rows) {
  const cell = (content, n) => h(headings[n] === "Weight" ? "td.figure" : "td", content);
  const heading = (name) => h(name === "Weight" ? "th.figure" : "th", { scope: "col" }, name);
  return h(
    "table.listing",
    h("thead", h("tr", headings.map(heading))),
    h(
      "tbody",
      rows.map((row) => h("tr", row.map(cell))),
    ),
  );
}

export function reasons(list) {
  const row = ({ group, rule, weight, quote, path }) => [
    [spaced(group), h("small", spaced(rule))],
    [h("bdi", legible(quote)), path && h("small", legible(path))],
    String(Number(weight.toFixed(2))),
  ];
  return list.length > 0 && table(["Reason", "Words", "Weight"], list.map(row));
}

export const badge = (action, shadow) =>
  h(`span.badge.${shadow ? "flag" : action}`, shadow ? "shadow" : action);
