// The things that can stand in a stack, each once.

/**
 * @typedef {"program" | "library" | "kernel" | "root" | "container" | "process" | "cut"} Kind
 *
 * @typedef {object} Fn
 * @property {number} index
 * @property {number} id Made from its name, so that it outlasts a reload and suits a URL.
 * @property {string} name
 * @property {string} module
 * @property {string} file
 * @property {Kind} kind
 * @property {boolean} isCode
 * @property {boolean} isNamed
 * @property {boolean} isSignificant Whether a comparison found that its own cost has changed.
 */

/**
 * FNV-1a.
 * @param {string} text
 */
function hashText(text, hash = 0x811c9dc5) {
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

export class Functions {
  /** @type {Fn[]} */
  list = [];
  /** @type {Map<number, Fn>} */
  byId = new Map();
  /** @type {Map<string, Fn>} */
  #groups = new Map();
  root = this.group("root", "all");
  cut = this.group("cut", "[truncated]");

  /**
   * @param {Kind} kind
   * @param {string} name
   */
  add(kind, name, module = "", file = "", isNamed = true) {
    const isCode = kind === "program" || kind === "library" || kind === "kernel";
    let id = hashText(name, hashText(isCode ? module : kind)) >>> 2;
    while (!id || this.byId.has(id)) id++;
    /** @type {Fn} */
    const fn = { index: this.list.length, id, name, module, file, kind, isCode, isNamed, isSignificant: false };
    this.list.push(fn);
    this.byId.set(id, fn);
    return fn;
  }

  /**
   * Something that stacks are grouped under.
   * @param {Kind} kind
   * @param {string} name
   */
  group(kind, name) {
    const key = `${kind} ${name}`;
    const fn = this.#groups.get(key) ?? this.add(kind, name);
    this.#groups.set(key, fn);
    return fn;
  }

  /**
   * Marks, by index, those that a regular expression matches. A broken one is taken as plain text.
   * @param {string} pattern
   */
  matching(pattern, flags = "") {
    let expression;
    try {
      expression = new RegExp(pattern, flags);
    } catch {
      expression = new RegExp(escapePattern(pattern), flags);
    }
    const isMarked = pattern.includes(String.raw`\[k`); // As pcctl writes a function of the kernel.
    const marks = new Uint8Array(this.list.length);
    for (const fn of this.list) marks[fn.index] = Number(fn.isCode && (expression.test(fn.name) || (isMarked && fn.kind === "kernel" && expression.test(`${fn.name}_[k]`))));
    return marks;
  }
}

/** @param {string} text */
export function escapePattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
