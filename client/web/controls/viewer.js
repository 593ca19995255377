// Hands the page the profile or comparison that the URL names, again and again while it grows.
import { Refusal, call, isRunning, pause, request } from "./calls.js";
import { catalog } from "./catalog.js";
import { attempt, button, complaints, make, notice } from "./elements.js";
import { go, here } from "./place.js";

const REDRAW_MS = 700;
// A long recording takes longer to read, and must not keep a CPU busy.
const REST_FACTOR = 4;

export const page = /** @type {import("../page/api.js").PageApi} */ (Reflect.get(window, "pcdPage"));

const home = button("‹ All profiles", () => go({}));
const stop = button("Stop", () => catalog.tell("stop", Number(here().profile)), { className: "danger" });
const downloads = make("select", { ariaLabel: "Download", onchange: () => attempt(download) });
const status = make("div", { id: "status" });
page.controls.append(home, stop, downloads);
page.banner.append(status, complaints);

/** Counts moves, so that an answer which comes after one is dropped. */
let visit = 0;
let drawn = "";

async function download() {
  const format = catalog.now.formats.find(({ name }) => name === downloads.value);
  downloads.value = "";
  if (!format) return;
  const { profile, ...comparison } = here();
  const response = profile
    ? await request("GET", "profile", { id: profile, format: format.name })
    : await request("GET", "compare", { ...comparison, format: format.name });
  const stem = catalog.find(profile)?.name.replace(/\.(pb\.gz|[^.]*)$/, "") ?? "comparison";
  const href = URL.createObjectURL(await response.blob());
  make("a", { href, download: stem + format.extension }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {import("./calls.js").Entry} entry */
function progressOf({ state, name, duration_s }) {
  const words = { starting: "Starting", recording: "Recording", stopping: "Finishing" };
  const end = duration_s ? `for ${duration_s} s` : "until you stop it";
  return make(
    "div",
    { className: "notice web-row", role: "status" },
    make("span", { className: "chip web-live" }, Reflect.get(words, state)),
    make("span", {}, "to ", make("code", {}, name), `, ${end}`),
  );
}

function drawControls() {
  const { profile, base } = here();
  const entry = catalog.find(profile);
  const seen = JSON.stringify([profile, base, entry?.state]);
  if (seen === drawn) return;
  drawn = seen;
  home.hidden = !profile && !base;
  stop.hidden = !entry || !isRunning(entry);
  stop.disabled = entry?.state === "stopping";
  const formats = catalog.now.formats.filter(({ name, needs_times }) =>
    base ? name === "html" : entry?.state === "ready" && (entry.has_times || !needs_times),
  );
  downloads.hidden = !formats.length;
  downloads.replaceChildren(
    make("option", { value: "" }, "Download…"),
    ...formats.map(({ name, extension }) => make("option", { value: name }, `${name} (${extension})`)),
  );
  status.replaceChildren(...(entry?.error ? [notice(entry.error)] : entry && isRunning(entry) ? [progressOf(entry)] : []));
}

/** @param {string} id @param {() => boolean} isCurrent @param {boolean} keepView */
async function follow(id, isCurrent, keepView) {
  for (let shownBytes = 0, due = 0; isCurrent(); await pause(50)) {
    const entry = catalog.find(id);
    if (!entry) throw new Refusal({ message: "that profile is no longer open", hint: null });
    if (entry.state === "failed") return page.clear("Nothing was recorded.");
    const isLast = entry.state === "ready";
    if (!isLast && (entry.state !== "recording" || entry.bytes === shownBytes || performance.now() < due)) continue;
    const start = performance.now();
    const data = await call("GET", "profile", { id });
    if (!isCurrent()) return;
    page.show(data, { keepView });
    document.body.dataset.growing = `${!isLast}`;
    if (isLast) return;
    keepView = true;
    shownBytes = entry.bytes;
    due = performance.now() + Math.max(REDRAW_MS, REST_FACTOR * (performance.now() - start));
  }
}

/** @param {boolean} keepView Whether the URL's view is meant for this place. */
export async function showPlace(keepView) {
  const mine = ++visit;
  const isCurrent = () => mine === visit;
  const { profile, ...comparison } = here();
  drawControls();
  if (!profile && !comparison.base) return page.clear();
  page.clear(catalog.find(profile)?.state === "starting" ? "Waiting for samples…" : "Reading…");
  try {
    if (profile) return await follow(profile, isCurrent, keepView);
    const data = await call("GET", "compare", comparison);
    if (isCurrent()) page.show(data, { keepView });
  } catch (error) {
    if (isCurrent()) page.clear("There is nothing to show.");
    throw error;
  }
}

catalog.addEventListener("change", drawControls);
