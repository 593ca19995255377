// A function's cost by line, beside its source where the profile came with that.
import { lineCosts } from "../model/lines.js";
import { shortName } from "../model/names.js";
import { costCell } from "../parts/columns.js";
import { button, el, fill, withCode } from "../parts/dom.js";
import { choosing } from "../scene.js";
import { changeView } from "../view.js";
import { functionPicker } from "./table_tabs.js";

/**
 * @import { Fn } from "../model/functions.js"
 * @import { LineCost } from "../model/lines.js"
 * @import { Scene } from "../scene.js"
 */

/** Lines on each side of a costly one. excerpts.c keeps as many. */
const CONTEXT = 8;
/** Comments, strings, and words that are keywords in most compiled languages. */
const TOKENS =
  /(\/\/.*|\/\*.*?(?:\*\/|$))|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])')|\b(auto|break|case|class|const|continue|defer|do|else|enum|fn|for|func|if|impl|let|loop|match|namespace|return|static|struct|switch|template|void|while)\b/;

/** @param {string} text */
function coloured(text) {
  return text.split(TOKENS).map((part, i) => (part && i % 4 ? el("span", ["", "comment", "string", "keyword"][i % 4], part) : part));
}

/**
 * @param {Scene} scene
 * @param {LineCost} cost
 */
function calleeLink(scene, { callees, total }) {
  const [heaviest] = [...callees].sort((a, b) => b[1] - a[1]);
  // An interrupt can strike on any line, and is not worth a mention.
  const fn = heaviest && heaviest[1] >= Math.max(total / 3, 2 * scene.samples.grain) && scene.functions.list[heaviest[0]];
  return fn && button(shortName(fn.name), () => changeView(choosing(fn)), { class: "link", title: `Go to the costliest call of this line: ${fn.name}` });
}

/**
 * @param {Scene} scene
 * @param {Fn} fn
 * @param {LineCost[]} costs Those of one file.
 * @param {LineCost} hottest
 */
function listing(scene, fn, costs, hottest) {
  const { file } = costs[0];
  const source = scene.samples.side.data.sources.find((one) => one.file === file);
  const texts = new Map(source?.runs.flatMap(([first, ...lines]) => lines.map((text, i) => [first + i, text])));
  const byLine = new Map(costs.map((cost) => [cost.line, cost]));
  const numbers = new Set(byLine.keys());
  for (const { line } of costs) {
    for (let near = line - CONTEXT; line && near <= line + CONTEXT; near++) if (texts.has(near)) numbers.add(near);
  }
  const rows = [...numbers].sort((a, b) => a - b).map((line, i, all) => {
    const cost = byLine.get(line);
    const row = el(
      "div",
      `row line${cost === hottest ? " hottest" : ""}${source && i && all[i - 1] + 1 < line ? " gap" : ""}`,
      el("div", "cost self", ...(cost ? costCell(scene, cost.self, fn.kind, hottest.total) : [])),
      el("div", "cost total", ...(cost ? costCell(scene, cost.total, fn.kind, hottest.total) : [])),
      el("div", "number", line ? String(line) : "?"),
      texts.has(line) && el("div", { class: "text", title: texts.get(line) ?? "" }, ...coloured(texts.get(line) ?? "")),
      cost && calleeLink(scene, cost),
    );
    if (cost) row.style.setProperty("--heat", String(cost.total / hottest.total));
    return row;
  });
  const title = source?.path ?? (file || "No line is known");
  const head = el("div", "row head", el("div", "cost", "Self"), el("div", "cost", "Total"), el("div", "number", "Line"), el("div", { class: "text", title }, title));
  return el("div", "listing", head, ...rows);
}

/**
 * @param {Scene} scene
 * @param {Fn} fn
 */
function listings(scene, fn) {
  if (scene.tree.isHidden[fn.index]) return [el("p", "empty", `The function is among the hidden ${fn.kind} frames.`)];
  const costs = lineCosts(scene.samples, scene.weights[0], fn, scene.tree.isHidden).sort((a, b) => b.total - a.total);
  if (!costs.length) return [el("p", "empty", "The function has no cost in this selection.")];
  const files = [...new Set(costs.map(({ file }) => file))];
  const advice = !costs.some(({ line }) => line)
    ? fn.kind === "kernel"
      ? "The kernel's functions have no lines."
      : `${fn.module} has no line table. Build it with \`-g\`, or give \`pcctl report\` its debug file with \`--symbol-dir\`. \`pcctl annotate\` shows the cost of each instruction.`
    : !scene.samples.side.data.sources.some(({ file }) => files.includes(file)) &&
      "To see the text of these lines, give `pcctl report` or `pcctl web` their folder with `--source-dir`.";
  return [
    advice && el("p", "notice", ...withCode(advice)),
    scene.comparison && el("p", "notice", "These are the lines of the new profile."),
    ...files.map((file) => listing(scene, fn, costs.filter((cost) => cost.file === file), costs[0])),
  ];
}

/**
 * With none chosen, the costliest function that has source text, or at least lines.
 * @param {Scene} scene
 */
function likeliest({ hottest, samples }) {
  const found = new Set(samples.side.data.sources.map(({ file }) => file));
  return hottest.find(({ file }) => found.has(file)) ?? hottest.find(({ file }) => file) ?? hottest.at(0);
}

/** @returns {import("./tab.js").Tab} */
export function sourceTab() {
  const picker = functionPicker("self");
  const subject = el("div", "subject");
  const sheet = el("div", { class: "source", tabindex: "0", "aria-label": "Lines" });
  let shownId = 0;
  return {
    key: "source",
    title: "Source",
    hint: "Choose a function on the left. A line's total includes what it calls, inlined or not.",
    element: el("section", "split", picker.element, el("div", "column", subject, sheet)),
    keyboard: picker.element,
    hasOverview: true,
    render(scene) {
      const fn = scene.chosen ?? likeliest(scene);
      picker.render(scene, fn);
      scene.memo.of("source", [fn, scene.tallies], () => {
        fill(subject, fn && el("i", `dot ${fn.kind}`), fn && el("h2", { class: "symbol", title: fn.name }, shortName(fn.name)), fn && el("span", "muted figure", fn.module));
        fill(sheet, ...(fn ? listings(scene, fn) : []));
      });
      if (fn && fn.id !== shownId) sheet.querySelector(".hottest")?.scrollIntoView({ block: "center" });
      shownId = fn?.id ?? 0;
    },
  };
}
