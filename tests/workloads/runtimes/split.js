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

function handle(count) {
  globalThis.sink = hot(3 * count); // calls hot
  globalThis.sink = cold(count); // calls cold
}

function serve() {
  for (let count = 0; ; ) {
    count = 20000 + ((count * 7) % 10007);
    handle(count);
  }
}

function main() {
  console.log("ready");
  serve();
}

main();
