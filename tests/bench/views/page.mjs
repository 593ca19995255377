// Times the browser interface in Chromium: page.mjs FILE.html [--json]
// The file is the page of what generate.py writes. Exits 1 if a limit is passed.
import { pathToFileURL } from "node:url";
import { framesShown, open, openTab } from "../../integration/browser/session.mjs";

const RUNS = 5;
const TABS = ["Summary", "Flame graph", "Bottom-up", "Top-down", "Caller/Callee", "Timeline", "Source"];
const PATTERNS = ["parse", "^json::.*(flush|scan)_\\d+$", "_"];
const LIMITS_MS = { load: 2000, zoom: 100, search: 100 };

// Runs in the page. A time ends with the first task after the frame that shows the result.
function installClock() {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
  window.loadMs = new Promise((done) => addEventListener("DOMContentLoaded", () => done(painted())));
  window.timeNext = (type) => {
    window.tookMs = new Promise((done) => {
      const time = async ({ timeStamp }) => done((await painted()) - timeStamp);
      addEventListener(type, time, { capture: true, once: true });
    });
  };
}

// Every run has a new browser, so nothing is cached or compiled beforehand.
async function measure(url, note) {
  const { page, seen, close } = await open(url, {}, installClock);
  const address = () => page.evaluate(() => location.hash);
  const timed = async (name, type, action) => {
    await page.evaluate((one) => window.timeNext(one), type);
    const before = await address();
    await action();
    note(name, await page.evaluate(() => window.tookMs));
    if (type !== "input" && before === (await address())) throw new Error(`${name} did nothing`);
  };
  const press = (name, key) => timed(name, "keydown", () => page.keyboard.press(key));
  const zoom = async (name) => {
    for (let step = 0; step < 3; step++) {
      await page.keyboard.press("ArrowDown"); // To the widest frame below.
      await press(name, "Enter");
    }
    await press(name, "Escape");
  };

  note("load", await page.evaluate(() => window.loadMs));
  if (!(await framesShown(page)).length) throw new Error("the flame graph is empty");
  await zoom("zoom");
  await press("invert", "i");
  await zoom("zoom, inverted");
  await page.keyboard.press("i");
  await press("choose a range", "]");
  await page.keyboard.press("Escape");
  await press("hide libraries", "l");
  await page.keyboard.press("l");
  for (const tab of TABS) {
    await timed("open a tab", "click", () => openTab(page, tab));
    for (const pattern of [...PATTERNS, ""]) {
      await timed(`search, ${tab}`, "input", () => page.getByLabel("Search functions").fill(pattern));
    }
  }
  await close();
  if (seen.problems.length) throw new Error(seen.problems.join("\n"));
}

const [path, format] = process.argv.slice(2);
if (!path) {
  console.error("usage: page.mjs FILE.html [--json]");
  process.exit(2);
}
const worstOfEachRun = new Map();
for (let run = 0; run < RUNS; run++) {
  await measure(pathToFileURL(path).href, (name, ms) => {
    const worst = worstOfEachRun.get(name) ?? [];
    worst[run] = Math.max(worst[run] ?? 0, ms);
    worstOfEachRun.set(name, worst);
  });
}
const results = [...worstOfEachRun].map(([name, times]) => {
  times.sort((a, b) => a - b);
  return { name, median_ms: times[RUNS >> 1], worst_ms: times.at(-1), limit_ms: LIMITS_MS[name.split(",")[0]] ?? null };
});
const fails = ({ median_ms, limit_ms }) => limit_ms !== null && median_ms >= limit_ms;
if (format === "--json") {
  console.log(JSON.stringify(results));
} else {
  const line = (name, ...cells) => console.log(name.padEnd(24) + cells.map((cell) => String(cell).padStart(8)).join("").trimEnd());
  console.log(`The slowest action of each kind in a run, in ms, over ${RUNS} runs`);
  line("", "median", "worst", "limit");
  for (const one of results) line(one.name, one.median_ms.toFixed(0), one.worst_ms.toFixed(0), one.limit_ms ?? "", fails(one) ? "FAILS" : "");
}
process.exitCode = Number(results.some(fails));
