import { button, el, fill, press } from "../parts/dom.js";
import { Flame } from "../parts/flame.js";
import { legend } from "../parts/palette.js";
import { changeView } from "../view.js";

/** @returns {import("./tab.js").Tab} */
export function flameTab() {
  const flame = new Flame();
  const upright = button("Callers first", () => changeView({ inverted: "", zoom: "" }));
  const inverted = button("Inverted", () => changeView({ inverted: "1", zoom: "" }), { title: "Start from where the cost is spent (I)" });
  const byNew = button("Widths of new", () => changeView({ width: "" }));
  const byBase = button("Widths of base", () => changeView({ width: "base" }), { title: "Also shows what has gone" });
  const widths = el("span", "segments", byNew, byBase);
  const reset = button("Reset zoom", () => changeView({ zoom: "" }), { title: "Esc" });
  const key = el("span", "end");
  return {
    key: "flame",
    title: "Flame graph",
    hint: "Click a frame to zoom in, and press Esc to zoom out. Press ? for the other keys.",
    element: el("section", "column", el("div", "tools", el("span", "segments", upright, inverted), widths, reset, key), flame.element),
    keyboard: flame.element,
    hasOverview: true,
    render(scene) {
      const { view, comparison } = scene;
      press(upright, !view.inverted);
      press(inverted, view.inverted !== "");
      press(byNew, view.width !== "base");
      press(byBase, view.width === "base");
      widths.hidden = !comparison;
      reset.hidden = !view.zoom;
      fill(
        key,
        comparison
          ? legend([["more", "costs more"], ["less", "costs less"], ["more pale", "faint: in what it calls"], ["same", "within sampling noise"]])
          : legend([["program", "program"], ["library", "library"], ["kernel", "kernel"], ["unnamed", "no name"]]),
      );
      flame.render(scene);
    },
  };
}
