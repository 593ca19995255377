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

function handle(count) {
  const start = performance.now();
  if (owed > 0) {
    globalThis.sink = hot(count); // calls hot
    owed -= performance.now() - start;
  } else {
    globalThis.sink = cold(count); // calls cold
    owed += 3 * (performance.now() - start);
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
