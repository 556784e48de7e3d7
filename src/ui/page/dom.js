// Elements are only ever made here, from names and text nodes, so no text becomes markup.

// `tag` may carry classes, as in "div.card.wide". A first argument that is a plain object sets
// properties. Lists are flattened, and null, undefined and false are left out.
export function el(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  if (classes.length > 0) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((c) => c != null && c !== false));
  return node;
}

// A function that fills the node with `render(data)`, unless it shows that data already. What is
// selected, scrolled or open thus survives a refresh.
export function region(node, render) {
  let shown;
  return (data) => {
    const text = JSON.stringify(data ?? null);
    if (text !== shown) fill(node, render(data));
    shown = text;
  };
}

export function picker(label, options, value, onPick) {
  const select = el(
    "select",
    { ariaLabel: label, onchange: () => onPick(select.value) },
    options.map((option) => el("option", { value: option, selected: option === value }, option)),
  );
  return el("label.picker", el("span", label), select);
}

export const card = (title, ...children) => el("section.card", el("h2", title), children);

export const notice = ({ level, text }) => el(`p.notice.${level}`, text);

// The colour class of a trial's outcome or an experiment's state.
export const toneOf = (name) => `tone-${name.replaceAll(" ", "-")}`;
export const badge = (name, text = name) => el(`span.badge.${toneOf(name)}`, text);

export const pairs = (list) =>
  el(
    "dl",
    list.map(([key, value]) => [el("dt", key), el("dd", value)]),
  );

export const table = (head, rows) =>
  el("div.scroller", el("table", el("thead", el("tr", head)), el("tbody", rows)));

export const textCell = (text) => el("td", { title: text }, text);

// A row whose first cell is a link, which a click anywhere in it follows.
export function linkedRow(href, name, ...cells) {
  const link = el("a", { href }, name);
  const onclick = (event) => {
    if (event.target !== link && getSelection().isCollapsed) link.click();
  };
  return el("tr.linked", { onclick }, el("td", link), cells);
}

export const count = (number) => number.toLocaleString("en-US");

// A table's value: whole numbers and those with few digits in full, and others to about five digits.
export function brief(value) {
  if (typeof value !== "number") return value ?? "";
  const size = Math.abs(value);
  if (Number.isSafeInteger(value)) return String(value);
  if (Number(value.toPrecision(8)) === value) return size < 1e-4 ? value.toExponential() : String(value);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) return Number(value.toPrecision(4)).toExponential();
  return String(size >= 1e4 ? Math.round(value) : Number(value.toPrecision(5)));
}
