// Draws the flame graph. Every name is untrusted, and reaches the page only as textContent.

/**
 * @typedef {{name: string, module: string, file: string, kind: string}} Func
 * @typedef {{name: string, caller: string, total: number, self: number}} Highlight
 * @typedef {object} Profile
 * @property {string[]} summary
 * @property {string[]} warnings
 * @property {Func[]} functions
 * @property {number[]} nodes function, depth and own weight of each node, in preorder
 * @property {Highlight[]} highlights
 *
 * @typedef {object} Frame
 * @property {Func} func
 * @property {Frame | null} parent
 * @property {number} depth
 * @property {number} start the weight of all that lies to its left
 * @property {number} self
 * @property {number} total
 */

const ROW_PX = 19;
const NARROWEST_PX = 1;
const LABELLED_PX = 28;
const HELP = "Click a frame to zoom in. Escape zooms out.";

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {string} text
 */
function append(parent, tag, text) {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

/**
 * @param {Profile} profile
 * @returns {Frame[]} in preorder
 */
function readFrames({ functions, nodes }) {
  /** @type {Frame[]} */
  const frames = [];
  /** @type {Frame[]} */
  const path = [];
  for (let i = 0; i < nodes.length; i += 3) {
    const [index, depth, self] = [nodes[i], nodes[i + 1], nodes[i + 2]];
    path[depth] = { func: functions[index], parent: path[depth - 1] ?? null, depth, start: 0, self, total: self };
    frames.push(path[depth]);
  }
  for (const frame of [...frames].reverse()) {
    if (frame.parent) frame.parent.total += frame.total;
  }
  // Callees start at their caller's left edge, which leaves its own time on the right.
  /** @type {number[]} */
  const next = [0];
  for (const frame of frames) {
    frame.start = next[frame.depth];
    next[frame.depth] += frame.total;
    next[frame.depth + 1] = frame.start;
  }
  return frames;
}

/** @type {Profile} */
const profile = JSON.parse(element("profile").textContent ?? "");
const frames = readFrames(profile);
const root = frames[0];
const graph = element("graph");
const search = /** @type {HTMLInputElement} */ (element("search"));
const reset = /** @type {HTMLButtonElement} */ (element("reset"));

/** @type {WeakMap<EventTarget, Frame>} */
const frameOf = new WeakMap();
/** @type {Set<Func>} */
let matches = new Set();
let zoomed = root;

/** @param {number} weight */
function percent(weight) {
  return `${((100 * weight) / (root.total || 1)).toFixed(1)}%`;
}

/** @param {Frame} frame */
function describe({ func, total, self }) {
  const samples = `${total.toLocaleString("en")} samples, ${percent(total)}; self ${percent(self)}`;
  const where = [func.file, func.module].filter(Boolean).join(" in ");
  return `${func.name} (${samples}) ${where}`.trim();
}

/**
 * From 0 to 1, and always the same for one name.
 * @param {string} name
 */
function shadeOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  return hash / 1009;
}

/**
 * @param {Frame} frame
 * @param {number} widthPx of the whole graph
 */
function boxFor(frame, widthPx) {
  const share = Math.min(frame.total / zoomed.total, 1);
  const box = document.createElement("button");
  box.className = `frame ${frame.func.kind}`;
  box.classList.toggle("above", frame.depth < zoomed.depth);
  box.classList.toggle("match", matches.has(frame.func));
  box.style.left = `${(100 * Math.max(frame.start - zoomed.start, 0)) / zoomed.total}%`;
  box.style.width = `${100 * share}%`;
  box.style.top = `${frame.depth * ROW_PX}px`;
  box.style.setProperty("--shade", String(shadeOf(frame.func.name)));
  if (share * widthPx >= LABELLED_PX) box.textContent = frame.func.name;
  else box.tabIndex = -1;
  frameOf.set(box, frame);
  return box;
}

function draw() {
  const widthPx = graph.clientWidth;
  const narrowest = (zoomed.total * NARROWEST_PX) / widthPx;
  const boxes = document.createDocumentFragment();
  let deepest = 0;
  for (const frame of frames) {
    const inView = frame.start < zoomed.start + zoomed.total && frame.start + frame.total > zoomed.start;
    if (inView && frame.total >= narrowest) {
      boxes.append(boxFor(frame, widthPx));
      deepest = Math.max(deepest, frame.depth);
    }
  }
  graph.replaceChildren(boxes);
  graph.style.height = `${(deepest + 1) * ROW_PX}px`;
  if (!root.total) graph.textContent = "There are no samples to draw.";
  reset.disabled = zoomed === root;
}

/** @param {Frame} frame */
function zoomTo(frame) {
  zoomed = frame;
  draw();
}

/**
 * A name such as "operator()" or "libc.so.6+0x2724a" is found as it is written, too.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcherFor(query) {
  const text = query.toLowerCase();
  /** @param {string} name */
  const contains = (name) => name.toLowerCase().includes(text);
  try {
    const pattern = new RegExp(query, "i");
    return (name) => contains(name) || pattern.test(name);
  } catch {
    return contains;
  }
}

/** The weight under the matches, counting a match inside another once. */
function matchedWeight() {
  let weight = 0;
  let countedTo = 0;
  for (const frame of frames) {
    if (matches.has(frame.func) && frame.start >= countedTo) {
      weight += frame.total;
      countedTo = frame.start + frame.total;
    }
  }
  return weight;
}

/** @param {(name: string) => boolean} isMatch */
function mark(isMatch) {
  matches = new Set(profile.functions.filter((func) => func !== root.func && isMatch(func.name)));
  element("matched").textContent = search.value ? `Matched ${percent(matchedWeight())} of the samples` : "";
  draw();
}

function showFacts() {
  const [title, ...facts] = profile.summary;
  document.title = `${title.split("  ")[0]}: pcd profile`;
  element("title").textContent = title;
  for (const line of facts) append(element("summary"), "p", line);

  const warnings = element("warnings");
  warnings.hidden = !profile.warnings.length;
  for (const line of profile.warnings) append(warnings, "p", line);

  element("highlights").hidden = !profile.highlights.length;
  for (const { name, caller, total, self } of profile.highlights) {
    const row = append(element("rows"), "tr", "");
    for (const text of [percent(total), percent(self), name, caller]) append(row, "td", text);
    row.addEventListener("click", () => {
      search.value = name;
      mark((other) => other === name);
      graph.scrollIntoView({ block: "end" });
    });
  }
  element("details").textContent = HELP;
}

/** @param {Event} event */
function showDetails({ target }) {
  const frame = target && frameOf.get(target);
  element("details").textContent = frame ? describe(frame) : HELP;
}

graph.addEventListener("click", ({ target }) => {
  const frame = target && frameOf.get(target);
  if (frame) zoomTo(frame);
});
document.addEventListener("mouseover", showDetails);
graph.addEventListener("focusin", showDetails);
reset.addEventListener("click", () => zoomTo(root));
search.addEventListener("input", () => mark(search.value ? matcherFor(search.value) : () => false));
window.addEventListener("resize", draw);
document.addEventListener("keydown", (event) => {
  if (event.target === search) return;
  if (event.key === "Escape") zoomTo(root);
  if (event.key === "/") {
    event.preventDefault();
    search.focus();
  }
});

showFacts();
draw();
