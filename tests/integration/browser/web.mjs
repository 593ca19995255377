// Uses `pcctl web` as a person would, and prints what it saw as JSON: web.mjs SCENE URL [FILE...]
import { readFileSync } from "node:fs";
import { functionsShown, open, openTab, totalShown } from "./session.mjs";

const [scene, url, ...files] = process.argv.slice(2);
const { page, seen, close } = await open(url, { timezoneId: "UTC" });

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
  // `files` has the spike's two ends as Unix times, and may have a place for a screenshot.
  async history() {
    await page.getByLabel("How far back").selectOption("1m");
    await page.locator(".web-axis").waitFor();
    await Promise.all([page.waitForResponse(/history/), button("Update").click()]);
    const now = Date.now();
    const strip = page.getByRole("img", { name: "CPU use of web" });
    await page.waitForTimeout(300);
    await strip.scrollIntoViewIfNeeded();
    const box = await strip.boundingBox();
    const [from, until] = files.slice(0, 2).map((time) => box.x + box.width * (1 - (now - time * 1000) / 60_000));
    await page.mouse.move(from, box.y + 10);
    await page.mouse.down();
    await page.mouse.move(until, box.y + 10, { steps: 4 });
    await page.mouse.up();
    seen.history = await page.innerText("#history");
    seen.bars = await strip.locator(".web-used").getAttribute("d");
    if (files[2]) await page.screenshot({ path: files[2], fullPage: true });

    await shownAfter(() => button("Open").click());
    seen.functions = await functionsShown(page);
    await home();
    await button("Choose a time of web").click();
    seen.whole = await page.getByLabel("From", { exact: true }).inputValue();
    await button("Compare with the hour before").click();
    seen.refusal = await page.getByRole("alert").innerText();
    const local = (time) => new Date(time * 1000).toISOString().slice(0, 19).replace(/:00$/, "");
    await page.getByLabel("From", { exact: true }).fill(local(files[0]));
    await page.getByLabel("Until", { exact: true }).fill(local(files[1]));
    await shownAfter(() => button("Compare with the hour before").click());
    seen.comparison = await page.innerText("body");
    seen.address = page.url();
    if (files[2]) await page.screenshot({ path: files[2].replace(".png", "-compared.png") });
  },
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
