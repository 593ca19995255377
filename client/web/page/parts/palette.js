// Light and dark, and the colours of what is drawn on a canvas.
import { el } from "./dom.js";

/** @import { Fn } from "../model/functions.js" */

const root = document.documentElement;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const STORED = "pcd-theme";
/** @type {Record<string, number>} */
const HUES = { program: 31, library: 168, kernel: 226 };

const isDark = () => root.dataset.theme === "dark";

/** @param {(storage: Storage) => string | null | void} use */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // A sandboxed frame has none, and then the choice lasts as long as the page.
  }
}

/**
 * Follows the system's theme until the user chooses the other, and gives the function for that.
 * @param {() => void} onChange
 */
export function watchTheme(onChange) {
  const system = () => (systemIsDark.matches ? "dark" : "light");
  const follow = () => (root.dataset.theme = withStorage((storage) => storage.getItem(STORED)) || system());
  follow();
  systemIsDark.addEventListener("change", () => {
    follow();
    onChange();
  });
  return () => {
    const theme = (root.dataset.theme = isDark() ? "light" : "dark");
    withStorage((storage) => (theme === system() ? storage.removeItem(STORED) : storage.setItem(STORED, theme)));
    onChange();
  };
}

/** @param {string} name Of a variable in theme.css. */
export const themed = (name) => getComputedStyle(root).getPropertyValue(`--${name}`);

export const neutralColour = () => (isDark() ? "hsl(222 12% 25%)" : "hsl(220 16% 89%)");
export const matchColour = () => (isDark() ? "hsl(292 80% 74%)" : "hsl(292 88% 80%)");

/**
 * The hue tells the kind of code, and the shade tells neighbours apart.
 * @param {Fn} fn
 */
export function frameColour(fn) {
  if (fn.kind === "cut" || fn.name === "[throttled]") return isDark() ? "hsl(355 55% 70%)" : "hsl(355 75% 86%)";
  if (!fn.isCode) return neutralColour();
  const hue = HUES[fn.kind] + (fn.id % 19) - 9;
  const shade = (fn.id >> 8) % 7;
  const saturation = (fn.kind === "library" ? 52 : 90) * (fn.isNamed ? 1 : 0.42);
  return isDark()
    ? `hsl(${hue} ${0.76 * saturation}% ${(fn.kind === "kernel" ? 68 : 54) + shade}%)`
    : `hsl(${hue} ${saturation}% ${(fn.kind === "kernel" ? 80 : 70) + shade}%)`;
}

/**
 * @param {boolean} isMore
 * @param {boolean} isOwn Whether the change is in the frame itself, and not only in what it calls.
 */
export function changeColour(isMore, isOwn) {
  const hue = isMore ? 4 : 212;
  if (isDark()) return isOwn ? `hsl(${hue} 92% 66%)` : `hsl(${hue} 32% 31%)`;
  return `hsl(${hue} 88% ${isOwn ? 68 : 88}%)`;
}

/** @param {[kind: string, label: string][]} entries */
export function legend(entries) {
  return el("span", "legend", ...entries.map(([kind, label]) => el("span", "", el("i", `dot ${kind}`), label)));
}
