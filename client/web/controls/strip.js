// One container's CPU use over time, on which a range can be dragged out.
import { make } from "./elements.js";

/** @typedef {{from: number, until: number}} Range In milliseconds of Unix time. */

const HEIGHT = 100;
const LEAST_DRAG_PX = 3;
// So that an idle container's noise does not look like a spike.
const LEAST_SCALE_CPUS = 0.1;
const THROTTLED_SHARE = 0.1;

/** @param {string} tag @param {Record<string, string | number>} attributes */
function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return element;
}

/** @param {string} kind @param {(number | null)[]} heights From 0 to 1. */
function bars(kind, heights) {
  const d = heights.map((height, i) => (height ? `M${i} ${HEIGHT}v${-HEIGHT * height}h1V${HEIGHT}z` : ""));
  return shape("path", { class: `web-${kind}`, d: d.join("") });
}

/** @param {import("./calls.js").Past} past @returns {Range} */
export function rangeOf({ history }) {
  const from = Date.parse(history.start_time);
  return { from, until: from + history.cpus.length * history.step_s * 1000 };
}

/**
 * @param {import("./calls.js").Past} past
 * @param {(range: Range) => void} choose Told as the range is dragged.
 */
export function strip(past, choose) {
  const { cpus, throttled } = past.history;
  const whole = rangeOf(past);
  const scale = Math.max(past.cpu.peak ?? 0, LEAST_SCALE_CPUS);
  const heights = cpus.map((used) => (used ?? 0) / scale);
  /** @param {number} time */
  const stepAt = (time) => ((time - whole.from) / (whole.until - whole.from)) * cpus.length;
  const marked = shape("rect", { class: "web-marked", height: HEIGHT, width: 0 });
  const chart = shape("svg", { viewBox: `0 0 ${cpus.length} ${HEIGHT}`, preserveAspectRatio: "none" });
  chart.append(
    bars("recorded", cpus.map((used) => (used === null ? 0 : 1))),
    bars("used", heights),
    bars("throttled", heights.map((height, i) => ((throttled[i] ?? 0) > THROTTLED_SHARE ? height : 0))),
    ...past.triggers.map((time) => shape("path", { class: "web-fired", d: `M${stepAt(Date.parse(time))} 0V${HEIGHT}` })),
    marked,
  );
  const element = make("div", { className: "web-strip", role: "img", ariaLabel: `CPU use of ${past.name}` }, chart);

  /** @param {number} x */
  function timeAt(x) {
    const box = element.getBoundingClientRect();
    return whole.from + Math.min(Math.max((x - box.left) / box.width, 0), 1) * (whole.until - whole.from);
  }
  /** @type {number | null} */
  let startX = null;
  element.onpointerdown = (event) => {
    startX = event.clientX;
    element.setPointerCapture(event.pointerId);
  };
  element.onlostpointercapture = () => (startX = null);
  element.onpointermove = ({ clientX }) => {
    const used = cpus[Math.floor(stepAt(timeAt(clientX)))];
    element.title = `${new Date(timeAt(clientX)).toLocaleString()}: ${typeof used === "number" ? `${used.toFixed(2)} CPUs` : "not recorded"}`;
    if (startX !== null && Math.abs(clientX - startX) >= LEAST_DRAG_PX)
      choose({ from: timeAt(Math.min(startX, clientX)), until: timeAt(Math.max(startX, clientX)) });
  };

  /** @param {Range | null} range */
  function mark(range) {
    marked.setAttribute("x", `${range ? stepAt(range.from) : 0}`);
    marked.setAttribute("width", `${range ? Math.max(stepAt(range.until) - stepAt(range.from), 0) : 0}`);
  }
  return { element, mark };
}
