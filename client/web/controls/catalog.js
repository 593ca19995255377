// The server's list of profiles, kept up to date while any is being recorded.
import { call, isRunning } from "./calls.js";
import { attempt } from "./elements.js";

const POLL_MS = 400;

class CatalogCopy extends EventTarget {
  /** @type {import("./calls.js").Catalog} */
  now = { profiles: [], folder: "", formats: [], max_upload_bytes: 0 };
  #timer = 0;
  #asked = 0;
  #answered = 0;

  async refresh() {
    const turn = ++this.#asked;
    const answer = await call("GET", "profiles");
    if (turn < this.#answered) return;
    this.#answered = turn;
    this.now = answer;
    clearTimeout(this.#timer);
    if (this.now.profiles.some(isRunning)) this.#timer = setTimeout(() => attempt(() => this.refresh()), POLL_MS);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string | number | undefined} id */
  find(id) {
    return this.now.profiles.find((entry) => entry.id === Number(id));
  }

  /** @param {"stop" | "close"} action @param {number} id */
  async tell(action, id) {
    await call("POST", action, { id });
    await this.refresh();
  }
}

export const catalog = new CatalogCopy();
