// Opens files in speedscope, and prints the rows of each one's Sandwich view as JSON.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { launch } from "../integration/browser/session.mjs";

const APP = new URL("../../node_modules/speedscope/dist/release/index.html", import.meta.url);

const browser = await launch();
const results = {};
for (const path of process.argv.slice(2)) {
  const page = await browser.newPage();
  page.setDefaultTimeout(240_000);
  await page.route(/^https?:/, (route) => route.abort());
  page.on("pageerror", (error) => {
    throw error;
  });
  await page.goto(APP.href);
  const file = { name: basename(path), mimeType: "application/octet-stream", buffer: readFileSync(path) };
  await page.locator("#file").setInputFiles(file);
  await page.getByText("Sandwich").click();
  await page.locator("tr", { hasText: "%" }).first().waitFor();
  results[basename(path)] = await page
    .locator("tr", { hasText: "%" })
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
  await page.close();
}
await browser.close();
console.log(JSON.stringify(results));
