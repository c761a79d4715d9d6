// Builds elements. Strings only ever become text nodes, so nothing that a user wrote can become markup.

/** Characters that show nothing, or that turn the text after them around. */
const UNSEEN = /[\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]/g;

/** @param {string} text */
export const visible = (text) => text.replace(UNSEEN, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) if (child) element.append(typeof child === "string" ? visible(child) : child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} text @param {() => void} action @param {Attributes} attributes */
export function button(text, action, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, text);
  element.addEventListener("click", action);
  return element;
}

/** Sets words between backticks as code. @param {string} text */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

/** @param {number} amount @param {string} noun */
export function count(amount, noun) {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** The labels that set a step apart. @param {Partial<Step>} step */
export function tags(step) {
  return [
    step.fault && html("span", { class: "tag fault" }, "fault"),
    step.flawed && html("span", { class: "tag flaw" }, "flawed rule"),
  ];
}

/** @param {string} clause */
export const sentence = (clause) => `${clause[0].toUpperCase()}${clause.slice(1)}.`;

/** A list that unfolds, and says what each name means. @param {string} summary @param {{ name: string, meaning: string }[]} terms */
export function meanings(summary, terms) {
  const distinct = [...new Map(terms.map(({ name, meaning }) => [name, meaning]))];
  const items = distinct.flatMap(([name, meaning]) => [html("dt", {}, name), html("dd", {}, prose(meaning))]);
  return html("details", { class: "meanings" }, html("summary", {}, summary), html("dl", {}, items));
}

/** Makes a change, and gives the focus to whatever then has the `data-focus` of what had it. @param {() => void} change */
export function keepingFocus(change) {
  const focused = document.activeElement;
  const name = focused?.closest("[data-focus]")?.getAttribute("data-focus");
  change();
  if (!name || document.activeElement?.closest("[data-focus]")?.getAttribute("data-focus") === name) return;
  const heir = document.querySelector(`[data-focus="${CSS.escape(name)}"]`);
  const target = heir?.querySelector("a[href]") ?? heir;
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

/** Replaces the page, but for an open dialog. @param {HTMLElement[]} parts */
export function mount(...parts) {
  keepingFocus(() => {
    for (const old of document.querySelectorAll("body > :not(dialog)")) old.remove();
    document.body.prepend(...parts);
  });
}

/** Makes `old` equal to `fresh`, and leaves alone what is, with the focus and the selection in it. @param {ChildNode} old @param {ChildNode} fresh */
export function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const parts = [...fresh.childNodes];
  if (old.childNodes.length !== parts.length || !old.cloneNode().isEqualNode(fresh.cloneNode())) old.replaceWith(fresh);
  else for (const [index, part] of [...old.childNodes].entries()) patch(part, parts[index]);
}
