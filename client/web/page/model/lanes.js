// Containers, their processes and their threads, and what each did over time.

/**
 * @import { Functions } from "./functions.js"
 * @import { Samples } from "./model.js"
 *
 * @typedef {object} Lane
 * @property {string} key
 * @property {{container: string, pid: string, tid: string}} filter
 * @property {string} name
 * @property {string} number Its PID or TID, if it has one.
 * @property {number} depth 0 for a container, 1 for a process, 2 for a thread.
 * @property {number} total
 * @property {number[]} threads
 * @property {Lane[]} children
 *
 * @typedef {{fromUs: number, toUs: number}} Span
 */

/** What the parts of a bar stand for, from the bottom up. Each is a colour of the palette. */
const KINDS = ["program", "library", "kernel"];
/** The same for a thread's time, in the order of the wire's State. */
export const STATES = ["running", "runqueue", "throttled", "lock", "condition", "disk", "network", "poll", "sleep", "other"];

/** @param {Samples} samples */
export const strataNames = (samples) => (samples.state ? STATES : KINDS);

/** With fewer samples in each, bins would show mostly chance. */
const SAMPLES_IN_BIN = 12;
const FEW_BINS = 100;

/** @param {{container: string, pid: string, tid: string}} filter */
export function laneKey({ container, pid, tid }) {
  return [container, pid, tid].join("\t");
}

/**
 * The lanes of the containers, heaviest first at every level.
 * @param {Samples} samples
 */
export function lanesOf(samples) {
  const totals = new Float64Array(samples.side.threads.length);
  for (let i = 0; i < samples.length; i++) totals[samples.thread[i]] += samples.weight[i];
  /** @type {Map<string, Lane>} */
  const lanes = new Map();
  /** @type {Lane[]} */
  const top = [];
  samples.side.threads.forEach(({ container, pid, tid, name, processName }, thread) => {
    if (!totals[thread]) return;
    let siblings = top;
    [container, processName, name].forEach((name, depth) => {
      const filter = { container, pid: depth > 0 ? pid : "", tid: depth > 1 ? tid : "" };
      const key = `${laneKey(filter)}${"\t".repeat(depth)}`;
      const number = [container, pid, tid][depth];
      let lane = lanes.get(key);
      if (!lane) {
        lane = { key, filter, name, number: number === name ? "" : number, depth, total: 0, threads: [], children: [] };
        lanes.set(key, lane);
        siblings.push(lane);
      }
      lane.name = name;
      lane.total += totals[thread];
      lane.threads.push(thread);
      siblings = lane.children;
    });
  });
  for (const { children } of [{ children: top }, ...lanes.values()]) children.sort((a, b) => b.total - a.total);
  return top;
}

/**
 * Each thread's weight in a span.
 * @param {{samples: Samples, byStack: Float64Array}} source
 * @param {Span} span
 */
export function threadTotals({ samples, byStack }, { fromUs, toUs }) {
  const totals = new Float64Array(samples.side.threads.length);
  for (let i = 0; i < byStack.length; i++) totals[samples.thread[i]] += byStack[i] * samples.shareWithin(i, fromUs, toUs);
  return totals;
}

/**
 * The stratum of each sample.
 * @param {Samples} samples
 * @param {Functions} functions
 */
export function strataOf(samples, functions) {
  if (samples.state) return samples.state.map((state) => Math.max(0, state - 1));
  const byFn = Uint8Array.from(functions.list, (fn) => Math.max(0, KINDS.indexOf(fn.kind)));
  const byStack = new Uint8Array(samples.side.stackParent.length);
  for (let stack = 0; stack < byStack.length; stack++) byStack[stack] = byFn[samples.side.leafOf(stack)];
  const strata = new Uint8Array(samples.length);
  for (let i = 0; i < strata.length; i++) strata[i] = byStack[samples.stack[i]];
  return strata;
}

/** Some threads' weight in each of the equal parts of a span, by stratum. */
export class Activity {
  /**
   * @param {{samples: Samples, byStack: Float64Array, strata: Uint8Array}} source
   * @param {number[]} threads
   * @param {Span} span
   * @param {number} mostBins
   */
  constructor({ samples, byStack, strata }, threads, { fromUs, toUs }, mostBins) {
    // A bin that is hardly longer than the time between samples would show only that rhythm.
    const shortestUs = samples.facts.frequency_hz ? 4e6 / samples.facts.frequency_hz : 1;
    const enoughBins = samples.spanUs ? mostBins : Math.max(FEW_BINS, samples.length / SAMPLES_IN_BIN);
    this.length = Math.max(1, Math.floor(Math.min(mostBins, enoughBins, (toUs - fromUs) / shortestUs)));
    this.binUs = (toUs - fromUs) / this.length;
    this.names = strataNames(samples);
    this.cells = new Float64Array(this.length * this.names.length);
    const { cells, binUs, length, names } = this;
    const add = (/** @type {number} */ i) => {
      const bin = Math.floor((samples.timeUs[i] - fromUs) / binUs);
      if (!samples.spanUs?.[i]) {
        if (bin >= 0 && bin < length) cells[bin * names.length + strata[i]] += byStack[i];
        return;
      }
      const end = Math.min((samples.timeUs[i] + samples.spanUs[i] - fromUs) / binUs, length);
      for (let at = Math.max(bin, 0); at < end; at++) {
        cells[at * names.length + strata[i]] += byStack[i] * samples.shareWithin(i, fromUs + at * binUs, fromUs + (at + 1) * binUs);
      }
    };
    if (threads.length === samples.side.threads.length) {
      for (let i = 0; i < samples.length; i++) add(i); // A page opens with this, and need not sort.
    } else {
      const { order, starts } = samples.byThread;
      for (const thread of threads) for (let k = starts[thread]; k < starts[thread + 1]; k++) add(order[k]);
    }
    /** The weight that one busy CPU, or one thread, gives a bin, or 0 if that means nothing. */
    this.oneCpu = samples.spanUs ? this.binUs : samples.facts.ns_per_weight && (1e3 * this.binUs * samples.side.scale) / samples.facts.ns_per_weight;
    this.peak = 0;
    for (let bin = 0; bin < this.length; bin++) this.peak = Math.max(this.peak, this.at(bin));
  }

  /** @param {number} bin */
  at(bin) {
    return this.names.reduce((sum, _, stratum) => sum + this.cells[bin * this.names.length + stratum], 0);
  }
}
