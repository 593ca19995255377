// Uses `pcctl web` as a person would, and prints what it saw as JSON: web.mjs SCENE URL [FILE...]
import { readFileSync } from "node:fs";
import { functionsShown, open, openTab, totalShown } from "./session.mjs";

const [scene, url, ...files] = process.argv.slice(2);
const { page, seen, close } = await open(url);

const button = (name) => page.getByRole("button", { name, exact: true });
const home = () => page.getByRole("button", { name: "All profiles" }).click();
const timesShown = () => page.evaluate(() => Number(document.body.dataset.shown ?? 0));

async function shownAfter(action) {
  const before = await timesShown();
  await action();
  await page.waitForFunction((count) => Number(document.body.dataset.shown) > count, before);
}

async function download(format) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.getByLabel("Download").selectOption(format)]);
  return { name: file.suggestedFilename(), text: readFileSync(await file.path(), "utf8") };
}

async function drop(name, bytes) {
  const dataTransfer = await page.evaluateHandle(
    ([label, numbers]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(numbers)], label));
      return transfer;
    },
    [name, [...bytes]],
  );
  await page.dispatchEvent("body", "drop", { dataTransfer });
}

const scenes = {
  async record() {
    await button("Record api").waitFor();
    await page.locator("#containers strong", { hasText: "onerror" }).waitFor();
    await page.locator("#containers").getByRole("alert").waitFor();
    seen.containers = await page.textContent("#containers");
    seen.images = await page.locator("#containers img").count();
    seen.address = page.url();

    await page.getByLabel("Duration").selectOption("0");
    await page.getByLabel("Note").fill("from the browser");
    await page.getByLabel("Keep machine code").uncheck();
    await shownAfter(() => button("Record api").click());
    seen.liveTotals = [await totalShown(page)];
    while (seen.liveTotals.at(-1) < seen.liveTotals[0] + 300) {
      await shownAfter(() => {});
      seen.liveTotals.push(await totalShown(page));
    }
    await openTab(page, "Summary");
    seen.liveText = await page.innerText("body");

    await button("Stop").click();
    await page.locator('body[data-growing="false"]').waitFor();
    seen.total = await totalShown(page);
    seen.functions = await functionsShown(page);
    seen.download = await download("folded");
    await page.reload();
    await page.locator("body[data-shown]").waitFor();
    seen.totalAfterReload = await totalShown(page);
  },

  // The server has the base open already.
  async files() {
    const [changed, base] = files;
    await page.locator("body[data-shown]").waitFor();
    seen.totals = [await totalShown(page)];
    await home();
    await shownAfter(() => page.setInputFiles("input[type=file]", changed));
    seen.totals.push(await totalShown(page));
    await shownAfter(() => drop("<img src=x onerror=alert(1)>", readFileSync(base)));
    seen.totals.push(await totalShown(page));
    await page.goBack();
    await page.locator('body[data-shown="4"]').waitFor();
    seen.totals.push(await totalShown(page));

    await home();
    seen.profiles = await page.locator("#profiles a").allTextContents();
    await button("Close <img src=x onerror=alert(1)>").click();
    await page.locator("#profiles a", { hasText: "onerror" }).waitFor({ state: "detached" });
    await page.getByLabel("base.folded as base").check();
    await page.getByLabel("new.folded as new").check();
    await page.getByLabel("Work done").fill("10,10");
    await shownAfter(() => button("Compare").click());
    await openTab(page, "Summary");
    seen.comparison = await page.innerText("body");
    seen.download = (await download("html")).name;

    // The browser itself logs each refused request, so this comes last.
    seen.problemsBefore = [...seen.problems];
    await drop("notes.bin", [0, 1, 2, 3]);
    seen.refusal = await page.getByRole("alert").filter({ hasText: "notes.bin" }).innerText();
  },
};

await scenes[scene]();
await close();
console.log(JSON.stringify(seen));
