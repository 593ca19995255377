// Adds up its own pauses under 60 frames, as tests/bench/programs/load.c does.
const fs = require("node:fs");

const [SHORTEST_MS, LONGEST_MS] = [0.001, 0.2];
const file = fs.openSync(process.argv[2], "r+");

function countPauses() {
  const now = performance.now.bind(performance);
  for (let unpaused = 0, clock = 0; ; ) {
    for (let i = 0, last = now(); i < 20000; i++) {
      const gap = now() - last;
      last += gap;
      unpaused += gap < SHORTEST_MS ? gap : 0;
      clock += gap <= LONGEST_MS ? gap : 0;
    }
    const progress = [unpaused, clock].map((ms) => BigInt(Math.round(ms * 1e6)));
    fs.writeSync(file, BigUint64Array.from(progress), 0, 16, 0);
  }
}

function descend(depth) {
  if (depth) descend(depth - 1);
  else countPauses();
}

console.log("ready");
descend(60);
