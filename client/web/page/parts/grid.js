// A table of functions whose rows open, sort, and answer to the keyboard.
import { shortName } from "../model/names.js";
import { baseName } from "../model/units.js";
import { changeView } from "../view.js";
import { columnsFor } from "./columns.js";
import { button, dispatchKey, el, fill } from "./dom.js";
import { Rows } from "./rows.js";

/**
 * @import { Branch } from "../model/branch.js"
 * @import { Scene } from "../scene.js"
 *
 * @typedef {object} Options
 * @property {string} title
 * @property {("self" | "total")[]} costs Its columns. It starts sorted by the first.
 * @property {boolean} [isBrief] For a narrow table: no module, and only the change.
 * @property {boolean} [isFlat] Whether its rows stay shut.
 * @property {boolean} [isSearched] Whether a search leaves out the top rows that it does not match.
 * @property {(branch: Branch) => void} [onChoose]
 * @property {(branch: Branch) => void} onEnter
 */

const ROW = 26;
const INDENT = 14;
const MOST_INDENTS = 24;
let nGrids = 0;

export class Grid {
  #id = `grid-${nGrids++}`;
  #head = el("div", { class: "row head", role: "row" });
  #rows = new Rows(ROW, (first, end) => this.#makeRows(first, end));
  #empty = el("p", "empty");
  /** @type {Scene | undefined} */
  #scene;
  /** @type {Branch | undefined} */
  #root;
  /** @type {import("./columns.js").Column[]} */
  #columns = [];
  /** @type {Branch[]} */
  #shown = [];
  /** @type {unknown[]} What that list was made from. */
  #inputs = [];
  /** @type {Map<number, boolean>} What the user opened or shut, by path ID. */
  #opened = new Map();
  /** @type {(branch: Branch) => boolean} */
  #startsOpen = () => false;
  #cursor = 0;
  #options;

