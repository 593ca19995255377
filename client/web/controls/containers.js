// The card that lists each host's containers and starts recordings.
import { call, pause } from "./calls.js";
import { catalog } from "./catalog.js";
import { button, field, make, notice, table, tick } from "./elements.js";
import { go } from "./place.js";

/** @typedef {{host: number, name: string}} Choice */

const POLL_MS = 200;
const MODES = ["cpu", "wall", "offcpu", "locks", "memory", "alloc", "latency"];
const DURATIONS = [["10s", "10 s"], ["30s", "30 s"], ["1m", "1 min"], ["5m", "5 min"], ["0", "until stopped"]];

/** @type {import("./calls.js").Host[]} */
let hosts = [];
/** @type {Set<string>} Each is a Choice, as JSON. */
const chosen = new Set();
let isListing = false;

const filter = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter containers", oninput: draw });
const duration = make("select", {}, ...DURATIONS.map(([value, label]) => make("option", { value }, label)));
const frequency = make("input", { type: "number", min: "1", placeholder: "999", className: "web-short" });
const mode = make("select", { onchange: () => (timed.hidden = mode.value !== "latency") }, ...MODES.map((value) => make("option", { value }, value)));
const timedFunction = make("input", { placeholder: "[MODULE:]NAME" });
const event = make("input", { placeholder: "CPU time", className: "web-short" });
const timed = Object.assign(field("Function", timedFunction), { hidden: true });
const note = make("input", { placeholder: "optional" });
const code = make("input", { type: "checkbox", checked: true });
const recordChosen = button("Record", () => record(listed().filter(isChosen)), { className: "primary" });
const refresh = button("Refresh", listContainers);
const list = make("div", { className: "web-list" });

/** @param {Choice} choice */
function keyOf({ host, name }) {
  return JSON.stringify([host, name]);
}

/** @param {Choice} choice */
function isChosen(choice) {
  return chosen.has(keyOf(choice));
}

function listed() {
  return hosts.flatMap(({ containers, url }, host) => containers.map((container) => ({ ...container, host, url })));
}

/**
 * Every host of a recording is asked for the same containers, so hosts whose choices differ get
 * recordings of their own.
 * @param {Choice[]} choices
 */
async function record(choices) {
  /** @type {Map<string, number[]>} */
  const hostsByNames = new Map();
  for (const host of new Set(choices.map((choice) => choice.host))) {
    const names = JSON.stringify(choices.filter((choice) => choice.host === host).map(({ name }) => name));
    hostsByNames.set(names, [...(hostsByNames.get(names) ?? []), host]);
  }
  const settings = { duration: duration.value, frequency: frequency.value, event: event.value, mode: mode.value, function: timed.hidden ? "" : timedFunction.value, note: note.value };
  const ids = [];
  try {
    for (const [names, numbers] of hostsByNames) {
      const order = { hosts: numbers, containers: JSON.parse(names), code: code.checked, ...settings };
      ids.push((await call("POST", "record", {}, JSON.stringify(order))).id);
    }
  } finally {
    await catalog.refresh();
  }
  if (ids.length === 1) go({ profile: `${ids[0]}` });
}

function countChosen() {
  const count = listed().filter(isChosen).length;
  recordChosen.disabled = !count;
  recordChosen.textContent = count ? `Record ${count} selected` : "Record selected";
}

/** @param {import("./calls.js").Host} host */
function remarksOn({ url, is_listing, containers, error }) {
  const where = url ?? "this machine";
  if (is_listing && !containers.length) return [make("p", { className: "muted" }, `Asking ${where}…`)];
  if (error) return [notice({ ...error, message: hosts.length > 1 ? `${where}: ${error.message}` : error.message })];
  return containers.length ? [] : [make("p", { className: "muted" }, `No container is running on ${where}.`)];
}

function draw() {
  const wanted = filter.value.toLowerCase();
  const shown = listed().filter(({ name, image, url }) => `${name} ${image} ${url}`.toLowerCase().includes(wanted));
  /** @param {string} text */
  const ifSeveral = (text) => (hosts.length > 1 ? [text] : []);
  const rows = shown.map((container) => [
    tick(`Select ${container.name}`, chosen, keyOf(container), countChosen),
    make("strong", { title: container.id ?? "" }, container.name),
    container.image ?? "",
    ...ifSeveral(container.url ?? ""),
    make("span", { className: "chip" }, container.state ?? "running"),
    button("Record", () => record([container]), { ariaLabel: `Record ${container.name}` }),
  ]);
  const all = make("input", { type: "checkbox", ariaLabel: "Select all", checked: shown.every(isChosen) });
  all.onchange = () => {
    for (const container of shown) chosen[all.checked ? "add" : "delete"](keyOf(container));
    draw();
  };
  const headings = [all, "Name", "Image", ...ifSeveral("Host"), "State", ""];
  list.replaceChildren(...hosts.flatMap(remarksOn), ...(rows.length ? [table(headings, rows)] : []));
  countChosen();
}

/** Shows each host's answer as it comes, and gives them all, unless it is already at work. */
export async function listContainers() {
  let answer = await call("POST", "hosts");
  if (isListing) return null;
  isListing = true;
  try {
    for (let drawn = ""; ; answer = await call("GET", "hosts")) {
      hosts = answer.hosts;
      // Drawing again takes the focus, and can swallow a click.
      const seen = JSON.stringify(hosts);
      if (seen !== drawn) draw();
      drawn = seen;
      if (!hosts.some((host) => host.is_listing)) return hosts;
      await pause(POLL_MS);
    }
  } finally {
    isListing = false;
  }
}

countChosen();
export const containersCard = make(
  "section",
  { className: "card", id: "containers" },
  make("div", { className: "web-row" }, make("h2", { className: "web-grow" }, "Containers"), filter, refresh),
  list,
  make(
    "div",
    { className: "web-row web-foot" },
    field("Duration", duration),
    field("Mode", mode),
    timed,
    field("Frequency, Hz", frequency),
    field("Event", event),
    field("Note", note),
    make("label", { className: "web-row web-tick", title: "For pcctl annotate" }, code, "Keep machine code"),
    recordChosen,
  ),
);
