// The making of the page's words. Users' names go in only as text, never as markup.

const byId = (id) => document.getElementById(id);
const NUMBERS = new Intl.NumberFormat("en");
const counted = (count, noun) => `${NUMBERS.format(count)} ${noun}${count === 1 ? "" : "s"}`;
const cellWords = ([row, col]) => `row ${row}, col ${col}`;
const capitalized = (text) => text.replace(/^./u, (first) => first.toUpperCase());

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Text that acts when it is pressed. `target` is { step } or { agent }. */
function link(text, target) {
  const made = element("button", text);
  made.className = "link";
  Object.assign(made.dataset, target);
  return made;
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Only the children that differ are replaced, so the others keep the focus and take clicks. */
function setChildren(node, children) {
  children.forEach((child, at) => {
    const old = node.children[at];
    if (!old) node.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (node.children.length > children.length) node.lastElementChild.remove();
}

/** If `update` removes or hides the focused control, a like link or its section takes the focus. */
function keepingFocus(update) {
  const focused = document.activeElement;
  const section = focused?.closest("section");
  update();
  if (!section || (focused.isConnected && !focused.closest("[hidden]"))) return;
  const isLike = (other) =>
    ["step", "agent"].every((key) => other.dataset[key] === focused.dataset[key]) &&
    !other.closest("[hidden]");
  ([...section.querySelectorAll(".link")].find(isLike) ?? section).focus({ preventScroll: true });
}

/** The whole number that was typed, or null if it is none from 0 to `most`. */
function typedNumber(text, most) {
  return /^\s*\d+\s*$/.test(text) && Number(text) <= most ? Number(text) : null;
}

/** Fill a `dl` from pairs. A term or a value is text, an element, or a list of those. */
function setTerms(list, pairs) {
  const made = (tag, content) => element(tag, ...[content].flat());
  setChildren(
    list,
    pairs.flatMap(([term, value]) => [made("dt", term), made("dd", value)]),
  );
}
