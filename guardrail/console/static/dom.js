// Every element is made here, and a string always becomes a text node.

export const $ = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((each) => each || each === 0);

function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** `h("p.soft", {title}, "text")`. The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const element = dress(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of present(children)) element.append(child);
  return element;
}

/** Leaves the element alone if nothing changed, so that a refresh takes no focus or selection. */
export function update(element, ...children) {
  const fresh = fill(element.cloneNode(), children);
  if (!fresh.isEqualNode(element)) fill(element, [...fresh.childNodes]);
}

/** Adds the options that a select lacks. */
export function offer(select, values) {
  const known = new Set([...select.options].map((option) => option.value));
  for (const value of values) if (!known.has(value)) select.add(new Option(value, value));
}

export const empty = (title, ...text) => h("div.empty", h("strong", title), h("p", text));

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => value && [h("dt", name), h("dd", value)]),
  );

let toastTimer;

/** Bad news stays until it is dismissed. */
export function toast(text, isBad = false, offered = null) {
  if (!isBad && $("toast").querySelector(".bad")) return;
  const dismiss = () => fill($("toast"));
  const button = isBad && h("button.quiet", { onclick: dismiss }, "Dismiss");
  const remedy =
    offered && h("button.quiet", { onclick: () => (dismiss(), offered.run()) }, offered.label);
  fill($("toast"), h(isBad ? "p.bad" : "p", h("span", text), remedy, button));
  clearTimeout(toastTimer);
  if (!isBad) toastTimer = setTimeout(dismiss, 4000);
}

export function debounced(work, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}
