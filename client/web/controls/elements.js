// Builds the controls' elements. Whatever is given as a string stays text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {NoInfer<Partial<HTMLElementTagNameMap[Tag]>>} [properties]
 * @param {...(Node | string)} children
 * @returns {NoInfer<HTMLElementTagNameMap[Tag]>}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {Partial<HTMLButtonElement>} [properties]
 */
export function button(label, action, properties = {}) {
  return make("button", { type: "button", onclick: () => attempt(action), ...properties }, label);
}

/**
 * A box that keeps `key` in or out of `chosen`.
 * @template Key
 * @param {string} label
 * @param {Set<Key>} chosen
 * @param {Key} key
 * @param {() => void} changed
 */
export function tick(label, chosen, key, changed) {
  const box = make("input", { type: "checkbox", ariaLabel: label, checked: chosen.has(key) });
  box.onchange = () => {
    if (box.checked) chosen.add(key);
    else chosen.delete(key);
    changed();
  };
  return box;
}

/** @param {string} label @param {HTMLElement} input */
export function field(label, input) {
  return make("label", { className: "web-field" }, make("span", { className: "muted" }, label), input);
}

/** @param {(Node | string)[]} headings @param {(Node | string)[][]} rows */
export function table(headings, rows) {
  /** @param {"th" | "td"} tag @param {(Node | string)[]} cells */
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  const body = make("tbody", {}, ...rows.map((cells) => row("td", cells)));
  return make("table", { className: "plain" }, make("thead", {}, row("th", headings)), body);
}

/** @param {import("./calls.js").Fault} fault @param {...Node} extras */
export function notice(fault, ...extras) {
  const hint = make("div", { className: "muted" }, fault.hint ?? "");
  const text = make("div", { className: "web-grow" }, make("div", {}, fault.message), hint);
  return make("div", { className: "notice bad web-row", role: "alert" }, text, ...extras);
}

/** @param {number} bytes */
export function size(bytes) {
  return bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

export const complaints = make("div");

/**
 * Does it, and shows why if it fails.
 * @param {() => unknown} action
 */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    const { message, hint = null } = /** @type {Error & {hint?: string}} */ (error);
    const shown = notice({ message, hint }, button("Dismiss", () => shown.remove()));
    for (const old of [...complaints.children]) if (old.textContent === shown.textContent) old.remove();
    complaints.append(shown);
  }
}
