// The strip above a tab that shows the whole recording over time.
import { Activity } from "../model/lanes.js";
import { isThreadChosen } from "../model/selection.js";
import { el } from "./dom.js";
import { BAR, RangePicker, drawActivity, drawAxis } from "./range.js";

const HEIGHT = 28;

export class Overview {
  #canvas = el("canvas");
  #axis = el("div", "axis");
  element = el("div", { class: "overview", title: "Drag to choose a range of time" }, this.#canvas, this.#axis);
  #picker = new RangePicker(this.element);

  constructor() {
    this.element.append(this.#picker.element);
  }

  /** @param {import("../scene.js").Scene} scene */
  render(scene) {
    const { view, span, samples } = scene;
    const width = this.element.clientWidth;
    const activity = scene.memo.of("overview", [scene.byStack, view.container, view.pid, view.tid, width], () => {
      const threads = samples.side.threads.flatMap((thread, i) => (isThreadChosen(thread, view) ? [i] : []));
      return new Activity(scene, threads, span, width / BAR);
    });
    drawActivity(this.#canvas, activity, width, HEIGHT, activity.peak);
    drawAxis(this.#axis, span);
    this.#picker.render(span);
  }
}