  /** @param {Options} options */
  constructor(options) {
    this.#options = options;
    this.element = el("div", { class: "grid", role: "treegrid", tabindex: "0", "aria-label": options.title }, this.#head, this.#rows.element, this.#empty);
    this.#rows.element.tabIndex = -1;
    this.element.addEventListener("keydown", (event) => event.target instanceof HTMLButtonElement || this.#onKey(event));
    // Not "click": a live profile may replace the row while the button is down.
    this.#rows.element.addEventListener("mousedown", (event) => {
      const branch = this.#shown[this.#rows.indexAt(event)];
      if (!branch || event.button || event.target === this.#rows.element) return;
      event.preventDefault();
      this.element.focus();
      if (/** @type {Element} */ (event.target).matches(".twisty")) this.#open(branch, !this.#isOpen(branch));
      else if (event.detail > 1) options.onEnter(branch);
      else this.#moveTo(branch);
    });
  }

  /**
   * @param {Scene} scene
   * @param {Branch} root Its children are the top rows.
   * @param {(branch: Branch) => boolean} [startsOpen]
   */
  render(scene, root, startsOpen = () => false) {
    const { title, costs, isBrief = false } = this.#options;
    this.#scene = scene;
    this.#root = root;
    this.#startsOpen = startsOpen;
    const most = { total: root.total || scene.whole, self: scene.tallies[0].fnSelf[scene.hottest[0]?.index] };
    this.#columns = costs.flatMap((key) => columnsFor(scene, key, isBrief, most[key]));
    const sorted = this.#sortedBy();
    const heading = (/** @type {string} */ key, /** @type {string} */ label, /** @type {string} */ style, hint = "") =>
      el(
        "div",
        { class: style, role: "columnheader", "aria-sort": sorted !== key ? "none" : key === "name" ? "ascending" : "descending" },
        button(label, () => changeView({ sort: key }), { title: hint }),
      );
    const headInputs = [sorted, ...this.#columns.map((column) => column.hint)].join();
    if (this.#head.dataset.made !== headInputs) {
      this.#head.dataset.made = headInputs;
      fill(
        this.#head,
        ...this.#columns.map((column) => heading(column.key, column.title, column.style, column.hint)),
        heading("name", title, "name"),
        !isBrief && el("div", { class: "place", role: "columnheader" }, "Module and file"),
      );
    }
    const inputs = [root, sorted, scene.matches];
    if (inputs.some((input, i) => input !== this.#inputs[i])) this.#list();
    this.#inputs = inputs;
    this.#rows.draw(this.#shown.length);
  }

  /**
   * Puts the cursor on a row, if it is listed.
   * @param {number} id Its path's.
   */
  point(id) {
    if (id === this.#cursor) return;
    this.#cursor = id;
    const index = this.#shown.findIndex((branch) => branch.id === id);
    if (index >= 0) this.#rows.reveal(index, Math.floor(this.#rows.nInSight / 3));
    else this.#rows.draw();
  }

  #sortedBy() {
    const sort = this.#scene?.view.sort ?? "";
    return sort === "name" || this.#columns.some(({ key }) => key === sort) ? sort : this.#options.costs[0];
  }

  /** @param {Branch} branch */
  #isOpen(branch) {
    return !this.#options.isFlat && (this.#opened.get(branch.id) ?? this.#startsOpen(branch));
  }

  #list() {
    const rank = this.#columns.find(({ key }) => key === this.#sortedBy())?.rank;
    /** @type {(a: Branch, b: Branch) => number} Last first. */
    const backwards = (a, b) => (rank && (rank(a) - rank(b) || a.total - b.total)) || (a.fn.name < b.fn.name ? 1 : -1);
    const matches = this.#options.isSearched ? this.#scene?.matches : undefined;
    // Sorted in place, the rows are in order already when only the search changes.
    const pending = (this.#root?.children ?? []).sort(backwards).filter(({ fn }) => !matches || matches[fn.index]);
    this.#shown = [];
    for (let branch; (branch = pending.pop()); ) {
      this.#shown.push(branch);
      if (this.#isOpen(branch)) for (const child of branch.children.sort(backwards)) pending.push(child);
    }
    this.#empty.textContent = this.#shown.length ? "" : matches ? "No function matches the search." : "None.";
    this.element.setAttribute("aria-rowcount", String(this.#shown.length));
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  #makeRows(first, end) {
    const branches = this.#shown.slice(first, end);
    const top = (this.#root?.depth ?? 0) + 1;
    const outdent = Math.max(top, ...branches.map(({ depth }) => depth - MOST_INDENTS));
    this.element.setAttribute("aria-activedescendant", `${this.#id}-${this.#cursor}`);
    return branches.map((branch, i) => {
      const { fn } = branch;
      const opens = !this.#options.isFlat && ((branch.depth === 1 && this.#options.isSearched) || branch.children.length > 0);
      const name = el(
        "div",
        { class: "name", role: "gridcell", title: fn.name },
        !this.#options.isFlat && el("i", opens ? "twisty" : "twisty none"),
        el("i", `dot ${fn.kind}`),
        el(this.#scene?.matches?.[fn.index] ? "mark" : "span", fn.isCode && fn.isNamed ? "" : "muted", shortName(fn.name)),
      );
      name.style.setProperty("--indent", `${Math.max(0, branch.depth - outdent) * INDENT}px`);
      const row = el(
        "div",
        {
          class: "row",
          role: "row",
          id: `${this.#id}-${branch.id}`,
          "aria-rowindex": String(first + i + 1),
          "aria-level": String(branch.depth - top + 1),
          "aria-selected": String(branch.id === this.#cursor),
        },
        ...this.#columns.map((column) => el("div", { class: `${column.style} ${column.key}`, role: "gridcell" }, ...column.cell(branch))),
        name,
        !this.#options.isBrief &&
          el("div", { class: "place", role: "gridcell", title: `${fn.module} ${fn.file}`.trim() }, fn.isCode ? [fn.module, fn.file].filter(Boolean).map(baseName).join(" · ") : fn.kind),
      );
      if (opens) row.setAttribute("aria-expanded", String(this.#isOpen(branch)));
      return row;
    });
  }

  /**
   * Opening a row also opens what follows it with no fork.
   * @param {Branch} branch
   * @param {boolean} isOpen
   */
  #open(branch, isOpen) {
    this.#opened.set(branch.id, isOpen);
    for (let at = branch; isOpen && at.children.length === 1; ) this.#opened.set((at = at.children[0]).id, true);
    this.#list();
    this.#rows.draw(this.#shown.length);
  }

  /** @param {Branch | undefined} branch */
  #moveTo(branch) {
    if (!branch || branch === this.#root) return;
    this.#cursor = branch.id;
    this.#rows.reveal(this.#shown.indexOf(branch));
    this.#options.onChoose?.(branch);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const shown = this.#shown;
    const index = shown.findIndex(({ id }) => id === this.#cursor);
    const here = /** @type {Branch | undefined} */ (shown[index]);
    const by = (/** @type {number} */ step) => () => this.#moveTo(shown[Math.max(0, Math.min(index + step, shown.length - 1))]);
    dispatchKey(event, {
      ArrowDown: by(1),
      ArrowUp: by(-1),
      PageDown: by(this.#rows.nInSight),
      PageUp: by(-this.#rows.nInSight),
      Home: by(-Infinity),
      End: by(Infinity),
      ArrowRight: () => (here && !this.#isOpen(here) ? this.#open(here, true) : by(1)()),
      ArrowLeft: () => (here && this.#isOpen(here) && here.children.length ? this.#open(here, false) : this.#moveTo(here?.parent)),
      Enter: () => here && this.#options.onEnter(here),
    });
  }
}
