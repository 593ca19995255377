// Prints what the page of a comparison shows: `node diff.mjs URL`.
import { framesShown, open, openTab } from "./session.mjs";

const { page, seen, close } = await open(process.argv[2]);
await page.getByRole("tab", { name: "Summary", exact: true }).waitFor();
const summary = await page.innerText("body");
await openTab(page, "Flame graph");
await page.waitForFunction(() => [...document.querySelectorAll(".flame canvas")].some(({ labels }) => labels?.length));
console.log(JSON.stringify({ summary, frames: await framesShown(page), ...seen }));
await close();
