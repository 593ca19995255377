// Opens the browser interface in Chromium, and reads what it shows as a person would.
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

export function launch() {
  const find = "command -v chromium || command -v chromium-browser";
  return chromium.launch({
    executablePath: execFileSync("sh", ["-c", find], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });
}

// A flame graph is a canvas, so its labels are noted as they are drawn.
function noteLabels() {
  const { clearRect, fillText, roundRect } = CanvasRenderingContext2D.prototype;
  let box;
  Object.assign(CanvasRenderingContext2D.prototype, {
    clearRect(...place) {
      this.canvas.labels = [];
      clearRect.apply(this, place);
    },
    roundRect(x, y, width, ...rest) {
      box = { x, y, width: width + 1, colour: this.fillStyle };
      roundRect.call(this, x, y, width, ...rest);
    },
    fillText(label, ...place) {
      this.canvas.labels.push({ label, ...box });
      fillText.call(this, label, ...place);
    },
  });
}

// `seen` gathers what must not happen: console messages, and requests to anywhere else.
// The scripts run in the page before its own.
export async function open(url, options = {}, ...scripts) {
  const browser = await launch();
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, ...options });
  const seen = { problems: [], requests: [] };
  const isOwn = (request) =>
    url.startsWith("http")
      ? new URL(request.url()).origin === new URL(url).origin
      : request.isNavigationRequest() && request.url().startsWith("file:");
  page.on("console", (message) => seen.problems.push(message.text()));
  page.on("pageerror", (error) => seen.problems.push(error.stack));
  page.on("dialog", (dialog) => seen.problems.push(`dialog: ${dialog.message()}`));
  page.on("request", (request) => isOwn(request) || seen.requests.push(request.url()));
  for (const script of [noteLabels, ...scripts]) await page.addInitScript(script);
  await page.goto(url);
  return { page, seen, close: () => browser.close() };
}

export const openTab = (page, name) => page.getByRole("tab", { name, exact: true }).click();

// For a unit that is a count.
export async function totalShown(page) {
  return Number((await page.textContent(".filters .total strong")).replace(/\D/g, ""));
}

// Every row of the table with this title, scrolling through it: {name, level, self, total, cells}.
export function rowsShown(page, title) {
  return page.getByRole("treegrid", { name: title, exact: true }).evaluate((grid) => {
    const list = grid.querySelector(".rows");
    const rows = [];
    const amount = (row, cost) => Number(row.querySelector(`.${cost} .amount`)?.textContent.replaceAll(",", "") ?? 0);
    const scrollTo = (top) => {
      list.scrollTop = top;
      list.dispatchEvent(new Event("scroll"));
    };
    const start = list.scrollTop;
    for (let top = 0; top < list.scrollHeight; top += list.clientHeight) {
      scrollTo(top);
      for (const row of list.querySelectorAll(".row")) {
        rows[row.ariaRowIndex - 1] = {
          name: row.querySelector(".name").textContent,
          level: Number(row.ariaLevel),
          self: amount(row, "self"),
          total: amount(row, "total"),
          cells: [...row.children].map((cell) => cell.textContent),
        };
      }
    }
    scrollTo(start);
    return rows;
  });
}

// Opens the Bottom-up tab, and gives its functions: {name, self, total}.
export async function functionsShown(page) {
  await openTab(page, "Bottom-up");
  const rows = await rowsShown(page, "Function");
  return rows.filter(({ level }) => level === 1).map(({ name, self, total }) => ({ name, self, total }));
}

// The labelled frames of the flame graph in sight: {label, share, colour}, and a point {x, y} in each.
export function framesShown(page) {
  return page.locator(".flame canvas:visible").evaluate((canvas) => {
    const { left, top, width: whole } = canvas.getBoundingClientRect();
    return canvas.labels.map(({ label, x, y, width, colour }) => ({
      label,
      colour,
      share: width / whole,
      x: left + x + width / 2,
      y: top + y + 10,
    }));
  });
}
