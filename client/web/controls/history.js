// The card that shows what the flight recorders have, and opens or compares a range of it.
import { Refusal, call, isRunning, pause } from "./calls.js";
import { catalog } from "./catalog.js";
import { attempt, button, field, make, table } from "./elements.js";
import { go } from "./place.js";
import { rangeOf, strip } from "./strip.js";

/**
 * @typedef {import("./strip.js").Range} Range
 * @typedef {import("./calls.js").Past & {number: number, url: string | null}} Row With its host.
 */

const SPANS = [["1m", "minute"], ["10m", "10 minutes"], ["1h", "hour"], ["6h", "6 hours"], ["1d", "day"], ["7d", "week"]];
const HOUR_MS = 3_600_000;
const SHOWN_ROWS = 100;
const WAIT_MS = 100;

/** @type {import("./calls.js").Host[]} */
let knownHosts = [];
/** @type {Row[]} */
let rows = [];
/** @type {string[]} */
let remarks = [];
/** @type {Map<Row, (range: Range | null) => void>} */
const markers = new Map();
/** @type {Row | null} */
let chosenRow = null;
let asked = 0;

const span = make("select", { ariaLabel: "How far back", onchange: () => attempt(() => listHistory(knownHosts)) },
  ...SPANS.map(([value, label]) => make("option", { value, selected: value === "1h" }, `The last ${label}`)));
const search = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the history", oninput: drawHistory });
const [since, until] = [0, 1].map(() => make("input", { type: "datetime-local", step: "1", oninput: markChoice }));
const chosenName = make("strong", { className: "web-grow" });
const actions = [button("Open", openRange), button("Compare with the hour before", compareRange, { className: "primary" })];
const foot = make("div", { className: "web-row web-foot", hidden: true }, chosenName, field("From", since), field("Until", until), ...actions);
const strips = make("div", { className: "web-list" });

/** @param {number} time */
function asLocal(time) {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** @returns {Range} */
function typedRange() {
  return { from: Date.parse(since.value), until: Date.parse(until.value) };
}

function markChoice() {
  const range = typedRange();
  const isSound = range.from < range.until;
  for (const [row, mark] of markers) mark(row.name === chosenRow?.name && row.number === chosenRow.number && isSound ? range : null);
  for (const action of actions) action.disabled = !isSound;
  chosenName.textContent = chosenRow?.name ?? "";
  foot.hidden = !chosenRow;
}

/** @param {Row} row @param {Range} range */
function chooseRange(row, range) {
  chosenRow = row;
  since.value = asLocal(range.from);
  until.value = asLocal(Math.ceil(range.until / 1000) * 1000);
  markChoice();
}

/**
 * Gives the profile's number, once it is whole.
 * @param {Range} range
 */
async function recall(range) {
  const times = { since: new Date(range.from).toISOString(), until: new Date(range.until).toISOString() };
  const order = { hosts: [chosenRow?.number], containers: [chosenRow?.name], ...times };
  const { id } = await call("POST", "record", {}, JSON.stringify(order));
  for (await catalog.refresh(); ; await pause(WAIT_MS)) {
    const entry = catalog.find(id);
    if (entry && isRunning(entry)) continue;
    if (entry?.state !== "failed" || !entry.error) return `${id}`;
    await catalog.tell("close", id);
    throw new Refusal(entry.error);
  }
}

async function openRange() {
  go({ profile: await recall(typedRange()) });
}

async function compareRange() {
  const range = typedRange();
  const base = await recall({ from: range.from - HOUR_MS, until: range.from });
  go({ base, new: await recall(range) });
}

/** @param {Row} row */
function cellsOf(row) {
  const { element, mark } = strip(row, (range) => chooseRange(row, range));
  markers.set(row, mark);
  return [
    make("div", {}, make("strong", { title: row.image ?? "" }, row.name), make("span", { className: "muted" }, knownHosts.length > 1 ? ` ${row.url}` : "")),
    make("span", { className: "chip" }, row.state ?? ""),
    row.cpu.peak?.toFixed(2) ?? "",
    element,
    button("Choose", () => chooseRange(row, rangeOf(row)), { ariaLabel: `Choose a time of ${row.name}` }),
  ];
}

function drawHistory() {
  const wanted = search.value.toLowerCase();
  const matching = rows.filter(({ name, image, url }) => `${name} ${image} ${url}`.toLowerCase().includes(wanted));
  const lines = [...remarks, ...(matching.length > SHOWN_ROWS ? [`These are the ${SHOWN_ROWS} highest peaks of ${matching.length}.`] : [])];
  markers.clear();
  const ends = rows.length ? Object.values(rangeOf(rows[0])).map((time) => make("span", {}, new Date(time).toLocaleString())) : [];
  const axis = make("div", { className: "web-axis" }, ...ends.slice(0, 1), "Drag over a spike. Orange is throttled; a line is a trigger.", ...ends.slice(1));
  strips.replaceChildren(
    ...(matching.length ? [table(["Name", "State", "Peak CPUs", axis, ""], matching.slice(0, SHOWN_ROWS).map(cellsOf))] : []),
    ...lines.map((line) => make("p", { className: "muted" }, line)),
  );
  markChoice();
}

/**
 * Asks each host that answers, and shows each history as it comes.
 * @param {import("./calls.js").Host[] | null} hosts
 */
export async function listHistory(hosts) {
  if (!hosts) return;
  const turn = ++asked;
  [knownHosts, rows, remarks] = [hosts, [], []];
  await Promise.all(hosts.map(async ({ url, error }, number) => {
    /** @type {{containers?: import("./calls.js").Past[], warnings?: import("./calls.js").Fault[], error?: import("./calls.js").Fault}} */
    const answer = error ? {} : await call("GET", "history", { host: number, since: span.value });
    if (turn !== asked) return;
    const where = hosts.length > 1 ? `${url}: ` : "";
    if (answer.error) remarks.push(`${where}${[answer.error.message, answer.error.hint].filter(Boolean).join(": ")}`);
    remarks.push(...(answer.warnings ?? []).map(({ message }) => where + message));
    rows.push(...(answer.containers ?? []).map((past) => ({ ...past, number, url })));
    rows.sort((a, b) => (b.cpu.peak ?? 0) - (a.cpu.peak ?? 0));
    drawHistory();
  }));
}

export const historyCard = make(
  "section",
  { className: "card", id: "history" },
  make("div", { className: "web-row" }, make("h2", { className: "web-grow" }, "History"), search, span,
    button("Update", () => listHistory(knownHosts))),
  strips,
  foot,
);
