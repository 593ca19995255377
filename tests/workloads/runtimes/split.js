// Spends 75% of its time in hot and 25% in cold, under main, serve and handle.

function mix(value) {
  return (value * 31 + 7) % 1000003;
}

function hot(count) {
  let value = count;
  for (let i = 0; i < count; i++) value = mix(value); // hot line
  return value;
}

function cold(count) {
  let value = count;
  for (let i = 0; i < count; i++) value = mix(value); // cold line
  return value;
}

let owed = 0; // to hot. The same loop may be compiled to run at another speed in each.
// The last call of each. One that takes over twice as long has mostly waited for a CPU.
let hotTook = 1;
let coldTook = 1;

function handle(count) {
  const start = performance.now();
  if (owed > 0) {
    globalThis.sink = hot(count); // calls hot
    hotTook = Math.min(performance.now() - start, 2 * hotTook);
    owed -= hotTook;
  } else {
    globalThis.sink = cold(count); // calls cold
    coldTook = Math.min(performance.now() - start, 2 * coldTook);
    owed += 3 * coldTook;
  }
}

function serve() {
  for (let count = 0; ; ) {
    count = 60000 + ((count * 7) % 10007);
    handle(count);
  }
}

function main() {
  console.log("ready");
  serve();
}

main();
