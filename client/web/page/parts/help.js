// The list of keys.
import { button, el } from "./dom.js";

const KEYS = [
  ["1 … 7", "Go to a tab"],
  ["/", "Search for functions; Enter chooses the costliest"],
  ["← ↑ ↓ →", "Move among frames, rows or lanes; open and shut rows"],
  ["Enter", "Zoom into a frame; follow a row; filter by a lane"],
  ["Esc", "Clear the zoom, then the search, then the filters"],
  ["[ ]", "Move the range of time"],
  ["I", "Invert the flame graph"],
  ["K L", "Hide kernel or library frames"],
  ["R", "Fold recursion"],
  ["T", "Light or dark"],
  ["?", "This list"],
];

/** @type {HTMLDialogElement} */
export const helpDialog = el(
  "dialog",
  { class: "help", "aria-label": "Keys" },
  el("h2", "", "Keys"),
  el("table", "plain", ...KEYS.map(([keys, job]) => el("tr", "", el("td", "", ...keys.split(" ").map((key) => (key === "…" ? key : el("kbd", "", key)))), el("td", "", job)))),
  el("p", "muted", "The address holds the view, so Back undoes a step and a link shows what you see."),
  button("Close", () => helpDialog.close()),
);
