// All that shows a profile: the tabs, and the search and filters that they share.
import { button, dispatchKey, el, icon } from "./parts/dom.js";
import { Filters, toggleFolding, toggleHidden } from "./parts/filters.js";
import { Inspector } from "./parts/inspector.js";
import { Overview } from "./parts/overview.js";
import { stepRange } from "./parts/range.js";
import { hideTooltip } from "./parts/tooltip.js";
import { choosing } from "./scene.js";
import { flameTab } from "./tabs/flame_tab.js";
import { sourceTab } from "./tabs/source_tab.js";
import { summaryTab } from "./tabs/summary_tab.js";
import { bottomUpTab, callersTab, topDownTab } from "./tabs/table_tabs.js";
import { timelineTab } from "./tabs/timeline_tab.js";
import { NO_FILTERS, changeView, currentView } from "./view.js";

/** @import { Scene } from "./scene.js" */

const FIRST_TAB = 1;

function stepBack() {
  const { zoom, q } = currentView();
  changeView(zoom ? { zoom: "", fn: "" } : q ? { q: "" } : { ...NO_FILTERS, fn: "" });
}

export class Workspace {
  #tabs = [summaryTab(), flameTab(), bottomUpTab(), topDownTab(), callersTab(), timelineTab(), sourceTab()];
  #buttons = this.#tabs.map((tab, i) => button(tab.title, () => this.#open(i), { role: "tab", title: `Key: ${i + 1}` }));
  #search = el("input", { type: "search", placeholder: "Search functions (regex)", "aria-label": "Search functions", spellcheck: "false" });
  #matched = el("output", { "aria-label": "Matched" });
  #filters = new Filters();
  #overview = new Overview();
  #inspector = new Inspector();
  #nothing = el("p", "notice");
  #panel = el("main", { role: "tabpanel" }, ...this.#tabs.map((tab) => tab.element));
  element = el(
    "div",
    "workspace",
    el("nav", "", el("div", { role: "tablist" }, ...this.#buttons), this.#matched, el("label", "search", icon("search"), this.#search, el("kbd", "", "/"))),
    this.#filters.element,
    this.#overview.element,
    this.#nothing,
    this.#panel,
    this.#inspector.element,
  );
  /** @type {Scene | undefined} */
  #scene;
  /** @type {import("./tabs/tab.js").Tab | undefined} */
  #tab;

  constructor() {
    this.#search.addEventListener("input", () => changeView({ q: this.#search.value }, "search"));
    this.#search.addEventListener("keydown", (event) => dispatchKey(event, { Enter: () => this.#chooseMatch() }));
    new ResizeObserver(() => this.#scene && this.render(this.#scene)).observe(this.element);
  }

  /** What each key does, wherever the focus is. */
  get keys() {
    const step = (/** @type {number} */ direction) => () => this.#scene?.samples.hasTimes && stepRange(this.#scene.span, direction);
    return {
      ...Object.fromEntries(this.#tabs.map((_, i) => [i + 1, () => this.#open(i)])),
      "/": () => this.#search.select(),
      "[": step(-1),
      "]": step(1),
      Escape: stepBack,
      i: () => changeView({ inverted: currentView().inverted ? "" : "1", zoom: "" }),
      k: () => toggleHidden("kernel"),
      l: () => toggleHidden("library"),
      r: toggleFolding,
    };
  }

  /** @param {number} index */
  #open(index) {
    changeView({ tab: this.#tabs[index].key, sort: this.#tabs[index] === this.#tab ? currentView().sort : "" });
    this.#tabs[index].keyboard.focus();
  }

  #chooseMatch() {
    const scene = this.#scene;
    const node = scene?.matched?.heaviest;
    if (node) changeView(choosing(scene.functions.list[scene.tree.fn[node]]));
    this.#tab?.keyboard.focus();
  }

  /** @param {Scene | undefined} scene */
  render(scene) {
    this.#scene = scene;
    this.element.hidden = !scene;
    if (!scene) return;
    const { view, matched, samples } = scene;
    const tab = this.#tabs.find(({ key }) => key === view.tab) ?? this.#tabs[scene.comparison ? 0 : FIRST_TAB];
    if (tab !== this.#tab) {
      const hadKeys = document.activeElement === document.body || this.#panel.contains(document.activeElement);
      this.#tab = tab;
      this.#tabs.forEach((one, i) => {
        one.element.hidden = one !== tab;
        this.#buttons[i].setAttribute("aria-selected", String(one === tab));
      });
      this.#panel.setAttribute("aria-label", tab.title);
      if (hadKeys) tab.keyboard.focus();
      hideTooltip();
    }
    if (this.#search.value !== view.q) this.#search.value = view.q;
    this.#matched.textContent = !matched ? "" : matched.weight ? `In ${scene.percent(matched.weight)} of the total` : "No match";
    this.#nothing.hidden = scene.whole > 0 || scene.baseWhole > 0;
    this.#nothing.textContent = samples.length ? "No sample passes these filters." : "This profile has no samples.";
    this.#filters.render(scene);
    this.#inspector.render(scene, tab.hint);
    this.#overview.element.hidden = !tab.hasOverview || !samples.hasTimes;
    if (!this.#overview.element.hidden) this.#overview.render(scene);
    tab.render(scene);
  }
}
