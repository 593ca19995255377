// Has the TypeScript compiler check a part of itself, for so many seconds: node compile.js SECONDS.
const fs = require("node:fs");

const library = "/usr/share/nodejs/typescript/lib";
const ts = require(`${library}/typescript.js`);

const source = fs.readFileSync(`${library}/tsc.js`, "utf8");
fs.writeFileSync("/tmp/part.js", source.slice(0, source.indexOf("\nvar ts;", 1200000)));
const options = { allowJs: true, checkJs: true, noEmit: true, lib: ["lib.es5.d.ts"], types: [] };
console.log("ready");
for (const end = Date.now() + 1000 * process.argv[2]; Date.now() < end; ) {
  ts.getPreEmitDiagnostics(ts.createProgram(["/tmp/part.js"], options));
}
