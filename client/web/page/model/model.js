// A profile, or two that are compared, decoded from the data.
import { groupByKey, readColumn } from "./column.js";
import { Functions } from "./functions.js";

/**
 * @import { Data, ProfileData, SeriesData } from "./data.js"
 * @import { Fn } from "./functions.js"
 *
 * @typedef {object} Thread
 * @property {string} container These three are what the filters know it by.
 * @property {string} pid
 * @property {string} tid
 * @property {string} name
 * @property {string} processName
 * @property {Fn[]} groups What its stacks stand under.
 */

const KERNEL = 1;
const UNNAMED = 2;
// Shared objects, a runtime's own program, and the packages of Python and Node.js.
const LIBRARY = new RegExp([
  /\.so(\.[\d.]+)?$|^\[(vdso|reason)\]$/,
  /\/(python[\d.]*|node|nodejs|java)$/,
  /\/lib\/python[\d.]*\/|\/site-packages\/|^<frozen |\/node_modules\/|^node:/,
].map((part) => part.source).join("|"));

/**
 * @template {string} Column
 * @param {import("./data.js").Table<NoInfer<Column>>} table
 * @param {Column} name
 */
const integers = (table, name) => readColumn(table[name], new Uint32Array(table.length));

/** A difference counts from this many standard deviations of sampling. */
const NOISE = 3;

/**
 * Whether sampling alone could make two weights so different.
 * @param {Samples[]} sides
 * @param {number} weight
 * @param {number} baseWeight
 */
export function isNoise([samples, base], weight, baseWeight) {
  return (weight - baseWeight) ** 2 <= NOISE ** 2 * (weight * samples.grain + baseWeight * base.grain);
}

export class Samples {
  /** @type {ReturnType<typeof groupByKey> | undefined} */
  #byThread;

  /**
   * @param {SeriesData} data
   * @param {Side} side
   */
  constructor(data, side) {
    this.side = side;
    this.facts = data;
    this.length = data.length;
    this.timeUs = readColumn(data.time_us, new Float64Array(data.length));
    this.weight = readColumn(data.period, new Float64Array(data.length));
    this.stack = integers(data, "stack");
    this.thread = integers(data, "thread");
    this.cut = readColumn(data.cut, new Uint8Array(data.length));
    /** Where samples are spans of a thread's time: each one's State, as on the wire, and its length. */
    this.state = data.has_states ? readColumn(data.state, new Uint8Array(data.length)) : undefined;
    this.spanUs = data.has_states ? readColumn(data.span_us, new Float64Array(data.length)) : undefined;
    this.total = 0;
    this.endUs = side.facts.duration_s * 1e6;
    for (let i = 0; i < this.length; i++) {
      this.weight[i] = (this.weight[i] / data.events_per_weight) * side.scale;
      this.total += this.weight[i];
      if (this.timeUs[i] > this.endUs) this.endUs = this.timeUs[i];
    }
    /** A side of a comparison is scaled as a whole, so a part of its time would mean nothing. */
    this.hasTimes = side.facts.is_recorded && this.endUs > 0 && side.data.label === null;
    /** The weight of one sample as it was taken, or 0 if that is unknown. */
    this.grain = side.facts.is_recorded ? this.total / (this.length || 1) : data.unit === "samples" ? side.scale : 0;
  }

  /**
   * How much of a sample lies in a range of times.
   * @param {number} i
   * @param {number} fromUs
   * @param {number} toUs
   */
  shareWithin(i, fromUs, toUs) {
    const start = this.timeUs[i];
    const span = this.spanUs?.[i];
    return span ? Math.max(0, Math.min(start + span, toUs) - Math.max(start, fromUs)) / span : Number(start >= fromUs && start < toUs);
  }

  get byThread() {
    return (this.#byThread ??= groupByKey(this.thread, this.side.threads.length));
  }
}

/** One profile. */
export class Side {
  /** @type {Thread[]} */
  threads = [];

  /**
   * @param {ProfileData} data
   * @param {Uint32Array} indexes Of its functions, among those of the model.
   */
  constructor(data, indexes) {
    this.data = data;
    this.facts = data.facts;
    this.scale = data.scale;
    /** A location's frames, innermost first, run from its start up to the next one's. */
    this.frameStart = new Uint32Array(data.locations.length + 1);
    this.frameStart.set(integers(data.locations, "end"), 1);
    this.frameFn = integers(data.frames, "fn").map((index) => indexes[index]);
    this.frameFile = integers(data.frames, "file");
    this.frameLine = integers(data.frames, "line");
    /** Stack 0 is the empty one, and each other follows its parent. */
    this.stackParent = integers(data.stacks, "distance");
    for (let i = 0; i < data.stacks.length; i++) this.stackParent[i] = i - this.stackParent[i];
    this.stackLocation = integers(data.stacks, "location");
  }

