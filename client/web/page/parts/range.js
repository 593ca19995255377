// Charts over time, and choosing a range by dragging across them.
import { rangeOf } from "../model/selection.js";
import { changeView, currentView } from "../view.js";
import { blankCanvas, el, fill } from "./dom.js";
import { themed } from "./palette.js";

/** @import { Activity, Span } from "../model/lanes.js" */

/** The least width of a bar. */
export const BAR = 3;
const SHORTEST_DRAG = 3;

/** @param {number} us */
export const wordTime = (us) => `${(us / 1e6).toFixed(3)} s`;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Activity} activity
 * @param {number} width
 * @param {number} height
 * @param {number} full The weight that fills the height.
 */
export function drawActivity(canvas, activity, width, height, full) {
  const context = blankCanvas(canvas, width, height);
  const edge = (/** @type {number} */ bin) => Math.round((bin * width) / activity.length);
  const stacked = new Float64Array(activity.length);
  activity.names.forEach((name, stratum) => {
    context.fillStyle = themed(name);
    for (let bin = 0; bin < activity.length; bin++) {
      const rise = (activity.cells[bin * activity.names.length + stratum] / full) * height;
      if (rise) context.fillRect(edge(bin), height - (stacked[bin] += rise), edge(bin + 1) - edge(bin), rise);
    }
  });
}

/**
 * @param {HTMLElement} strip
 * @param {[fromUs: number, toUs: number][]} marks
 * @param {Span} span
 */
export function drawMarks(strip, marks, { fromUs, toUs }) {
  const percent = (/** @type {number} */ us) => `${(100 * us) / (toUs - fromUs)}%`;
  const shown = marks.filter(([start, end]) => end > fromUs && start < toUs);
  fill(strip, ...shown.map(([start, end]) => {
    const mark = el("i");
    Object.assign(mark.style, { left: percent(start - fromUs), width: percent(end - start) });
    return mark;
  }));
}

/**
 * Labels an axis at round times.
 * @param {HTMLElement} axis
 * @param {Span} span
 */
export function drawAxis(axis, { fromUs, toUs }) {
  const roughUs = Math.max(1000, (toUs - fromUs) / Math.max(1, axis.clientWidth / 70));
  const power = 10 ** Math.floor(Math.log10(roughUs));
  const stepUs = power * ([1, 2, 5].find((times) => times * power >= roughUs) ?? 10);
  const ticks = [];
  for (let us = Math.ceil(fromUs / stepUs) * stepUs; us < toUs - roughUs / 2 && ticks.length < 100; us += stepUs) {
    const tick = el("span", "", `${us / 1e6} s`);
    tick.style.left = `${(100 * (us - fromUs)) / (toUs - fromUs)}%`;
    ticks.push(tick);
  }
  fill(axis, ...ticks);
}

/**
 * @param {number} fromUs
 * @param {number} toUs
 */
function chooseRange(fromUs, toUs, gesture = "") {
  const fromMs = Math.round(fromUs / 1000);
  changeView({ from: String(fromMs / 1000), to: String(Math.max(fromMs + 1, Math.round(toUs / 1000)) / 1000) }, gesture);
}

/**
 * Moves the range by its own length, or starts one.
 * @param {Span} span
 * @param {number} direction
 */
export function stepRange(span, direction) {
  const { fromUs, toUs } = rangeOf(currentView());
  const length = toUs === Infinity ? span.toUs / 10 : toUs - fromUs;
  const start = Math.max(0, Math.min(toUs === Infinity ? 0 : fromUs + direction * length, span.toUs - length));
  chooseRange(start, start + length, "step");
}

/** Lies over a chart, and veils what is outside the range. */
export class RangePicker {
  #label = el("span");
  #window = el("div", "chosen", this.#label);
  element = el("div", "picker", this.#window);
  /** @type {Span} */
  #span = { fromUs: 0, toUs: 1 };
  /** @type {{x: number, us: number} | undefined} */
  #anchor;

  /** @param {HTMLElement} surface What takes the pointer. It is at least as wide as the picker. */
  constructor(surface) {
    surface.addEventListener("pointerdown", (event) => {
      const { left, right } = this.element.getBoundingClientRect();
      if (event.button || event.clientX < left || event.clientX > right) return;
      this.#anchor = { x: event.clientX, us: this.timeAt(event) };
      surface.setPointerCapture(event.pointerId);
    });
    surface.addEventListener("pointermove", (event) => this.#anchor && this.#place(this.#dragged(event, this.#anchor)));
    surface.addEventListener("pointercancel", () => {
      this.#anchor = undefined;
      this.render(this.#span);
    });
    surface.addEventListener("pointerup", (event) => {
      const anchor = this.#anchor;
      if (!anchor) return;
      this.#anchor = undefined;
      const { fromUs, toUs } = this.#dragged(event, anchor);
      if (Math.abs(event.clientX - anchor.x) < SHORTEST_DRAG) changeView({ from: "", to: "" });
      else chooseRange(fromUs, toUs);
      this.render(this.#span);
    });
  }

  get isDragging() {
    return this.#anchor !== undefined;
  }

  /** @param {MouseEvent} event */
  timeAt({ clientX }) {
    const { left, width } = this.element.getBoundingClientRect();
    const { fromUs, toUs } = this.#span;
    return fromUs + Math.max(0, Math.min((clientX - left) / width, 1)) * (toUs - fromUs);
  }

  /** @param {Span} span What its width stands for. */
  render(span) {
    this.#span = span;
    if (!this.#anchor) this.#place(rangeOf(currentView()));
  }

  /**
   * @param {MouseEvent} event
   * @param {{us: number}} anchor
   */
  #dragged(event, { us }) {
    return { fromUs: Math.min(us, this.timeAt(event)), toUs: Math.max(us, this.timeAt(event)) };
  }

  /** @param {Span} range */
  #place({ fromUs, toUs }) {
    const span = this.#span;
    const percent = (/** @type {number} */ us) => `${(100 * Math.max(0, us)) / (span.toUs - span.fromUs)}%`;
    this.#window.hidden = !fromUs && toUs === Infinity;
    Object.assign(this.#window.style, { left: percent(fromUs - span.fromUs), right: percent(span.toUs - toUs) });
    this.#label.textContent = this.#anchor ? wordTime(toUs - fromUs) : "";
  }
}
