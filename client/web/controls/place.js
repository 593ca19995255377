// What is being shown, as the URL's query has it. The part after "#" is the page's own.

/** @typedef {{profile?: string, base?: string, new?: string, work?: string}} Place */

const address = new URL(location.href);
address.searchParams.delete("token");
address.searchParams.delete("ticket");
history.replaceState(null, "", address);

/** @returns {Place} */
export function here() {
  return Object.fromEntries(new URLSearchParams(location.search));
}

/** @param {Place} place */
export function linkTo(place) {
  const query = `${new URLSearchParams(place)}`;
  return location.pathname + (query && `?${query}`);
}

export const moves = new EventTarget();
let shownQuery = location.search;

/**
 * Changes the URL alone, and leaves no step in the history.
 * @param {Place} place
 */
export function replace(place) {
  history.replaceState(null, "", linkTo(place) + location.hash);
  shownQuery = location.search;
}

function announce() {
  shownQuery = location.search;
  moves.dispatchEvent(new Event("move"));
}

/** @param {Place} place */
export function go(place) {
  history.pushState(null, "", linkTo(place) + location.hash);
  announce();
}

addEventListener("popstate", () => shownQuery === location.search || announce());
