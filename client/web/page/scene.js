// A model as seen through the view. Each part is worked out when first wanted, and kept for as
// long as what it depends on stays the same.
import { calleesOf, functionList, invertedTree } from "./model/branch.js";
import { lanesOf, strataOf } from "./model/lanes.js";
import { weightsByStack, weightsChosen } from "./model/selection.js";
import { Tally } from "./model/tally.js";
import { Tree } from "./model/tree.js";
import { Unit, wordPercent } from "./model/units.js";
import { currentView } from "./view.js";

/** @import { Fn } from "./model/functions.js" */

/** Keeps the last result of each piece of work. */
class Memo {
  /** @type {Map<string, {inputs: unknown[], result: unknown}>} */
  #kept = new Map();

  /**
   * @template Result
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => Result} work
   */
  of(name, inputs, work) {
    let kept = this.#kept.get(name);
    if (!kept?.inputs.every((input, i) => input === inputs[i])) this.#kept.set(name, (kept = { inputs, result: work() }));
    return /** @type {Result} */ (kept.result);
  }
}

export class Scene {
  memo = new Memo();

  /** @param {import("./model/model.js").Model} model */
  constructor(model) {
    this.model = model;
    this.functions = model.functions;
    this.comparison = model.comparison;
  }

  get view() {
    return currentView();
  }

  /** The samples of the profile, then those of its base. */
  get sides() {
    return this.memo.of("sides", [this.view.series], () => this.model.samplesOf(this.view.series));
  }

  get samples() {
    return this.sides[0];
  }

  get unit() {
    const { comparison, samples } = this;
    return this.memo.of("unit", [samples], () =>
      comparison ? new Unit(comparison.unit, 0) : new Unit(samples.facts.unit, samples.facts.ns_per_weight),
    );
  }

  get #byStacks() {
    const { sides, view } = this;
    return this.memo.of("byStacks", [sides, view.focus, view.ignore], () =>
      sides.map((samples) => weightsByStack(samples, this.functions, view)),
    );
  }

  /** Each sample's weight, under the filters on stacks alone. */
  get byStack() {
    return this.#byStacks[0];
  }

  /** For each side, each sample's weight under all filters. */
  get weights() {
    const { sides, view } = this;
    return this.memo.of("weights", [this.#byStacks, view.from, view.to, view.container, view.pid, view.tid], () =>
      sides.map((samples, i) => weightsChosen(samples, this.#byStacks[i], view)),
    );
  }

  get tree() {
    const { sides, view } = this;
    return this.memo.of("tree", [sides, view.hide, view.fold], () => new Tree(this.functions, sides, view.hide.split("."), view.fold !== ""));
  }

  get tallies() {
    const { tree, weights } = this;
    return this.memo.of("tallies", [tree, weights], () => weights.map((one, i) => new Tally(tree, tree.leaves[i], one)));
  }

  get whole() {
    return this.tallies[0].whole;
  }

  get baseWhole() {
    return this.tallies[1]?.whole ?? 0;
  }

  get topDown() {
    return this.memo.of("topDown", [this.tallies], () => calleesOf(this.tallies, this.functions.root));
  }

  get inverted() {
    return this.memo.of("inverted", [this.tallies], () => invertedTree(this.tallies));
  }

  get bottomUp() {
    return this.memo.of("bottomUp", [this.tallies], () => functionList(this.tallies));
  }

  /** The functions that the search finds. It minds case only if it has a capital. */
  get matches() {
    const { q } = this.view;
    const flags = /[A-Z]/.test(q.replace(/\\./g, "")) ? "" : "i";
    return this.memo.of("matches", [q], () => (q ? this.functions.matching(q, flags) : undefined));
  }

  get matched() {
    const { matches, tallies } = this;
    return this.memo.of("matched", [matches, tallies], () => matches && tallies[0].matched(matches));
  }

  get lanes() {
    return this.memo.of("lanes", [this.samples], () => lanesOf(this.samples));
  }

  get strata() {
    return this.memo.of("strata", [this.samples], () => strataOf(this.samples, this.functions));
  }

  /** The whole time of the recording. */
  get span() {
    return { fromUs: 0, toUs: Math.ceil((this.samples.endUs + 1) / 1000) * 1000 };
  }

  /** The functions that have a cost of their own, the greatest first. */
  get hottest() {
    const { fnSelf } = this.tallies[0];
    return this.memo.of("hottest", [fnSelf], () =>
      this.functions.list.filter((fn) => fn.isCode && fnSelf[fn.index] > 0).sort((a, b) => fnSelf[b.index] - fnSelf[a.index]),
    );
  }

  get chosen() {
    return this.functions.byId.get(parseInt(this.view.fn, 36));
  }

  /** @param {number} weight */
  percent(weight) {
    return wordPercent(weight / this.whole);
  }
}

/**
 * The change of view that chooses a function.
 * @param {Fn} fn
 */
export const choosing = (fn) => ({ fn: fn.isCode ? fn.id.toString(36) : "" });
