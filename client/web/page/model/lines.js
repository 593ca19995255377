// A function's cost, by line of source.

/**
 * @import { Fn } from "./functions.js"
 * @import { Samples } from "./model.js"
 *
 * @typedef {object} LineCost
 * @property {string} file
 * @property {number} line 0 where it is unknown.
 * @property {number} self
 * @property {number} total
 * @property {Map<number, number>} callees Weights, by index of function.
 *
 * @typedef {{cost: LineCost, outer: Chain | undefined}} Chain The lines of a stack, each once.
 */

/**
 * @param {Samples} samples
 * @param {Float64Array} weights
 * @param {Fn} fn
 * @param {Uint8Array} isHidden By function. Their cost counts as their callers' own.
 */
export function lineCosts(samples, weights, fn, isHidden) {
  const { stackParent, stackLocation, frameStart, frameFn, frameFile, frameLine, data } = samples.side;
  const self = new Float64Array(stackParent.length);
  for (let i = 0; i < weights.length; i++) self[samples.stack[i]] += weights[i];
  const total = self.slice();
  for (let stack = total.length - 1; stack > 0; stack--) {
    total[stackParent[stack]] += total[stack];
    if (isHidden[samples.side.leafOf(stack)]) self[stackParent[stack]] += self[stack];
  }

  /** @type {Map<string, LineCost>} */
  const costs = new Map();
  /** @type {Map<number, LineCost>} */
  const byFrame = new Map();
  frameFn.forEach((index, frame) => {
    if (index !== fn.index) return;
    const [file, line] = [data.strings[frameFile[frame]], frameLine[frame]];
    const cost = costs.get(`${line} ${file}`) ?? { file, line, self: 0, total: 0, callees: new Map() };
    costs.set(`${line} ${file}`, cost);
    byFrame.set(frame, cost);
  });

  /** @type {(Chain | undefined)[]} */
  const chains = [undefined];
  const chainOf = new Uint32Array(total.length);
  for (let stack = 1; stack < total.length; stack++) {
    if (!total[stack]) continue;
    const parent = stackParent[stack];
    const innermost = frameStart[stackLocation[stack]];
    let calling = parent ? frameStart[stackLocation[parent]] : -1;
    chainOf[stack] = chainOf[parent];
    for (let frame = frameStart[stackLocation[stack] + 1] - 1; frame >= innermost; calling = frame--) {
      const callees = calling >= 0 && frameFn[calling] === fn.index && byFrame.get(calling)?.callees;
      if (callees) callees.set(frameFn[frame], (callees.get(frameFn[frame]) ?? 0) + total[stack]);
      const cost = frameFn[frame] === fn.index && byFrame.get(frame);
      if (!cost) continue;
      if (frame === innermost) cost.self += self[stack];
      let link = chains[chainOf[stack]];
      while (link && link.cost !== cost) link = link.outer;
      if (link) continue;
      cost.total += total[stack];
      chainOf[stack] = chains.push({ cost, outer: chains[chainOf[stack]] }) - 1;
    }
  }
  return [...costs.values()].filter((cost) => cost.total > 0);
}
