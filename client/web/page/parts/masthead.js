// The top bar: what was profiled, and whether anything is wrong with it.
import { wordSeconds } from "../model/units.js";
import { changeView } from "../view.js";
import { button, el, icon } from "./dom.js";

const MOST_NAMES = 3;

/** @param {(string | null)[]} names */
function listed(names) {
  const distinct = [...new Set(names.filter(Boolean))];
  const rest = distinct.length - MOST_NAMES;
  return distinct.slice(0, MOST_NAMES).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

export class Masthead {
  #title = el("h1");
  #subtitle = el("span", "subtitle muted");
  #throttled = button("Throttled", () => changeView({ tab: "summary" }), { class: "chip warn", title: "Limited by a CPU quota" });
  #warnings = button("", () => changeView({ tab: "summary" }), { class: "chip warn" });
  controls = el("div", "controls");

  /** @param {{toggleTheme: () => void, showHelp: () => void}} actions */
  constructor({ toggleTheme, showHelp }) {
    this.element = el(
      "header", "masthead", el("span", "brand", icon("flame"), "pcd"), this.#title, this.#subtitle, this.#throttled, this.#warnings, this.controls,
      button(icon("theme"), toggleTheme, { class: "icon", title: "Light or dark (T)", "aria-label": "Light or dark" }),
      button(icon("keys"), showHelp, { class: "icon", title: "Keys (?)", "aria-label": "Keys" }),
    );
  }

  /** @param {import("../model/model.js").Model | undefined} model */
  render(model) {
    const { targets = [], start = null, duration_s = 0, notes = [], filter = null } = model?.facts ?? {};
    const sides = model?.sides ?? [];
    const title = model?.comparison ? `${sides[1].data.label} → ${sides[0].data.label}` : listed(targets.map(({ name }) => name));
    const about = [listed(targets.map(({ image }) => image)), listed(targets.map(({ host }) => host)), start, duration_s && wordSeconds(duration_s), filter && `only ${filter}`, ...notes];
    document.title = title ? `${title} · pcd` : "pcd";
    this.#title.textContent = title;
    this.#subtitle.textContent = this.#subtitle.title = about.filter(Boolean).join(" · ");
    const nWarnings = model?.warnings.length;
    this.#throttled.hidden = !targets.some(({ limited }) => limited);
    this.#warnings.hidden = !nWarnings;
    this.#warnings.textContent = `${nWarnings} warning${nWarnings === 1 ? "" : "s"}`;
  }
}