  /**
   * The index of a stack's innermost function, or 0.
   * @param {number} stack
   */
  leafOf(stack) {
    return stack ? this.frameFn[this.frameStart[this.stackLocation[stack]]] : 0;
  }
}

export class Model {
  functions = new Functions();
  /** @type {Map<number, Fn>} */
  #byRow = new Map();

  /** @param {Data} data */
  constructor(data) {
    this.comparison = data.comparison;
    const profiles = data.base ? [data.profile, data.base] : [data.profile];
    /** The profile, then its base if it has one. */
    this.sides = profiles.map((profile) => new Side(profile, this.#addFunctions(profile)));
    this.facts = data.profile.facts;
    this.warnings = data.comparison?.warnings ?? this.facts.warnings;
    for (const side of this.sides) this.#addThreads(side);
    if (data.base) for (const kind of /** @type {const} */ (["container", "process"])) this.#joinRenamed(kind);
    for (const row of data.comparison?.significant ?? []) {
      const fn = this.#byRow.get(row);
      if (fn) fn.isSignificant = true;
    }
  }

  /** @param {ProfileData} profile */
  #addFunctions({ functions: table, strings }) {
    const [names, modules, files, kinds, rows] = /** @type {const} */ ([
      "name", "module", "file", "kind", "row",
    ]).map((column) => integers(table, column));
    return kinds.map((kind, i) => {
      const module = strings[modules[i]];
      const place = kind & KERNEL ? "kernel" : LIBRARY.test(module) ? "library" : "program";
      const fn =
        this.#byRow.get(rows[i]) ??
        this.functions.add(place, strings[names[i]], module, strings[files[i]], !(kind & UNNAMED));
      if (rows[i]) this.#byRow.set(rows[i], fn);
      return fn.index;
    });
  }

  /** @param {Side} side */
  #addThreads(side) {
    /** @param {(target: import("./data.js").Target) => unknown} key */
    const varies = (key) => this.sides.some(({ facts }) => new Set(facts.targets.map(key)).size > 1);
    const byHost = varies((target) => target.host);
    const byContainer = byHost || varies((target) => target.container);
    const { strings, processes, threads } = side.data;
    const [tids, names] = [integers(threads, "tid"), integers(threads, "name")];
    side.threads = Array.from(integers(threads, "process"), (process, i) => {
      const [host, container, processName] = processes[process].slice(0, 3).map((at) => strings[at]);
      const [pid, containerPid] = processes[process].slice(3);
      const label = (byHost ? `${host}/` : "") + (container || "[host]");
      const groups = processName ? [this.functions.group("process", processName)] : [];
      if (byContainer) groups.unshift(this.functions.group("container", label));
      const name = strings[names[i]] || processName;
      // Two runs share their names, but not their numbers.
      const isNumbered = !this.comparison;
      return {
        container: label,
        pid: String((isNumbered && (pid || containerPid)) || processName),
        tid: String((isNumbered && tids[i]) || name),
        name,
        processName,
        groups,
      };
    });
  }

  /**
   * Groups that only the base has are taken to have become those that only the new side has.
   * Otherwise nothing beneath a renamed program or replica would be compared.
   * @param {"container" | "process"} kind
   */
  #joinRenamed(kind) {
    const found = this.sides.map(({ threads }) => new Set(threads.flatMap(({ groups }) => groups).filter((fn) => fn.kind === kind)));
    const [come, gone] = found.map((own, i) => [...own].filter((fn) => !found[1 - i].has(fn)));
    if (!come.length || !gone.length) return;
    const names = [gone, come].map((fns) => fns[0].name + (fns.length > 1 ? ` and ${fns.length - 1} more` : ""));
    const joined = this.functions.group(kind, names.join(" → "));
    const renamed = new Set([...come, ...gone]);
    for (const thread of this.sides.flatMap(({ threads }) => threads)) {
      thread.groups = thread.groups.map((fn) => (renamed.has(fn) ? joined : fn));
    }
  }

  /**
   * Each side's samples of an event, or else of its first.
   * @param {string} event
   */
  samplesOf(event) {
    return this.sides.map((side) => {
      const { series } = side.data;
      return new Samples(series.find((one) => one.event === event) ?? series[0], side);
    });
  }
}
