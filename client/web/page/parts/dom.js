// Making elements. Text only ever becomes a text node, so no name can be taken for markup.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {Child[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes Or just its classes.
 * @param {...Child} children
 */
export function el(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  if (typeof attributes !== "string") for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  else if (attributes) element.className = attributes;
  element.append(...present(children));
  return element;
}

/**
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
}

/**
 * @param {Child} label
 * @param {() => void} action
 * @param {Record<string, string>} attributes
 */
export function button(label, action, attributes = {}) {
  const element = el("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {Element} element
 * @param {boolean} isPressed
 */
export function press(element, isPressed) {
  element.setAttribute("aria-pressed", String(isPressed));
}

/**
 * A bar that is filled to a share.
 * @param {number} share
 */
export function meter(share, kind = "") {
  const bar = el("i", kind);
  bar.style.width = `${100 * Math.min(share || 0, 1)}%`;
  return el("span", "meter", bar);
}

const ICONS = {
  flame: "M8 1.5c.5 3 4.5 4.5 4.5 8.5a4.5 4.5 0 0 1-9 0c0-1.5.7-2.6 1.6-3.4.2 1 .7 1.7 1.4 2C6.3 6 6.5 3.5 8 1.5z",
  search: "M11 11l3.5 3.5M12 7A5 5 0 1 1 2 7a5 5 0 0 1 10 0z",
  theme: "M13.5 9.5A6 6 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
  keys: "M1.5 4h13v8.5h-13zM4.5 7h.01M7 7h.01M9.5 7h.01M12 7h.01M5 10h6",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/**
 * Clears a canvas, and gives a context that draws sharply in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function blankCanvas(canvas, width, height) {
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

/**
 * Text in which `this` is code.
 * @param {string} text
 */
export function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? el("code", "", part) : part));
}

/**
 * Runs the action that a table has for a plain key.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => unknown>} actions
 */
export function dispatchKey(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  event.stopPropagation();
  actions[event.key]();
}
