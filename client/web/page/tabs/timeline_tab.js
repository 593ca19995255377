// A lane for each container, process and thread, above the flame graph of what is chosen.
import { Activity, laneKey, strataNames, threadTotals } from "../model/lanes.js";
import { isThreadChosen, rangeOf } from "../model/selection.js";
import { wordPercent } from "../model/units.js";
import { button, dispatchKey, el, fill, press } from "../parts/dom.js";
import { Flame } from "../parts/flame.js";
import { legend } from "../parts/palette.js";
import { BAR, RangePicker, drawActivity, drawAxis, drawMarks, wordTime } from "../parts/range.js";
import { Rows } from "../parts/rows.js";
import { hideTooltip, showTooltip } from "../parts/tooltip.js";
import { changeView } from "../view.js";

/**
 * @import { Lane } from "../model/lanes.js"
 * @import { Scene } from "../scene.js"
 */

const ROW = 30;
/** With more threads than this, one process's lanes would push the others out of sight. */
const MOST_THREADS_OPEN = 16;
const LEVELS = ["container", "process", "thread"];

class Lanes {
  #rows = new Rows(ROW, (first, end) => this.#shown.slice(first, end).map((lane) => this.#makeRow(lane)));
  #picker = new RangePicker(this.#rows.element);
  #axis = el("div", "axis");
  #markLabel = el("div", "label muted");
  #marks = el("div", "marks");
  #markRow = el("div", "marked", this.#markLabel, this.#marks);
  #magnify = button("Magnify range", () => {
    this.#isMagnified = !this.#isMagnified;
    if (this.#scene) this.render(this.#scene);
  });
  element = el(
    "div",
    { class: "lanes", role: "tree", tabindex: "0", "aria-label": "Lanes" },
    el("div", "ruler", el("div", "label", this.#magnify), this.#axis),
    this.#markRow,
    this.#rows.element,
    this.#picker.element,
  );
  /** @type {Scene | undefined} */
  #scene;
  /** @type {Lane[]} */
  #shown = [];
  /** @type {Map<string, boolean>} What the user opened or shut. */
  #opened = new Map();
  /** @type {Map<Lane, Activity>} */
  #activities = new Map();
  /** Each thread's weight in the range, and their sum. */
  #totals = { byThread: new Float64Array(0), whole: 0 };
  #span = { fromUs: 0, toUs: 1 };
  #isMagnified = false;
  #showsThreads = true;
  #cursor = "";

  constructor() {
    const { element } = this.#rows;
    element.tabIndex = -1;
    element.addEventListener("mouseleave", hideTooltip);
    element.addEventListener("mousemove", (event) => this.#describe(event));
    element.addEventListener("mousedown", (event) => {
      const target = /** @type {Element} */ (event.target);
      const lane = this.#shown[this.#rows.indexAt(event)];
      if (!lane || event.button || !target.closest(".label")) return;
      this.#cursor = lane.key;
      if (target.matches(".twisty")) this.#open(lane, !this.#isOpen(lane));
      else this.#choose(lane);
    });
    this.element.addEventListener("keydown", (event) => event.target === this.#magnify || this.#onKey(event));
  }

  /** @param {Scene} scene */
  render(scene) {
    this.#scene = scene;
    const processes = scene.lanes.flatMap((lane) => lane.children);
    this.#showsThreads = processes.length === 1 || processes.flatMap((lane) => lane.children).length <= MOST_THREADS_OPEN;
    /** @type {(lane: Lane) => Lane[]} */
    const listed = (lane) => [lane, ...(this.#isOpen(lane) ? lane.children.flatMap(listed) : [])];
    this.#shown = scene.lanes.flatMap(listed);
    this.#rows.element.style.height = `${this.#shown.length * ROW}px`;

    const range = rangeOf(scene.view);
    const hasRange = range.toUs !== Infinity && range.toUs > range.fromUs;
    this.#isMagnified &&= hasRange;
    this.#magnify.disabled = !hasRange;
    press(this.#magnify, this.#isMagnified);
    const span = (this.#span = this.#isMagnified ? range : scene.span);
    const width = `${this.#rows.element.clientWidth}px`;
    this.element.style.setProperty("--width", width);
    this.#activities = scene.memo.of("activities", [scene.byStack, span.fromUs, span.toUs, width], () => new Map());
    this.#totals = scene.memo.of("threadTotals", [scene.byStack, range.fromUs, range.toUs], () => {
      const byThread = threadTotals(scene, range);
      return { byThread, whole: byThread.reduce((sum, weight) => sum + weight, 0) };
    });
    drawAxis(this.#axis, span);
    const { marks, mark_label } = scene.model.facts.digest;
    this.#markRow.hidden = !marks.length;
    this.#markLabel.textContent = mark_label;
    scene.memo.of("marksDrawn", [span.fromUs, span.toUs], () => drawMarks(this.#marks, marks, span));
    this.#picker.render(span);
    // Neither a search nor a zoom changes the lanes.
    const { scrollTop, clientHeight } = this.#rows.element;
    const look = [document.documentElement.dataset.theme, devicePixelRatio, scrollTop, clientHeight];
    const inputs = [this.#activities, this.#totals, laneKey(scene.view), this.#shown.length, this.#cursor, ...look];
    scene.memo.of("lanesDrawn", inputs, () => this.#rows.draw(this.#shown.length));
  }

  /**
   * A process with one thread starts shut, since that lane would be the same.
   * @param {Lane} lane
   */
  #isOpen({ key, depth, children }) {
    return this.#opened.get(key) ?? (depth === 0 || (this.#showsThreads && children.length > 1));
  }

  /**
   * @param {Scene} scene
   * @param {Lane} lane
   */
  #activityOf(scene, lane) {
    const activity = this.#activities.get(lane) ?? new Activity(scene, lane.threads, this.#span, this.#picker.element.clientWidth / BAR);
    this.#activities.set(lane, activity);
    return activity;
  }

  /** @param {Lane} lane */
  #makeRow(lane) {
    const scene = /** @type {Scene} */ (this.#scene);
    const activity = this.#activityOf(scene, lane);
    // A lane's height is one CPU, or the peak of the busiest container if that is less.
    const busiest = this.#activityOf(scene, scene.lanes[0]);
    const canvas = el("canvas");
    drawActivity(canvas, activity, this.#picker.element.clientWidth, ROW - 5, Math.max(activity.peak, Math.min(activity.oneCpu, busiest.peak)));
    const { byThread, whole } = this.#totals;
    const isChosen = lane.threads.some((thread) => isThreadChosen(scene.samples.side.threads[thread], scene.view));
    const label = el(
      "div",
      { class: "label", title: `Show only this ${LEVELS[lane.depth]}` },
      el("i", lane.children.length ? "twisty" : "twisty none"),
      el("span", "name", lane.name),
      el("span", "muted", lane.number),
      el("span", "share", wordPercent(lane.threads.reduce((sum, thread) => sum + byThread[thread], 0) / whole)),
    );
    const classes = ["lane", LEVELS[lane.depth], isChosen ? "" : "faint", lane.key === this.#cursor ? "cursor" : ""];
    const row = el(
      "div",
      { class: classes.join(" "), role: "treeitem", "aria-level": String(lane.depth + 1), "aria-selected": String(laneKey(lane.filter) === laneKey(scene.view)) },
      label,
      canvas,
    );
    if (lane.children.length) row.setAttribute("aria-expanded", String(this.#isOpen(lane)));
    return row;
  }

  /** @param {MouseEvent} event */
  #describe(event) {
    const lane = this.#shown[this.#rows.indexAt(event)];
    const activity = this.#activities.get(lane);
    if (!this.#scene || !activity || this.#picker.isDragging || !(event.target instanceof HTMLCanvasElement)) return hideTooltip();
    const { unit } = this.#scene;
    const bin = Math.min(Math.floor((this.#picker.timeAt(event) - this.#span.fromUs) / activity.binUs), activity.length - 1);
    const fromUs = this.#span.fromUs + bin * activity.binUs;
    const { names, cells } = activity;
    const { state } = this.#scene.samples;
    const rows = names.flatMap((name, i) => (state && !cells[bin * names.length + i] ? [] : [[name, unit.long(cells[bin * names.length + i])]]));
    if (activity.oneCpu) rows.unshift([state ? "threads" : "CPUs", (activity.at(bin) / activity.oneCpu).toFixed(2)]);
    showTooltip(event, lane.name, `${LEVELS[lane.depth]} · ${wordTime(fromUs)} – ${wordTime(fromUs + activity.binUs)}`, rows);
  }

  /** @param {Lane} lane */
  #choose({ filter }) {
    const isChosen = this.#scene && laneKey(filter) === laneKey(this.#scene.view);
    changeView(isChosen ? { container: "", pid: "", tid: "" } : filter);
  }

  /**
   * @param {Lane} lane
   * @param {boolean} isOpen
   */
  #open(lane, isOpen) {
    this.#opened.set(lane.key, isOpen);
    if (this.#scene) this.render(this.#scene);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const index = this.#shown.findIndex(({ key }) => key === this.#cursor);
    const lane = /** @type {Lane | undefined} */ (this.#shown[index]);
    const moveTo = (/** @type {number} */ next) => {
      if (!this.#shown[next]) return;
      this.#cursor = this.#shown[next].key;
      this.#rows.reveal(next);
    };
    dispatchKey(event, {
      ArrowDown: () => moveTo(index + 1),
      ArrowUp: () => moveTo(index - 1),
      ArrowLeft: () => lane && this.#open(lane, false),
      ArrowRight: () => lane && this.#open(lane, true),
      Enter: () => lane && this.#choose(lane),
    });
  }
}

/** @returns {import("./tab.js").Tab} */
export function timelineTab() {
  const lanes = new Lanes();
  const flame = new Flame();
  const timeless = el("p", "notice");
  const key = el("span", "end");
  const stacks = el("div", "tools", el("h2", "", "Stacks of the selection"), key);
  return {
    key: "timeline",
    title: "Timeline",
    hint: "Drag across the lanes to choose a range of time, or click a lane's name. Every tab follows.",
    element: el("section", "column", timeless, lanes.element, stacks, flame.element),
    keyboard: lanes.element,
    render(scene) {
      const { hasTimes } = scene.samples;
      timeless.hidden = hasTimes;
      lanes.element.hidden = !hasTimes;
      stacks.hidden = flame.element.hidden = !hasTimes;
      timeless.textContent = scene.comparison
        ? "A comparison is of whole profiles. Open either by itself to see it over time."
        : "This profile does not say when its samples were taken.";
      if (!hasTimes) return;
      scene.memo.of("strataKey", [scene.samples], () => {
        const used = scene.samples.state && new Set(scene.strata);
        fill(key, legend(strataNames(scene.samples).flatMap((name, i) => (used?.has(i) ?? true) ? [[name, name]] : [])));
      });
      lanes.render(scene);
      flame.render(scene);
    },
  };
}
