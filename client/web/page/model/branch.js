// The trees that the tabs show. Their branches grow only when they are looked at.

/**
 * @import { Fn } from "./functions.js"
 * @import { Tally } from "./tally.js"
 * @import { Tree } from "./tree.js"
 * @typedef {{self: Float64Array, total: Float64Array}} Weights By node.
 */

export class Branch {
  self = 0;
  total = 0;
  baseSelf = 0;
  baseTotal = 0;
  /** @type {number[]} The nodes of the call tree that it stands for. */
  nodes = [];
  /** @type {number[]} Going up, the node at which each of those paths began. */
  origins = [];
  /** @type {Branch[] | undefined} */
  #children;
  #grow;

  /**
   * @param {Fn} fn
   * @param {Branch | undefined} parent
   * @param {(branch: Branch) => Branch[]} grow
   */
  constructor(fn, parent, grow) {
    this.fn = fn;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {number} Of its path. */
    this.id = parent ? pathId(parent.id, fn) : 0;
    this.#grow = grow;
  }

  get children() {
    return (this.#children ??= this.#grow(this));
  }

  /** The IDs of the functions that lead to it from the root. */
  get path() {
    const ids = [];
    for (let at = /** @type {Branch} */ (this); at.parent; at = at.parent) ids.push(at.fn.id.toString(36));
    return ids.reverse().join(".");
  }

  /**
   * Goes as far along a path as there are branches.
   * @param {string} path
   */
  follow(path) {
    let at = /** @type {Branch} */ (this);
    for (const id of path.split(".").map((digits) => parseInt(digits, 36))) {
      const next = at.children.find((child) => child.fn.id === id);
      if (!next) break;
      at = next;
    }
    return at;
  }
}

/**
 * @param {number} parentId
 * @param {Fn} fn
 */
export function pathId(parentId, fn) {
  return Math.imul(parentId ^ (parentId >>> 15), 0x9e3779b1) ^ fn.id;
}

/** Sorts nodes into the children of one branch, by function. */
class Brood {
  /** @type {Map<number, Branch>} */
  #byFn = new Map();

  /**
   * @param {Tree} tree
   * @param {Branch} parent
   * @param {(branch: Branch) => Branch[]} grow
   */
  constructor(tree, parent, grow) {
    this.tree = tree;
    this.parent = parent;
    this.grow = grow;
  }

  /** @param {number} node */
  add(node) {
    const index = this.tree.fn[node];
    let child = this.#byFn.get(index);
    if (!child) this.#byFn.set(index, (child = new Branch(this.tree.functions.list[index], this.parent, this.grow)));
    child.nodes.push(node);
    return child;
  }

  get children() {
    return [...this.#byFn.values()];
  }
}

/**
 * @param {Branch} branch
 * @param {Weights[]} sides
 * @param {number} node
 */
function weigh(branch, sides, node, withTotal = true) {
  branch.self += sides[0].self[node];
  if (withTotal) branch.total += sides[0].total[node];
  if (sides.length === 1) return;
  branch.baseSelf += sides[1].self[node];
  if (withTotal) branch.baseTotal += sides[1].total[node];
}

/**
 * @param {Weights[]} sides
 * @param {number} node
 */
const weighs = (sides, node) => sides[0].total[node] > 0 || (sides.length > 1 && sides[1].total[node] > 0);

/**
 * @param {Tree} tree
 * @param {Weights[]} sides
 * @param {Fn} fn
 */
function nodesOf(tree, sides, fn) {
  const nodes = [];
  for (let node = 0; node < tree.length; node++) {
    if (tree.fn[node] === fn.index && weighs(sides, node)) nodes.push(node);
  }
  return nodes;
}

/**
 * What a function calls. Where it recurses, a sample is counted under its innermost call.
 * @param {Tally[]} tallies
 * @param {Fn} fn
 */
export function calleesOf(tallies, fn) {
  const { tree } = tallies[0];
  const sides = fn.index ? tallies.map((one) => ({ self: one.self, total: one.totalsUpTo(fn.index) })) : tallies;
  /** @param {Branch} branch */
  const grow = (branch) => {
    const brood = new Brood(tree, branch, grow);
    for (const parent of branch.nodes) {
      for (let node = tree.firstChild[parent]; node; node = tree.nextSibling[node]) {
        if (tree.fn[node] !== fn.index && weighs(sides, node)) weigh(brood.add(node), sides, node);
      }
    }
    return brood.children;
  };
  const root = new Branch(fn, undefined, grow);
  root.nodes = fn.index ? nodesOf(tree, sides, fn) : [0];
  for (const node of root.nodes) weigh(root, sides, node);
  return root;
}

/**
 * Gives a function that finds a branch's callers.
 * @param {Tree} tree
 * @param {Weights[]} sides
 * @param {boolean} once Whether a recursive call's total is left out, as part of an outer one's.
 */
function growingUp(tree, sides, once) {
  /** @param {Branch} branch */
  const grow = (branch) => {
    const brood = new Brood(tree, branch, grow);
    branch.origins.forEach((origin, i) => {
      const node = branch.fn.index ? tree.parent[branch.nodes[i]] : origin;
      if (!node) return;
      const child = brood.add(node);
      child.origins.push(origin);
      weigh(child, sides, origin, !once || tree.isOutermost[origin] === 1);
    });
    return brood.children;
  };
  return grow;
}

/**
 * Every stack, read from its innermost frame.
 * @param {Tally[]} tallies
 */
export function invertedTree(tallies) {
  const { tree } = tallies[0];
  const sides = tallies.map(({ self }) => ({ self, total: self }));
  const root = new Branch(tree.functions.root, undefined, growingUp(tree, sides, false));
  for (let node = 1; node < tree.length; node++) if (weighs(sides, node)) root.origins.push(node);
  weigh(root, tallies, 0);
  return root;
}

/**
 * Each function that was sampled, with its callers below it.
 * @param {Tally[]} tallies
 */
export function functionList(tallies) {
  const { tree } = tallies[0];
  const sums = tallies.map((tally) => ({ self: tally.fnSelf, total: tally.fnTotal }));
  const growUp = growingUp(tree, tallies, true);
  /** @param {Branch} branch */
  const findCallers = (branch) => {
    branch.nodes = branch.origins = nodesOf(tree, tallies, branch.fn);
    return growUp(branch);
  };
  return new Branch(tree.functions.root, undefined, (root) =>
    tree.functions.list
      .filter((fn) => fn.isCode && weighs(sums, fn.index))
      .map((fn) => {
        const branch = new Branch(fn, root, findCallers);
        weigh(branch, sums, fn.index);
        return branch;
      }),
  );
}
