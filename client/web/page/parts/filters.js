// The row of controls that decide which samples and frames every tab shows.
import { laneKey } from "../model/lanes.js";
import { rangeOf } from "../model/selection.js";
import { wordChange, wordPercent } from "../model/units.js";
import { NO_FILTERS, changeView, currentView } from "../view.js";
import { button, el, fill, press } from "./dom.js";
import { wordTime } from "./range.js";

/**
 * @import { Lane } from "../model/lanes.js"
 * @import { Scene } from "../scene.js"
 */

/** Of each level. The timeline lists them all. */
const MOST_CHOICES = 40;
const EVERYTHING = laneKey(NO_FILTERS);

/** @param {string} kind */
export function toggleHidden(kind) {
  const hidden = new Set(currentView().hide.split(".").filter(Boolean));
  if (!hidden.delete(kind)) hidden.add(kind);
  changeView({ hide: [...hidden].sort().join("."), zoom: "" });
}

export const toggleFolding = () => changeView({ fold: currentView().fold ? "" : "1", zoom: "" });

/**
 * @param {HTMLSelectElement} select
 * @param {string[][]} choices Each a value and its label.
 * @param {string} value
 */
function offer(select, choices, value) {
  const isSame = select.length === choices.length && choices.every(([one], i) => select.options[i].value === one);
  // A live profile must not reorder a list that the user has open.
  const isInUse = document.activeElement === select && select.value === value;
  if (!isSame && !isInUse) fill(select, ...choices.map(([one, label]) => el("option", { value: one }, label)));
  if (select.value !== value) select.value = value;
}

/**
 * @param {Lane[]} lanes
 * @returns {string[][]}
 */
function choicesOf(lanes) {
  return lanes.slice(0, MOST_CHOICES).flatMap((lane) => {
    const label = `${"\u2003".repeat(lane.depth)}${lane.name}${lane.number && ` (${lane.number})`}`;
    const hasOneThread = lane.depth === 1 && lane.children.length === 1;
    return [[laneKey(lane.filter), label], ...(hasOneThread ? [] : choicesOf(lane.children))];
  });
}

/**
 * @param {"focus" | "ignore"} key
 * @param {string} label
 */
function patternInput(key, label) {
  const title = `${label} a function that matches this regular expression`;
  const input = el("input", { type: "search", placeholder: `${label}…`, "aria-label": label, title, spellcheck: "false" });
  input.addEventListener("input", () => changeView({ [key]: input.value }, key));
  return input;
}

export class Filters {
  #series = el("select", { "aria-label": "Series" });
  #scope = el("select", { "aria-label": "Container, process or thread" });
  #focus = patternInput("focus", "Only stacks with");
  #ignore = patternInput("ignore", "Drop stacks with");
  #kernel = button("Hide kernel", () => toggleHidden("kernel"), { title: "Give the kernel's cost to its callers (K)" });
  #library = button("Hide libraries", () => toggleHidden("library"), { title: "Give shared libraries' cost to their callers (L)" });
  #fold = button("Fold recursion", toggleFolding, { title: "Show repeated calls once (R)" });
  #range = button("", () => changeView({ from: "", to: "" }), { class: "chip removable", title: "Show all of the time" });
  #clear = button("Clear filters", () => changeView(NO_FILTERS), { class: "link" });
  #total = el("output", { class: "total", "aria-label": "Total shown" });
  element = el(
    "div", "filters", this.#series, this.#scope, this.#focus, this.#ignore,
    el("span", "segments", this.#kernel, this.#library, this.#fold), this.#range, this.#clear, this.#total,
  );

  constructor() {
    this.#series.addEventListener("change", () => changeView({ series: this.#series.value }));
    this.#scope.addEventListener("change", () => {
      const [container, pid, tid] = this.#scope.value.split("\t");
      changeView({ container, pid, tid });
    });
  }

  /** @param {Scene} scene */
  render(scene) {
    const { view, samples, unit, whole } = scene;
    const { series } = samples.side.data;
    this.#series.hidden = series.length < 2;
    offer(this.#series, series.map(({ event }) => [event, event]), samples.facts.event);

    const scope = laneKey(view);
    const choices = [[EVERYTHING, "All processes"], ...choicesOf(scene.lanes)];
    if (!choices.some(([value]) => value === scope)) choices.push([scope, scope.split("\t").filter(Boolean).join(" › ")]);
    offer(this.#scope, choices, scope);
    this.#scope.hidden = !samples.side.threads.some(({ pid }) => pid);
    this.#scope.classList.toggle("set", scope !== EVERYTHING);
    if (this.#focus.value !== view.focus) this.#focus.value = view.focus;
    if (this.#ignore.value !== view.ignore) this.#ignore.value = view.ignore;
    press(this.#kernel, view.hide.includes("kernel"));
    press(this.#library, view.hide.includes("library"));
    press(this.#fold, view.fold !== "");

    const { fromUs, toUs } = rangeOf(view);
    this.#range.hidden = !samples.hasTimes || (!view.from && !view.to);
    this.#range.textContent = `${wordTime(fromUs)} – ${toUs === Infinity ? "end" : wordTime(toUs)}`;
    const isFiltered = !this.#range.hidden || scope !== EVERYTHING || Boolean(view.focus || view.ignore);
    this.#clear.hidden = !isFiltered;
    const figure = el("strong", "", unit.long(whole));
    if (scene.comparison) fill(this.#total, `${unit.short(scene.baseWhole)} → `, figure, ` · ${wordChange(whole / scene.baseWhole - 1)}`);
    else fill(this.#total, figure, isFiltered && ` · ${wordPercent(whole / samples.total)} of all`);
  }
}
