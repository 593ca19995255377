// Names short enough to read. Search and filters always go by the whole name.

/** Up to this length a name is left alone, so that most overloads can be told apart. */
const SHORT_ENOUGH = 60;
/** Brackets, and the words in which they are no brackets. */
const PIECES = /(\boperator ?(?:\(\)|<=>|->\*?|<<?=?|>>?=?) ?|->|[<>()])/;
/** The package's path, the package, and the receiver. */
const GO_PREFIXES = [/^[^[(]*\//, /^\w+\./, /^\(.*?\)\./];

/**
 * A name of C++ or Rust without its arguments, template arguments and return type.
 * @param {string} name
 */
function bare(name) {
  if (!name.includes("::")) return name;
  let kept = "";
  let depth = 0;
  for (const piece of name.split(PIECES)) {
    // One that follows no name is a name itself: "(anonymous namespace)", "<T as Trait>".
    if ((piece === "<" || piece === "(") && (depth || !/(^|::|[^<] )$/.test(kept.slice(-2)))) depth++;
    else if (depth) depth -= Number(piece === ">" || piece === ")");
    else kept += piece;
  }
  if (depth) return name;
  kept = kept.replace(/ const\b| \[clone [^\]]*\]|\[abi:\w+\]|__cxx11::/g, "").trim();
  const end = kept.search(/\boperator\b|[<({]|$/);
  return kept.slice(kept.lastIndexOf(" ", end) + 1);
}

/** @param {string} name */
export const shortName = (name) => (name.length > SHORT_ENOUGH ? bare(name) : name);

/**
 * A name that fits. One that does not loses its scopes, or its package, before its own end.
 * @param {{name: string, file: string}} fn
 * @param {number} room In characters.
 */
export function fittedName({ name, file }, room) {
  let short = name.length > room ? bare(name) : name;
  while (short.length > room && short.includes("::")) short = short.slice(short.indexOf("::") + 2);
  for (const prefix of /\.go$|_(amd|arm)64\.s$/.test(file) ? GO_PREFIXES : []) if (short.length > room) short = short.replace(prefix, "");
  return short.length <= room ? short : `${short.slice(0, room - 1)}…`;
}
