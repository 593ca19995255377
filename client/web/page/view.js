// What the user is looking at. It lives in the URL, so that links, reloads and Back all work.

const BLANK = {
  tab: "",
  zoom: "",
  fn: "",
  q: "",
  from: "",
  to: "",
  container: "",
  pid: "",
  tid: "",
  focus: "",
  ignore: "",
  hide: "",
  fold: "",
  series: "",
  inverted: "",
  width: "",
  sort: "",
};

/** @typedef {typeof BLANK} View */

export const NO_FILTERS = { from: "", to: "", container: "", pid: "", tid: "", focus: "", ignore: "" };

/** Browsers refuse to rewrite their history many times a second. */
const SETTLE_MS = 250;

function readView() {
  const saved = new URLSearchParams(location.hash.slice(1));
  return /** @type {View} */ (Object.fromEntries(Object.keys(BLANK).map((key) => [key, saved.get(key) ?? ""])));
}

let view = readView();
let onChange = () => {};
let timer = 0;
let lastGesture = "";

/** @param {"pushState" | "replaceState"} method */
function saveView(method) {
  clearTimeout(timer);
  timer = 0;
  const saved = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(view)) {
    if (value) saved.set(key, value);
    else saved.delete(key);
  }
  history[method](null, "", `#${saved}`);
}

export const currentView = () => view;

/**
 * @param {Partial<View>} changes
 * @param {string} gesture Changes in a row that name the same one are a single step of history.
 */
export function changeView(changes, gesture = "") {
  if (Object.entries(changes).every(([key, value]) => view[/** @type {keyof View} */ (key)] === value)) return;
  const goesOn = gesture && gesture === lastGesture;
  if (timer && !goesOn) saveView("replaceState");
  view = { ...view, ...changes };
  lastGesture = gesture;
  if (goesOn) timer ||= setTimeout(() => saveView("replaceState"), SETTLE_MS);
  else saveView("pushState");
  onChange();
}

/** Forgets all but the tab, for another profile. */
export function resetView() {
  view = { ...BLANK, tab: view.tab };
  saveView("replaceState");
}

/** @param {() => void} listener */
export function watchView(listener) {
  onChange = listener;
  addEventListener("popstate", () => {
    clearTimeout(timer);
    timer = 0;
    lastGesture = "";
    view = readView();
    onChange();
  });
}
