// A flame graph on a canvas: callers above, callees below, width in proportion to cost.
import { isNoise } from "../model/model.js";
import { fittedName } from "../model/names.js";
import { wordChange, wordPercent } from "../model/units.js";
import { choosing } from "../scene.js";
import { changeView } from "../view.js";
import { blankCanvas, dispatchKey, el } from "./dom.js";
import { changeColour, frameColour, matchColour, neutralColour, themed } from "./palette.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/**
 * @import { Branch } from "../model/branch.js"
 * @import { Scene } from "../scene.js"
 * @typedef {{x: number, width: number, branch?: Branch}} Box With no branch, several narrow ones.
 */

const ROW = 20;
const NARROWEST = 1.5;
const NARROWEST_LABEL = 28;
/** A change is a frame's own if this much of it is. */
const OWN_PART = 0.25;

/** @type {(a: Branch, b: Branch) => number} */
const byName = (a, b) => (a.fn.name < b.fn.name ? -1 : a.fn.name > b.fn.name ? 1 : a.fn.index - b.fn.index);

/**
 * The boxes of each row, from left to right.
 * @param {Branch} zoomed
 * @param {number} width
 * @param {"total" | "baseTotal"} measure
 * @param {boolean} isRanked Whether the widest come first. By name, they keep their places.
 */
function layOut(zoomed, width, measure, isRanked) {
  /** @type {Box[][]} */
  const rows = [];
  for (let at = /** @type {Branch | undefined} */ (zoomed); at; at = at.parent) rows[at.depth] = [{ x: 0, width, branch: at }];
  const scale = width / zoomed[measure];
  for (let above = rows[zoomed.depth]; ; ) {
    /** @type {Box[]} */
    const row = [];
    for (const box of above) {
      if (!box.branch) continue;
      let { x } = box;
      let rest = 0;
      const wide = [];
      for (const child of box.branch.children) {
        if (child[measure] * scale >= NARROWEST) wide.push(child);
        else rest += child[measure] * scale;
      }
      for (const branch of wide.sort((a, b) => (isRanked && b[measure] - a[measure]) || byName(a, b))) {
        row.push({ x, width: branch[measure] * scale, branch });
        x += branch[measure] * scale;
      }
      if (rest >= 0.5) row.push({ x, width: rest });
    }
    if (!row.length) return rows;
    rows.push((above = row));
  }
}

/**
 * Every caller of a function that changed has changed too. They are pale, so that it stands out.
 * @param {Scene} scene
 * @param {Branch} branch
 */
function colourOfChange({ sides }, { self, baseSelf, total, baseTotal }) {
  const isOwn = !isNoise(sides, self, baseSelf) && Math.abs(self - baseSelf) >= OWN_PART * Math.abs(total - baseTotal);
  if (!isOwn && isNoise(sides, total, baseTotal)) return neutralColour();
  return changeColour(isOwn ? self > baseSelf : total > baseTotal, isOwn);
}

export class Flame {
  #canvas = el("canvas");
  #sheet = el("div", "", this.#canvas);
  #spoken = el("div", { class: "unseen", "aria-live": "polite" });
  element = el("div", { class: "flame", tabindex: "0", role: "application", "aria-label": "Flame graph" }, this.#sheet, this.#spoken);
  /** @type {Scene | undefined} */
  #scene;
  /** @type {Box[][]} */
  #rows = [];
  /** @type {Branch | undefined} */
  #zoomed;
  #zoom = "";
  /** The path ID of the frame that the keyboard is on. */
  #cursor = 0;

  constructor() {
    this.element.addEventListener("scroll", () => this.#draw());
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    this.element.addEventListener("blur", hideTooltip);
    this.#canvas.addEventListener("mouseleave", hideTooltip);
    this.#canvas.addEventListener("mousemove", (event) => {
      const box = this.#boxAt(event);
      this.#canvas.style.cursor = box?.branch ? "pointer" : "";
      if (box?.branch) this.#describe(event, box.branch);
      else if (box) showTooltip(event, "Frames too narrow to draw", "Zoom into their caller, or use the tables", []);
      else hideTooltip();
    });
    this.#canvas.addEventListener("click", (event) => this.#zoomTo(this.#boxAt(event)?.branch));
  }

  /** @param {Scene} scene */
  render(scene) {
    const { view } = scene;
    const measure = scene.comparison && view.width === "base" ? "baseTotal" : "total";
    let zoomed = (view.inverted ? scene.inverted : scene.topDown).follow(view.zoom);
    while (zoomed.parent && !zoomed[measure]) zoomed = zoomed.parent;
    const width = this.element.clientWidth;
    this.#rows = scene.memo.of("flame", [zoomed, width, measure], () => (zoomed[measure] ? layOut(zoomed, width, measure, view.inverted !== "") : []));
    this.#scene = scene;
    this.#zoomed = zoomed;
    this.#sheet.style.height = `${this.#rows.length * ROW}px`;
    if (this.#zoom !== view.zoom) {
      this.#zoom = view.zoom;
      this.#cursor = zoomed.id;
      const isInSight = zoomed.depth * ROW - this.element.scrollTop < this.element.clientHeight / 2;
      if (!isInSight || zoomed.depth * ROW < this.element.scrollTop) this.element.scrollTop = (zoomed.depth - 4) * ROW;
    }
    this.#draw();
  }

