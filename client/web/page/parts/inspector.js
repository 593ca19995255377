// The bar at the foot of the page: the chosen function, and what can be done with it.
import { escapePattern } from "../model/functions.js";
import { shortName } from "../model/names.js";
import { baseName } from "../model/units.js";
import { changeView } from "../view.js";
import { button, el, fill } from "./dom.js";

export class Inspector {
  #name = "";
  #about = el("div", "about");
  #actions = el(
    "span",
    "segments",
    button("Callers", () => changeView({ tab: "callers" })),
    button("Lines", () => changeView({ tab: "source" })),
    button("Only these stacks", () => changeView({ focus: `^${escapePattern(this.#name)}$` })),
    button("Drop these stacks", () => changeView({ ignore: `^${escapePattern(this.#name)}$`, fn: "", zoom: "" })),
  );
  element = el("footer", "inspector", this.#about, this.#actions);

  /**
   * @param {import("../scene.js").Scene} scene
   * @param {string} hint For when no function is chosen.
   */
  render(scene, hint) {
    const fn = scene.chosen;
    this.#actions.hidden = !fn;
    if (!fn) return fill(this.#about, el("span", "muted", hint));
    this.#name = fn.name;
    const { fnSelf, fnTotal } = scene.tallies[0];
    const figure = (/** @type {string} */ label, /** @type {number} */ weight) =>
      el("span", { class: "figure", title: `${scene.unit.full(weight)}, from all of its callers` }, `${label} `, el("strong", "", scene.percent(weight)));
    fill(
      this.#about,
      el("i", `dot ${fn.kind}`),
      el("span", { class: "symbol", title: fn.name }, shortName(fn.name)),
      el("span", { class: "muted place", title: `${fn.module} ${fn.file}` }, [fn.module, fn.file].filter(Boolean).map(baseName).join(" · ")),
      figure("Self", fnSelf[fn.index]),
      figure("Total", fnTotal[fn.index]),
    );
  }
}
