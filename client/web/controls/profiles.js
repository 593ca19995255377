// The card that lists recordings and saved files, opens more, and sets up a comparison.
import { Refusal, call, isRunning } from "./calls.js";
import { catalog } from "./catalog.js";
import { attempt, button, field, make, size, table, tick } from "./elements.js";
import { go, linkTo } from "./place.js";

/** @type {Set<number>[]} The base's runs, and the new ones. */
const sides = [new Set(), new Set()];
let drawn = "";

const picker = make("input", { type: "file", multiple: true, hidden: true });
const work = make("input", { placeholder: "BASE,NEW", title: "Units of work done in each, such as requests" });
const compare = button("Compare", startComparison, { className: "primary" });
const list = make("div", { className: "web-list" });
const folder = make("p", { className: "muted" });

/** @param {Set<number>} side */
function runsOf(side) {
  return catalog.now.profiles.filter(({ id }) => side.has(id)).map(({ id }) => id);
}

function startComparison() {
  const [base, changed] = sides.map((side) => runsOf(side).join());
  go({ base, new: changed, ...(work.value ? { work: work.value } : {}) });
}

function checkSides() {
  compare.disabled = sides.some((side) => !runsOf(side).length);
}

/** @param {File} file @returns {Promise<number>} */
async function upload(file) {
  if (file.size > catalog.now.max_upload_bytes) {
    const message = `${file.name} is larger than ${size(catalog.now.max_upload_bytes)}`;
    throw new Refusal({ message, hint: "name it on the command line: pcctl web FILE" });
  }
  return (await call("POST", "upload", { name: file.name }, file)).id;
}

/** @param {File[]} files */
async function openFiles(files) {
  /** @type {number[]} */
  const ids = [];
  for (const file of files) await attempt(async () => ids.push(await upload(file)));
  await catalog.refresh();
  if (ids.length) go(files.length === 1 ? { profile: `${ids[0]}` } : {});
}

/** @param {import("./calls.js").Entry} entry */
function cellsOf(entry) {
  const { id, name, state } = entry;
  const link = make("a", { href: linkTo({ profile: `${id}` }), title: entry.path ?? "" }, name);
  link.onclick = (click) => {
    if (click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    go({ profile: `${id}` });
  };
  const word = state === "ready" ? entry.error && "cut short" : state;
  const kind = entry.error ? "web-failed" : "web-live";
  return [
    link,
    word ? make("span", { className: `chip ${kind}`, title: entry.error?.message ?? "" }, word) : size(entry.bytes),
    ...["base", "new"].map((label, side) =>
      state === "ready" ? tick(`${name} as ${label}`, sides[side], id, checkSides) : "",
    ),
    isRunning(entry)
      ? button("Stop", () => catalog.tell("stop", id), { ariaLabel: `Stop ${name}`, className: "danger" })
      : button("Close", () => catalog.tell("close", id), { ariaLabel: `Close ${name}`, title: "Its file is kept" }),
  ];
}

function draw() {
  const { profiles } = catalog.now;
  // Drawing again takes the focus, and can swallow a click.
  const seen = JSON.stringify(profiles.map(({ id, state }) => [id, state]));
  if (seen === drawn) return;
  drawn = seen;
  const invitation = "Record a container, or drop .pcprof, folded or pprof files here.";
  list.replaceChildren(
    profiles.length
      ? table(["Name", "", "Base", "New", ""], profiles.map(cellsOf))
      : make("p", { className: "muted web-empty" }, invitation),
  );
  folder.replaceChildren("Recordings are saved in ", make("code", {}, catalog.now.folder));
  checkSides();
}

catalog.addEventListener("change", draw);
picker.onchange = () => {
  const files = [...(picker.files ?? [])];
  picker.value = "";
  attempt(() => openFiles(files));
};
addEventListener("dragover", (drag) => drag.dataTransfer?.types.includes("Files") && drag.preventDefault());
addEventListener("drop", (drop) => {
  const files = [...(drop.dataTransfer?.files ?? [])];
  if (!files.length) return;
  drop.preventDefault();
  attempt(() => openFiles(files));
});

export const profilesCard = make(
  "section",
  { className: "card", id: "profiles" },
  make(
    "div",
    { className: "web-row" },
    make("h2", { className: "web-grow" }, "Profiles"),
    button("Open files…", () => picker.click()),
    picker,
  ),
  list,
  folder,
  make("div", { className: "web-row web-foot" }, field("Work done", work), compare),
);
