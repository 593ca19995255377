// The first thing that a reader sees: the verdict, how far to trust it, and where the cost is.
import { STATES } from "../model/lanes.js";
import { shortName } from "../model/names.js";
import { baseName, wordChange } from "../model/units.js";
import { button, el, fill, meter } from "../parts/dom.js";
import { choosing } from "../scene.js";
import { changeView } from "../view.js";
import { card, factCards, qualityTiles, verdictCard, warningsCard } from "./summary_facts.js";

/**
 * @import { Fn } from "../model/functions.js"
 * @import { Child } from "../parts/dom.js"
 * @import { Scene } from "../scene.js"
 */

const MOST_FUNCTIONS = 10;
const MOST_MODULES = 6;

/**
 * @param {string[]} titles The first column is of names, and takes what room there is.
 * @param {Child[][]} rows
 */
function table(titles, rows) {
  const cells = (/** @type {"th" | "td"} */ tag, /** @type {Child[]} */ row) => el("tr", "", ...row.map((cell, i) => el(tag, i ? "number" : "wide", cell)));
  return el("table", "plain", cells("th", titles), ...rows.map((row) => cells("td", row)));
}

/** @param {Fn} fn */
function functionLink(fn) {
  const link = button(shortName(fn.name), () => changeView({ tab: "callers", ...choosing(fn) }), { class: "link symbol", title: fn.name });
  return el("span", "named", el("i", `dot ${fn.kind}`), link, el("span", "muted", baseName(fn.module)));
}

/** @param {Scene} scene */
function hottestCard(scene) {
  const { fnSelf, fnTotal } = scene.tallies[0];
  const hottest = scene.hottest.filter(({ index }) => scene.matches?.[index] ?? true).slice(0, MOST_FUNCTIONS);
  const rows = hottest.map((fn) => [
    functionLink(fn),
    meter(fnSelf[fn.index] / fnSelf[hottest[0].index], fn.kind),
    el("strong", "", scene.percent(fnSelf[fn.index])),
    scene.percent(fnTotal[fn.index]),
  ]);
  return card("Costliest functions", rows.length ? table(["Function", "", "Self", "Total"], rows) : el("p", "muted", "None."));
}

/** @param {Scene} scene */
function modulesCard(scene) {
  /** @type {Map<string, {kind: string, weight: number}>} */
  const modules = new Map();
  for (const { module, kind, index } of scene.hottest) {
    modules.set(module, { kind, weight: (modules.get(module)?.weight ?? 0) + scene.tallies[0].fnSelf[index] });
  }
  const rows = [...modules]
    .sort((a, b) => b[1].weight - a[1].weight)
    .slice(0, MOST_MODULES)
    .map(([module, { kind, weight }]) => [
      el("span", "named", el("i", `dot ${kind}`), el("span", "symbol", module)),
      meter(weight / scene.whole, kind),
      el("strong", "", scene.percent(weight)),
      scene.unit.short(weight),
    ]);
  return rows.length > 0 && card("Costliest modules", table(["Module", "", "Self", ""], rows));
}

/** @param {Scene} scene */
function changesCard({ functions, tallies: [now, base], unit, baseWhole }) {
  const growth = (/** @type {Fn} */ { index }) => now.fnSelf[index] - base.fnSelf[index];
  const rows = functions.list
    .filter((fn) => fn.isSignificant && growth(fn))
    .sort((a, b) => Math.abs(growth(b)) - Math.abs(growth(a)))
    .slice(0, 2 * MOST_FUNCTIONS)
    .map((fn) => [
      functionLink(fn),
      unit.short(base.fnSelf[fn.index]),
      unit.short(now.fnSelf[fn.index]),
      el("strong", growth(fn) > 0 ? "more" : "less", wordChange(growth(fn) / baseWhole)),
    ]);
  return card("Significant changes", rows.length ? table(["Function", "Base", "New", "Of base total"], rows) : el("p", "muted", "None."));
}

/**
 * They are of the whole recording, whatever the filters.
 * @param {Scene} scene
 */
function digestCards({ comparison, model }) {
  return (comparison ? [] : model.facts.digest.tables).map(({ title, alignments, headings, rows }) => {
    /** @type {(tag: "th" | "td", texts: string[], bar: Child) => HTMLElement} */
    const row = (tag, texts, bar) =>
      el("tr", "", ...texts.map((text, i) => el(tag, { class: alignments[i] === "r" ? "number" : "text", title: text }, text)), el(tag, "bar", bar));
    const body = rows.map(({ cells, share }) => row("td", cells, meter(share ?? 0, cells.find((text) => STATES.includes(text)))));
    return card(title, el("table", "plain digest", row("th", headings, ""), ...body));
  });
}

/** @returns {import("./tab.js").Tab} */
export function summaryTab() {
  const element = el("section", { class: "summary", tabindex: "-1" });
  const searched = el("div");
  return {
    key: "summary",
    title: "Summary",
    hint: "Click a function to see its callers. Press ? for the keys.",
    element,
    keyboard: element,
    render(scene) {
      const hottest = scene.memo.of("hottestCard", [scene.tallies, scene.matches], () => hottestCard(scene));
      scene.memo.of("summary", [scene.tallies], () =>
        fill(
          element,
          verdictCard(scene),
          qualityTiles(scene),
          el("div", "stack", scene.comparison && changesCard(scene), ...digestCards(scene), searched, !scene.samples.state && modulesCard(scene)),
          el("div", "stack", warningsCard(scene), ...factCards(scene)),
        ),
      );
      if (hottest.parentNode !== searched) fill(searched, hottest);
    },
  };
}
