// Which samples the filters let through.

/**
 * @import { Functions } from "./functions.js"
 * @import { Samples, Side, Thread } from "./model.js"
 * @import { View } from "../view.js"
 */

/**
 * Marks the stacks that hold a marked function.
 * @param {Side} side
 * @param {Uint8Array} marks
 */
function stacksHolding({ frameStart, frameFn, stackParent, stackLocation }, marks) {
  const locations = new Uint8Array(frameStart.length);
  for (let i = 0; i + 1 < frameStart.length; i++) {
    for (let frame = frameStart[i]; frame < frameStart[i + 1]; frame++) locations[i] |= marks[frameFn[frame]];
  }
  const stacks = new Uint8Array(stackParent.length);
  for (let i = 1; i < stacks.length; i++) stacks[i] = stacks[stackParent[i]] | locations[stackLocation[i]];
  return stacks;
}

/**
 * The weight of each sample, or 0 where its stack is filtered out.
 * @param {Samples} samples
 * @param {Functions} functions
 * @param {View} view
 */
export function weightsByStack(samples, functions, { focus, ignore }) {
  if (!focus && !ignore) return samples.weight;
  const wanted = focus && stacksHolding(samples.side, functions.matching(focus));
  const unwanted = ignore && stacksHolding(samples.side, functions.matching(ignore));
  const weights = new Float64Array(samples.length);
  for (let i = 0; i < weights.length; i++) {
    const stack = samples.stack[i];
    if ((!wanted || wanted[stack]) && !(unwanted && unwanted[stack])) weights[i] = samples.weight[i];
  }
  return weights;
}

/**
 * @param {Thread} thread
 * @param {View} view
 */
export function isThreadChosen(thread, { container, pid, tid }) {
  return (!container || thread.container === container) && (!pid || thread.pid === pid) && (!tid || thread.tid === tid);
}

/**
 * The view's range in microseconds. Its end is not in it.
 * @param {{from: string, to: string}} view
 */
export function rangeOf({ from, to }) {
  const [start, end] = [from, to].map((seconds) => Math.round(Number(seconds) * 1e6));
  return { fromUs: start || 0, toUs: end || Infinity };
}

/**
 * Those weights, with 0 also for other threads and times.
 * @param {Samples} samples
 * @param {Float64Array} byStack
 * @param {View} view
 */
export function weightsChosen(samples, byStack, view) {
  const { fromUs, toUs } = rangeOf(samples.hasTimes ? view : { from: "", to: "" });
  const isChosen = Uint8Array.from(samples.side.threads, (thread) => Number(isThreadChosen(thread, view)));
  if (!fromUs && toUs === Infinity && !isChosen.includes(0)) return byStack;
  const { thread } = samples;
  const weights = new Float64Array(samples.length);
  for (let i = 0; i < weights.length; i++) {
    if (isChosen[thread[i]]) weights[i] = byStack[i] * samples.shareWithin(i, fromUs, toUs);
  }
  return weights;
}
