// Takes steps in the browser interface for rig/page.py. Each line of input is [step, ...arguments],
// and is answered by a line of {value} or {error}. A step also fails if the page logs anything,
// opens a dialog, or makes a request.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { framesShown, functionsShown, open, openTab, rowsShown, totalShown } from "./session.mjs";

const { page, seen, close } = await open("about:blank", { offline: true });

async function frameCalled(label) {
  const frame = (await framesShown(page)).find((one) => one.label === label);
  if (!frame) throw new Error(`no frame is labelled ${label}`);
  return frame;
}

// Back and Forward change the page in an event that follows the change of address.
async function travel(distance) {
  await page.evaluate((delta) => new Promise((done) => (addEventListener("popstate", done, { once: true }), history.go(delta))), distance);
}

const steps = {
  async load(path, view = "") {
    await page.goto("about:blank");
    await page.goto(`${pathToFileURL(path)}#${view}`);
  },
  tab: (name) => openTab(page, name),
  click: (name) => page.getByRole("button", { name, exact: true }).click(),
  fill: (label, text) => page.getByLabel(label, { exact: true }).fill(text),
  select: async (label, index) => void (await page.getByLabel(label).selectOption({ index })),
  async press(...keys) {
    for (const key of keys) await page.keyboard.press(key);
  },
  type: (text) => page.keyboard.type(text),
  back: () => travel(-1),
  forward: () => travel(1),
  async prefer(colorScheme) {
    await page.emulateMedia({ colorScheme });
  },
  clickText: (selector, text, clickCount = 1) => page.locator(`${selector}:visible`).getByText(text, { exact: true }).first().click({ clickCount }),
  async clickFrame(label) {
    const { x, y } = await frameCalled(label);
    await page.mouse.click(x, y);
  },
  async hoverFrame(label) {
    const { x, y } = await frameCalled(label);
    await page.mouse.move(x, y);
    return page.getByRole("tooltip").innerText();
  },
  // From and to are shares of the chart's width.
  async drag(selector, from, to) {
    const { x, y, width, height } = await page.locator(`${selector} canvas`).first().boundingBox();
    await page.mouse.move(x + from * width, y + height / 2);
    await page.mouse.down();
    await page.mouse.move(x + to * width, y + height / 2, { steps: 3 });
    await page.mouse.up();
  },

  total: () => totalShown(page),
  functions: () => functionsShown(page),
  rows: (title) => rowsShown(page, title),
  frames: () => framesShown(page),
  // For each visible element, its words with one space between them.
  texts: async (selector) => (await page.locator(`${selector}:visible`).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim()),
  count: (selector) => page.locator(selector).count(),
  title: () => page.title(),
  view: () => page.evaluate(() => Object.fromEntries(new URLSearchParams(location.hash.slice(1)))),
  // Typing reaches the address a moment later.
  awaitView: async (key, value) => void (await page.waitForFunction(([k, v]) => new URLSearchParams(location.hash.slice(1)).get(k) === v, [key, value])),
  background: () => page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/g).map(Number)),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [step, ...rest] = JSON.parse(line);
  const answer = await steps[step](...rest).then(
    (value) => ({ value }),
    (error) => ({ error: error.stack }),
  );
  const faults = [...seen.problems.splice(0), ...seen.requests.splice(0)];
  console.log(JSON.stringify(faults.length ? { error: faults.join("\n") } : answer));
}
await close();
