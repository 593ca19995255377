// Columns of numbers: reading those that column.c writes, and sorting by one.

/**
 * @template {Uint8Array | Uint32Array | Float64Array} Numbers
 * @param {string} text
 * @param {Numbers} numbers Filled, and returned.
 */
export function readColumn(text, numbers) {
  const bytes = atob(text);
  let isRepeating = false;
  for (let at = 0, i = 0, last = 0; at < bytes.length; ) {
    let byte = bytes.charCodeAt(at++);
    let value = byte & 127;
    for (let scale = 128; byte & 128; scale *= 128) value += ((byte = bytes.charCodeAt(at++)) & 127) * scale;
    if (isRepeating) numbers.fill(last, i, (i += value + 1));
    else if (value) numbers[i++] = last += value & 1 ? -0.5 * (value + 1) : 0.5 * value;
    isRepeating = !isRepeating && !value;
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
