// The shape of the call tree: stacks merged by function. It has no weights, so that it outlasts a
// change of filter.
import { groupByKey } from "./column.js";

/**
 * @import { Functions } from "./functions.js"
 * @import { Samples } from "./model.js"
 */

const LONGEST_CYCLE = 8;

/**
 * @param {Uint32Array} numbers
 * @param {number} length
 */
function widened(numbers, length) {
  const wider = new Uint32Array(length);
  wider.set(numbers);
  return wider;
}

/** Node 0 is the root, and each other follows its parent. As a link, 0 means none. */
export class Tree {
  length = 1;
  parent = new Uint32Array(1);
  fn = new Uint32Array(1);
  firstChild = new Uint32Array(1);
  nextSibling = new Uint32Array(1);
  /** A hash table of the nodes that are not a first child, which most nodes are. */
  #slots = new Uint32Array(1024);
  #nSlotted = 0;
  #folds;

  /**
   * @param {Functions} functions
   * @param {Samples[]} sides
   * @param {string[]} hidden The kinds of frame whose cost goes to their callers.
   * @param {boolean} folds Whether recursion is folded.
   */
  constructor(functions, sides, hidden, folds) {
    this.functions = functions;
    this.#folds = folds;
    this.isHidden = Uint8Array.from(functions.list, (fn) => Number(hidden.includes(fn.kind)));
    this.#reserve(sides[0].side.stackParent.length + 1024);
    /** For each side, the node of each sample. */
    this.leaves = sides.map((samples) => this.#place(samples));
    /** Whether a node's function is not also above it: a total counts a sample once. */
    this.isOutermost = this.#markOutermost();
  }

  /** @param {number} capacity */
  #reserve(capacity) {
    this.parent = widened(this.parent, capacity);
    this.fn = widened(this.fn, capacity);
    this.firstChild = widened(this.firstChild, capacity);
    this.nextSibling = widened(this.nextSibling, capacity);
  }

  /**
   * @param {number} parent
   * @param {number} fn
   */
  #slotOf(parent, fn) {
    const slots = this.#slots;
    const hash = Math.imul(Math.imul(parent, 0x9e3779b1) ^ fn, 0x85ebca6b);
    for (let slot = hash ^ (hash >>> 15); ; slot++) {
      slot &= slots.length - 1;
      const node = slots[slot];
      if (!node || (this.parent[node] === parent && this.fn[node] === fn)) return slot;
    }
  }

  /**
   * @param {number} parent
   * @param {number} fn
   */
  #addNode(parent, fn) {
    if (this.length === this.parent.length) this.#reserve(2 * this.length);
    this.parent[this.length] = parent;
    this.fn[this.length] = fn;
    return this.length++;
  }

  /**
   * @param {number} parent
   * @param {number} fn
   */
  #childOf(parent, fn) {
    const first = this.firstChild[parent];
    if (first && this.fn[first] === fn) return first;
    const slot = first ? this.#slotOf(parent, fn) : 0;
    if (first && this.#slots[slot]) return this.#slots[slot];

    const node = this.#addNode(parent, fn);
    if (!first) return (this.firstChild[parent] = node);
    this.nextSibling[node] = this.nextSibling[first];
    this.nextSibling[first] = this.#slots[slot] = node;
    if (2 * ++this.#nSlotted > this.#slots.length) {
      const old = this.#slots;
      this.#slots = new Uint32Array(4 * old.length);
      for (const kept of old) {
        if (kept) this.#slots[this.#slotOf(this.parent[kept], this.fn[kept])] = kept;
      }
    }
    return node;
  }

  /**
   * If a call of `fn` would complete a second round of the same calls, gives the node that ended
   * the first. Folding only whole rounds keeps every function's cost, and invents no call.
   * @param {number} caller
   * @param {number} fn
   */
  #endOfRound(caller, fn) {
    const { parent, fn: fns } = this;
    for (let end = caller, n = 0; end && n < LONGEST_CYCLE; end = parent[end], n++) {
      if (fns[end] !== fn) continue;
      let second = caller;
      for (let first = parent[end]; second !== end && fns[first] === fns[second]; ) {
        first = parent[first];
        second = parent[second];
      }
      if (second === end) return end;
    }
    return 0;
  }

  /** @param {Samples} samples */
  #place(samples) {
    const { threads, stackParent, stackLocation, frameStart, frameFn } = samples.side;
    const tops = threads.map(({ groups }) =>
      groups.reduce((node, group) => this.#childOf(node, group.index), 0),
    );
    /** @type {Map<number, number>} */
    const ranks = new Map();
    for (const top of tops) ranks.set(top, ranks.get(top) ?? ranks.size);
    const keyOf = tops.map((top) => 2 * (ranks.get(top) ?? 0));
    const keys = new Uint32Array(samples.length);
    for (let i = 0; i < keys.length; i++) keys[i] = keyOf[samples.thread[i]] + samples.cut[i];

    // Going group by group, one table remembers where each stack was put.
    const placedFor = new Uint32Array(stackParent.length);
    const placedAt = new Uint32Array(stackParent.length);
    const unplaced = new Uint32Array(stackParent.length);
    const leaves = new Uint32Array(samples.length);
    const { order } = groupByKey(keys, 2 * ranks.size);
    for (let k = 0; k < order.length; k++) {
      const i = order[k];
      const process = tops[samples.thread[i]];
      const top = samples.cut[i] ? this.#childOf(process, this.functions.cut.index) : process;
      let depth = 0;
      let stack = samples.stack[i];
      for (; stack && placedFor[stack] !== top + 1; stack = stackParent[stack]) unplaced[depth++] = stack;
      let node = stack ? placedAt[stack] : top;
      while (depth) {
        stack = unplaced[--depth];
        const location = stackLocation[stack];
        for (let frame = frameStart[location + 1] - 1; frame >= frameStart[location]; frame--) {
          const fn = frameFn[frame];
          if (this.isHidden[fn]) continue;
          node = (this.#folds && this.#endOfRound(node, fn)) || this.#childOf(node, fn);
        }
        placedFor[stack] = top + 1;
        placedAt[stack] = node;
      }
      leaves[i] = node;
    }
    return leaves;
  }

  #markOutermost() {
    const { parent, fn, firstChild, nextSibling } = this;
    const marks = new Uint8Array(this.length);
    const nOpen = new Uint32Array(this.functions.list.length);
    marks[0] = 1;
    for (let node = firstChild[0]; node; ) {
      marks[node] = nOpen[fn[node]]++ ? 0 : 1;
      let next = firstChild[node];
      for (; !next && node; node = parent[node]) {
        nOpen[fn[node]]--;
        next = nextSibling[node];
      }
      node = next;
    }
    return marks;
  }
}
