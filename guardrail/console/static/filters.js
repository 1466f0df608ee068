// The filters live in the address, so that a view can be linked to. That part is never sent.

import { $, offer } from "./dom.js";

const form = $("filters");
const DEFAULTS = { status: "open" };

export function show(query) {
  for (const field of form.elements) {
    const value = query.get(field.name) ?? DEFAULTS[field.name] ?? "";
    if (["pipeline", "group", "cause"].includes(field.name)) offer(field, [value]);
    if (field.type === "checkbox") field.checked = Boolean(value);
    else field.value = value;
  }
}

const changed = () =>
  [...new FormData(form)].filter(([name, value]) => value !== (DEFAULTS[name] ?? ""));

export const areSet = () => changed().length > 0;

export function remember() {
  const address = `#queue${areSet() ? "?" : ""}${new URLSearchParams(changed())}`;
  if (!$("queue").hidden) history.replaceState(null, "", address);
  $("to-queue").href = address;
  for (const field of form.elements)
    field.classList.toggle(
      "set",
      changed().some(([name]) => name === field.name),
    );
}

export function search(now) {
  const given = [...new FormData(form)].map(([name, value]) => [name, value.trim()]);
  const { hours, ...wanted } = Object.fromEntries(given.filter(([, value]) => value));
  return hours ? { ...wanted, since: now - hours * 3_600_000 } : wanted;
}

export function offerChoices(choices) {
  for (const [name, values] of Object.entries(choices)) offer(form.elements[name], values);
}

// After a choice with the mouse, the next key is meant for the queue, not for the list of options.
let isPointing = false;
form.addEventListener("pointerdown", () => (isPointing = true));
form.addEventListener("keydown", () => (isPointing = false));
form.addEventListener(
  "change",
  ({ target }) => isPointing && target.matches("select") && target.blur(),
);
form.addEventListener("submit", (event) => event.preventDefault());
