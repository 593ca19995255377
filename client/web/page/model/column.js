// Columns of numbers: reading those that column.c writes, and sorting by one.

/**
 * @template {Uint8Array | Uint32Array | Float64Array} Numbers
 * @param {string} text
 * @param {Numbers} numbers Filled, and returned.
 */
export function readColumn(text, numbers) {
  const bytes = atob(text);
  let at = 0;
  const next = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes.charCodeAt(at++);
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  };
  for (let i = 0, last = 0; i < numbers.length; ) {
    const step = next();
    if (step === 0) {
      for (let repeats = next(); repeats >= 0; repeats--) numbers[i++] = last;
    } else {
      last += step & 1 ? -(step + 1) / 2 : step / 2;
      numbers[i++] = last;
    }
  }
  return numbers;
}

/**
 * Sorts a column's indexes by their keys. Those of key k are `order[starts[k]..starts[k + 1]]`.
 * @param {Uint32Array} keys
 * @param {number} nKeys
 */
export function groupByKey(keys, nKeys) {
  const starts = new Uint32Array(nKeys + 1);
  for (let i = 0; i < keys.length; i++) starts[keys[i] + 1]++;
  for (let key = 0; key < nKeys; key++) starts[key + 1] += starts[key];
  const next = starts.slice();
  const order = new Uint32Array(keys.length);
  for (let i = 0; i < keys.length; i++) order[next[keys[i]]++] = i;
  return { order, starts };
}
