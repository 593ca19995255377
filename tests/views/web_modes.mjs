// Records the container "api" in two modes of `pcctl web`, and prints what it saw as JSON:
// web_modes.mjs URL FUNCTION
import { open, openTab } from "../integration/browser/session.mjs";

const [url, timed] = process.argv.slice(2);
const { page, seen, close } = await open(url);

const button = (name) => page.getByRole("button", { name, exact: true });
const mode = page.getByRole("combobox", { name: "Mode" });
const field = page.locator("#containers").getByLabel("Function");

async function record(name) {
  await mode.selectOption(name);
  await page.getByLabel("Duration").selectOption("0");
  await button("Record api").click();
  await page.locator('body[data-growing="true"]').waitFor();
  await page.waitForTimeout(1000);
  await button("Stop").click();
  await page.locator('body[data-growing="false"]').waitFor();
  await openTab(page, "Summary");
  const summary = await page.innerText(".summary");
  await button("‹ All profiles").click();
  return summary;
}

await button("Record api").waitFor();
seen.takingFunction = [];
for (const name of await mode.locator("option").allTextContents()) {
  await mode.selectOption(name);
  if (await field.isVisible()) seen.takingFunction.push(name);
}
await mode.selectOption("latency");
await field.fill(timed);
// The function stays in its hidden field, and pcctl would refuse it with another mode.
seen.summaries = { latency: await record("latency"), wall: await record("wall") };

await close();
console.log(JSON.stringify(seen));
