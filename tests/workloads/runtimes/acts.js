// Each act has stacks that are known: node acts.js ACT.
const { createHash } = require("node:crypto");
const vm = require("node:vm");
const { Worker, isMainThread } = require("node:worker_threads");

function spin(count = 200000) {
  let value = count;
  for (let i = 0; i < count; i++) value = (value * 31 + 7) % 1000003;
  globalThis.sink = value;
}

class Größe {
  数(a, b) {
    spin();
    return a - b;
  }
}

function even(made) {
  made(300000);
}

function odd(made) {
  made(300000);
}

const acts = {
  async shapes() {
    for (;;) {
      await null;
      [2, 1].sort((a, b) => new Größe().数(a, b)); // shapes line
    }
  },

  native() {
    const bytes = Buffer.alloc(1 << 22);
    for (;;) createHash("md5").update(bytes).digest();
  },

  regexp() {
    const text = "ab".repeat(5000);
    for (;;) globalThis.sink = /(a|b)*[cd]$/.test(text);
  },

  threads() {
    if (isMainThread) new Worker(__filename, { argv: ["threads"] });
    (isMainThread ? function inMain() { for (;;) spin(); } : function inWorker() { for (;;) spin(); })();
  },

  // Makes functions of one shape, has them optimized and deoptimized, and collects them. Each has
  // its number in its name and its file, and its loop on a line that follows from it.
  churn() {
    for (let number = 1000; ; number++) {
      const loop = "for (let i = 0, v = 1; i < n; i++) globalThis.sink = v = (v * 31 + 7) % 1000003;";
      const source = `(function made_${number}(n) {${"\n".repeat((number % 9) + 1)}${loop}\n})`;
      const made = vm.runInThisContext(source, { filename: `made_${number}.js` });
      for (const end = Date.now() + 150; Date.now() < end; ) {
        (number % 2 ? odd : even)(made);
        if (Date.now() % 16 === 0) (number % 2 ? odd : even)(() => made("9"));
      }
      globalThis.gc();
    }
  },
};

console.log("ready");
acts[process.argv[2]]();
