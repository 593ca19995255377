// Uses a flame graph page as a person would, and prints what it saw as JSON: drive.mjs PAGE
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const find = "command -v chromium || command -v chromium-browser";
const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", find], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
const url = pathToFileURL(process.argv[2]).href;
const seen = { problems: [], requests: [] };
page.on("console", (message) => seen.problems.push(message.text()));
page.on("pageerror", (error) => seen.problems.push(String(error)));
page.on("dialog", (dialog) => seen.problems.push(`dialog: ${dialog.message()}`));
page.on("request", (request) => request.url() === url || seen.requests.push(request.url()));
await page.goto(url);

const frame = (name) => page.getByRole("button", { name, exact: true });
const labels = (selector) => page.locator(selector).allTextContents();
async function widthOf(name) {
  const [box, graph] = await Promise.all([frame(name), page.locator("#graph")].map((it) => it.boundingBox()));
  return box.width / graph.width;
}

seen.title = await page.textContent("h1");
seen.summary = await page.textContent("#summary");
seen.labels = await labels(".frame");
seen.width = await widthOf("three_quarters");
await frame("three_quarters").hover();
seen.details = await page.textContent("#details");

await frame("inner").click();
seen.zoomedWidth = await widthOf("three_quarters");
seen.zoomedLabels = await labels(".frame");
await page.keyboard.press("Escape");
seen.widthAfterEscape = await widthOf("three_quarters");
await frame("one_quarter").click();
await frame("Reset zoom").click();
seen.widthAfterReset = await widthOf("three_quarters");

await page.keyboard.press("/");
await page.keyboard.type("_quarters?$");
seen.marked = await labels(".frame.match");
seen.matched = await page.textContent("#matched");
await page.fill("#search", "no such (");
seen.markedByBadPattern = await labels(".frame.match");

await browser.close();
console.log(JSON.stringify(seen));
