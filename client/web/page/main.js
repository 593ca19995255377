// Puts the page together, and shows the profile that it came with, if any.
import { Model } from "./model/model.js";
import { dispatchKey, el } from "./parts/dom.js";
import { helpDialog } from "./parts/help.js";
import { Masthead } from "./parts/masthead.js";
import { watchTheme } from "./parts/palette.js";
import { tooltip } from "./parts/tooltip.js";
import { Scene } from "./scene.js";
import { resetView, watchView } from "./view.js";
import { Workspace } from "./workspace.js";

/** @type {Scene | undefined} */
let scene;
let nShown = 0;

const toggleTheme = watchTheme(render);
const showHelp = () => helpDialog.showModal();
const masthead = new Masthead({ toggleTheme, showHelp });
const workspace = new Workspace();
const banner = el("div", "banner");
const message = el("p", { class: "empty", role: "status" });
const blank = el("div", "blank");

function render() {
  message.hidden = blank.hidden = scene !== undefined;
  masthead.render(scene?.model);
  workspace.render(scene);
}

/** @type {import("./api.js").PageApi} */
const pcdPage = {
  show(data, { keepView = true } = {}) {
    if (!keepView) resetView();
    scene = new Scene(new Model(/** @type {import("./model/data.js").Data} */ (data)));
    render();
    document.body.dataset.shown = String(++nShown);
  },
  clear(text = "") {
    scene = undefined;
    message.textContent = text;
    render();
  },
  controls: masthead.controls,
  banner,
  blank,
};
Object.assign(window, { pcdPage });

document.body.append(masthead.element, banner, workspace.element, message, blank, tooltip, helpDialog);
watchView(render);
addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]")) return;
  const field = event.target instanceof Element ? event.target.closest("input, select, textarea") : null;
  if (!field) dispatchKey(event, { ...(scene && workspace.keys), t: toggleTheme, "?": showHelp });
  else if (event.key === "Escape" && field instanceof HTMLInputElement && !field.value) field.blur();
});

const embedded = document.getElementById("pcd-data");
if (embedded) pcdPage.show(JSON.parse(embedded.textContent));
else pcdPage.clear();
embedded?.remove();