  /** @param {Branch | undefined} branch */
  #zoomTo(branch) {
    hideTooltip();
    if (branch) changeView({ zoom: branch.path, ...choosing(branch.fn) });
  }

  /** @param {MouseEvent} event */
  #boxAt({ offsetX, offsetY }) {
    const row = this.#rows[Math.floor((offsetY + this.element.scrollTop) / ROW)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
  }

  #draw() {
    const scene = this.#scene;
    if (!scene || !this.#zoomed) return;
    const { clientWidth, clientHeight, scrollTop } = this.element;
    const context = blankCanvas(this.#canvas, clientWidth, Math.min(clientHeight, this.#rows.length * ROW));
    context.font = `11.5px ${themed("mono")}`;
    context.textBaseline = "middle";
    const letter = context.measureText("m").width;
    const [ink, inkOnColour] = [themed("text"), themed("ink")];
    context.strokeStyle = ink;
    context.letterSpacing = "0.01px"; // Any spacing at all turns ligatures off.
    const neutral = neutralColour();
    const quiet = [neutral, changeColour(true, false), changeColour(false, false)];
    const { matches, comparison } = scene;
    const end = Math.min(this.#rows.length, (scrollTop + clientHeight) / ROW);
    for (let depth = Math.max(0, Math.floor(scrollTop / ROW)); depth < end; depth++) {
      const y = depth * ROW - scrollTop;
      for (const { x, width, branch } of this.#rows[depth]) {
        const isMatch = branch && matches?.[branch.fn.index];
        const isFaint = !isMatch && (matches || depth < this.#zoomed.depth);
        const colour = !branch ? neutral : isMatch ? matchColour() : comparison ? colourOfChange(scene, branch) : frameColour(branch.fn);
        context.globalAlpha = isFaint ? 0.4 : 1;
        context.fillStyle = colour;
        const drawn = width > 3 ? width - 1 : width * 0.75;
        if (width < NARROWEST_LABEL || !branch) {
          context.fillRect(x, y, drawn, ROW - 1);
        } else {
          context.beginPath();
          context.roundRect(x, y, drawn, ROW - 1, 2.5);
          context.fill();
          context.globalAlpha = isFaint ? 0.7 : 1;
          context.fillStyle = isFaint || quiet.includes(colour) ? ink : inkOnColour;
          const room = width - 9;
          context.fillText(fittedName(branch.fn, Math.floor(room / letter)), x + 4, y + ROW / 2, room);
        }
        if (depth && branch?.id === this.#cursor) context.strokeRect(x + 0.5, y + 0.5, Math.max(drawn - 1, 1), ROW - 2);
      }
    }
  }

  /**
   * @param {{clientX: number, clientY: number}} at
   * @param {Branch} branch
   */
  #describe(at, { fn, total, self, baseTotal, baseSelf, parent }) {
    const scene = this.#scene;
    if (!scene) return;
    const { unit } = scene;
    const rows = [];
    if (scene.comparison) {
      rows.push(["Base", wordPercent(baseTotal / scene.baseWhole), unit.full(baseTotal)]);
      rows.push(["New", scene.percent(total), unit.full(total)]);
      rows.push(["Change", wordChange((total - baseTotal) / scene.baseWhole), "of the base's total"]);
      if (!scene.view.inverted) rows.push(["In itself", wordChange((self - baseSelf) / scene.baseWhole), ""]);
    } else {
      rows.push(["Total", scene.percent(total), unit.full(total)]);
      if (!scene.view.inverted) rows.push(["Self", scene.percent(self), unit.full(self)]);
      if (parent?.parent) rows.push(["Of the frame above", wordPercent(total / parent.total), ""]);
    }
    showTooltip(at, fn.name, fn.isCode ? [fn.module, fn.file].filter(Boolean).join(" · ") : fn.kind === "cut" ? "Stacks whose outer frames are missing" : fn.kind, rows);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const rows = this.#rows.map((row) => row.filter((box) => box.branch));
    const here = rows.flat().find((box) => box.branch?.id === this.#cursor) ?? rows[0]?.[0];
    const branch = here?.branch;
    if (!branch) return;
    const row = rows[branch.depth];
    const below = (rows[branch.depth + 1] ?? []).filter((box) => box.branch?.parent === branch);
    dispatchKey(event, {
      ArrowLeft: () => this.#moveTo(row[row.indexOf(here) - 1]),
      ArrowRight: () => this.#moveTo(row[row.indexOf(here) + 1]),
      ArrowUp: () => this.#moveTo(rows[branch.depth - 1]?.find((box) => box.branch === branch.parent)),
      ArrowDown: () => this.#moveTo(below.sort((a, b) => b.width - a.width)[0]),
      Enter: () => this.#zoomTo(branch),
    });
  }

  /** @param {Box | undefined} box */
  #moveTo(box) {
    if (!box?.branch) return;
    const { element } = this;
    const y = box.branch.depth * ROW;
    this.#cursor = box.branch.id;
    element.scrollTop = Math.min(y, Math.max(element.scrollTop, y + ROW - element.clientHeight));
    changeView(choosing(box.branch.fn), "choose");
    this.#draw();
    const { left, top } = element.getBoundingClientRect();
    this.#describe({ clientX: left + box.x, clientY: top + y - element.scrollTop + 6 }, box.branch);
    this.#spoken.textContent = `${box.branch.fn.name}, ${this.#scene?.percent(box.branch.total)}`;
  }
}
