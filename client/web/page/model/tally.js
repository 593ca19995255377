// What one side's chosen samples add up to, by node and by function.

/** @import { Tree } from "./tree.js" */

export class Tally {
  /**
   * @param {Tree} tree
   * @param {Uint32Array} leaves
   * @param {Float64Array} weights
   */
  constructor(tree, leaves, weights) {
    const { parent, fn, isOutermost } = tree;
    const self = new Float64Array(tree.length);
    for (let i = 0; i < leaves.length; i++) self[leaves[i]] += weights[i];
    const total = self.slice();
    const fnSelf = new Float64Array(tree.functions.list.length);
    const fnTotal = new Float64Array(fnSelf.length);
    for (let node = tree.length - 1; node > 0; node--) {
      if (!total[node]) continue;
      total[parent[node]] += total[node];
      fnSelf[fn[node]] += self[node];
      if (isOutermost[node]) fnTotal[fn[node]] += total[node];
    }
    this.tree = tree;
    this.self = self;
    this.total = total;
    this.fnSelf = fnSelf;
    this.fnTotal = fnTotal;
    this.whole = total[0];
  }

  /**
   * The weight of the stacks that hold a marked function, and the heaviest node that has one.
   * @param {Uint8Array} marks
   */
  matched(marks) {
    const { parent, fn, length } = this.tree;
    const isBelow = new Uint8Array(length);
    let weight = 0;
    let heaviest = 0;
    for (let node = 1; node < length; node++) {
      if (isBelow[parent[node]]) {
        isBelow[node] = 1;
      } else if (marks[fn[node]]) {
        isBelow[node] = 1;
        weight += this.total[node];
        if (this.total[node] > (heaviest ? this.total[heaviest] : 0)) heaviest = node;
      }
    }
    return { weight, heaviest };
  }

  /**
   * Totals in which a sample counts only up to the innermost call of a function.
   * @param {number} index The function's.
   */
  totalsUpTo(index) {
    const { parent, fn, length } = this.tree;
    const total = this.self.slice();
    for (let node = length - 1; node > 0; node--) {
      if (fn[node] !== index) total[parent[node]] += total[node];
    }
    return total;
  }
}
