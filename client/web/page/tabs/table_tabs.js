// The tabs that are made of tables of functions.
import { Branch, calleesOf, pathId } from "../model/branch.js";
import { shortName } from "../model/names.js";
import { el, fill } from "../parts/dom.js";
import { Grid } from "../parts/grid.js";
import { choosing } from "../scene.js";
import { changeView } from "../view.js";

/**
 * @import { Scene } from "../scene.js"
 * @import { Tab } from "./tab.js"
 */

/** The top-down tree starts open along branches with this share. */
const HOT = 0.2;
const NEARLY_ALL = 0.9;
const MOST_OPEN = 5;

/** @param {Branch} branch */
const choose = ({ fn }) => changeView(choosing(fn), "choose");
/** @param {Branch} branch */
const follow = ({ fn }) => fn.isCode && changeView({ tab: "callers", ...choosing(fn) });

/**
 * The narrow list from which a tab's function is chosen.
 * @param {"self" | "total"} cost
 */
export function functionPicker(cost) {
  const grid = new Grid({ title: "Function", costs: [cost], isBrief: true, isFlat: true, isSearched: true, onChoose: choose, onEnter: choose });
  return {
    element: grid.element,
    /**
     * @param {Scene} scene
     * @param {import("../model/functions.js").Fn | undefined} fn
     */
    render(scene, fn) {
      grid.render(scene, scene.bottomUp);
      if (fn) grid.point(pathId(0, fn));
    },
  };
}

/** @returns {Tab} */
export function bottomUpTab() {
  const grid = new Grid({ title: "Function", costs: ["self", "total"], isSearched: true, onChoose: choose, onEnter: follow });
  return {
    key: "bottom-up",
    title: "Bottom-up",
    hint: "Every function, by its own cost. Open a row to see which callers that cost came through.",
    element: el("section", "column", grid.element),
    keyboard: grid.element,
    hasOverview: true,
    render: (scene) => grid.render(scene, scene.bottomUp),
  };
}

/**
 * The path IDs that lead to the heaviest match of the search.
 * @param {Scene} scene
 */
function pathToMatch({ tree, matched, functions }) {
  const fns = [];
  for (let node = matched?.heaviest; node; node = tree.parent[node]) fns.push(functions.list[tree.fn[node]]);
  let id = 0;
  return fns.reverse().map((fn) => (id = pathId(id, fn)));
}

/** @returns {Tab} */
export function topDownTab() {
  const grid = new Grid({ title: "Call tree", costs: ["total", "self"], onChoose: choose, onEnter: follow });
  let searched = "";
  return {
    key: "top-down",
    title: "Top-down",
    hint: "The call tree, open along its costliest paths. A search opens it at the costliest match.",
    element: el("section", "column", grid.element),
    keyboard: grid.element,
    hasOverview: true,
    render(scene) {
      const path = pathToMatch(scene);
      const match = path.pop();
      const onPath = new Set(path);
      grid.render(scene, scene.topDown, (branch) => (match ? onPath.has(branch.id) : branch.total >= HOT * scene.whole));
      if (match && searched !== scene.view.q) grid.point(match);
      searched = scene.view.q;
    },
  };
}

/**
 * A lone caller says little, so rows start open for as long as one holds nearly all of the cost.
 * @param {Branch} root
 */
const opensAlongMost = (root) => (/** @type {Branch} */ branch) => branch.depth - root.depth < MOST_OPEN && branch.total >= NEARLY_ALL * root.total;

/** @returns {Tab} */
export function callersTab() {
  const picker = functionPicker("total");
  const callers = new Grid({ title: "Called from", costs: ["total"], onEnter: follow });
  const callees = new Grid({ title: "Calls", costs: ["total"], onEnter: follow });
  const subject = el("div", "subject");
  return {
    key: "callers",
    title: "Caller/Callee",
    hint: "Choose a function on the left. Double-click a caller or a callee to go to it.",
    element: el("section", "split", picker.element, el("div", "column", callers.element, subject, callees.element)),
    keyboard: picker.element,
    hasOverview: true,
    render(scene) {
      const { tallies, unit } = scene;
      const fn = scene.chosen ?? scene.hottest.find(({ kind }) => kind === "program") ?? scene.hottest.at(0);
      const [up, down] = scene.memo.of("butterfly", [tallies, fn], () => {
        const listed = scene.bottomUp.children.find((branch) => branch.fn === fn);
        const nothing = new Branch(scene.functions.root, undefined, () => []);
        return listed ? [listed, calleesOf(tallies, listed.fn)] : [nothing, nothing];
      });
      const figure = (/** @type {string} */ label, /** @type {number} */ weight) =>
        el("span", "figure", `${label} `, el("strong", "", scene.percent(weight)), ` ${unit.long(weight)}`);
      if (fn) fill(subject, el("i", `dot ${fn.kind}`), el("h2", { class: "symbol", title: fn.name }, shortName(fn.name)), figure("Total", up.total), figure("Self", up.self));
      else fill(subject);
      picker.render(scene, fn);
      callers.render(scene, up, opensAlongMost(up));
      callees.render(scene, down, opensAlongMost(down));
    },
  };
}
