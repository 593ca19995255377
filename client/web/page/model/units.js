// Figures as people read them.

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const SECONDS_IN = new Map([["seconds", 1], ["milliseconds", 1e-3], ["microseconds", 1e-6], ["nanoseconds", 1e-9]]);

/**
 * @param {number} amount
 * @param {number} step
 * @param {string[]} names From the smallest.
 */
function scaled(amount, step, names) {
  let at = 0;
  for (; Math.abs(amount) >= 999.5 && at + 1 < names.length; at++) amount /= step;
  return `${(Math.abs(amount) < 1000 ? SHORT : WHOLE).format(amount)} ${names[at]}`;
}

/** @param {number} count */
export const wordCount = (count) => WHOLE.format(count);

/** @param {number} seconds */
export const wordSeconds = (seconds) => (seconds ? scaled(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"]) : "0 s");

/**
 * A share short of the whole is never "100%", and one above nothing is never "0%".
 * @param {number} share
 */
export function wordPercent(share) {
  if (!(share > 0)) return "0%";
  if (share < 0.0005) return "<0.1%";
  return Math.abs(share - 1) < 1e-9 ? "100%" : `${(share < 1 ? Math.min(100 * share, 99.9) : 100 * share).toFixed(1)}%`;
}

/** @param {number} share */
export function wordChange(share) {
  if (!Number.isFinite(share)) return share > 0 ? "new" : "0%";
  return Math.abs(share) < 0.0005 ? "0%" : `${share < 0 ? "−" : "+"}${(100 * Math.abs(share)).toFixed(1)}%`;
}

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** What weights are measured in. */
export class Unit {
  /**
   * @param {string} name
   * @param {number} nsEach The CPU time that a weight of 1 stands for, or 0.
   */
  constructor(name, nsEach) {
    this.name = name;
    this.secondsEach = SECONDS_IN.get(name);
    this.isCount = !this.secondsEach && name !== "bytes";
    this.nsEach = this.isCount ? nsEach : 0;
  }

  /**
   * For a column: "4,990", "1.2 ms", "3 MiB".
   * @param {number} weight
   */
  short(weight) {
    if (this.secondsEach) return wordSeconds(weight * this.secondsEach);
    if (!this.isCount) return scaled(weight, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
    return wordCount(weight);
  }

  /**
   * For a sentence: "4,990 samples".
   * @param {number} weight
   */
  long(weight) {
    const figure = this.short(weight);
    const name = figure === "1" ? this.name.replace(/s$/, "") : this.name;
    return `${figure}${this.isCount ? ` ${name}` : ""}`;
  }

  /**
   * With the CPU time, where that is known: "4,990 samples · 5 s".
   * @param {number} weight
   */
  full(weight) {
    return this.long(weight) + (this.nsEach && weight ? ` · ${wordSeconds((weight * this.nsEach) / 1e9)}` : "");
  }
}
