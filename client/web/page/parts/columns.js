// The columns of figures that a table of functions has.
import { isNoise } from "../model/model.js";
import { wordChange } from "../model/units.js";
import { el, meter } from "./dom.js";

/**
 * @import { Branch } from "../model/branch.js"
 * @import { Scene } from "../scene.js"
 *
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} hint
 * @property {string} style Its cells' class.
 * @property {(branch: Branch) => number} rank
 * @property {(branch: Branch) => import("./dom.js").Child[]} cell
 */

const HINTS = { self: "Cost in the function itself", total: "Cost in the function and all that it calls" };

/**
 * @param {Scene} scene
 * @param {number} weight
 * @param {string} kind
 * @param {number} most The weight that fills its bar.
 */
export function costCell(scene, weight, kind, most) {
  if (!weight) return [el("span", "nothing", "–")];
  return [el("span", "amount", scene.unit.short(weight)), el("span", "share", scene.percent(weight)), meter(weight / most, kind)];
}

/**
 * @param {Scene} scene
 * @param {"self" | "total"} key
 * @param {boolean} isBrief Whether a comparison shows the change alone.
 * @param {number} most The weight that fills a bar.
 * @returns {Column[]}
 */
export function columnsFor(scene, key, isBrief, most) {
  const title = key === "self" ? "Self" : "Total";
  const hint = `${HINTS[key]}, in ${scene.unit.name}`;
  if (!scene.comparison) {
    const cell = (/** @type {Branch} */ branch) =>
      key === "total" && !branch.total
        ? [el("span", { class: "nothing", title: "Its samples count under the outermost call" }, "recursive")]
        : costCell(scene, branch[key], branch.fn.kind, most);
    return [{ key, title, hint, style: "cost", rank: (branch) => branch[key], cell }];
  }
  const baseKey = key === "self" ? "baseSelf" : "baseTotal";
  /** @type {(key: typeof baseKey | "self" | "total", title: string) => Column} */
  const plain = (key, title) => ({
    key, title, hint, style: "figure",
    rank: (branch) => branch[key],
    cell: (branch) => [branch[key] ? el("span", "amount", scene.unit.short(branch[key])) : el("span", "nothing", "–")],
  });
  /** @type {Column} */
  const change = {
    key,
    title: `Δ ${key}`,
    hint: "The change, as a share of the base's total. Grey is within sampling noise; bold is significant.",
    style: "figure",
    rank: (branch) => Math.abs(branch[key] - branch[baseKey]),
    cell: (branch) => {
      const text = wordChange((branch[key] - branch[baseKey]) / scene.baseWhole);
      if (isNoise(scene.sides, branch[key], branch[baseKey])) return [el("span", "muted", text)];
      const isSignificant = key === "self" && branch.fn.isSignificant;
      return [el(isSignificant ? "strong" : "span", branch[key] > branch[baseKey] ? "more" : "less", text)];
    },
  };
  return isBrief ? [change] : [plain(baseKey, `Base ${key}`), { ...plain(key, `New ${key}`), key: `new${title}` }, change];
}
