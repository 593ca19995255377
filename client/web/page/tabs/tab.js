// What every tab has.

/**
 * @typedef {object} Tab
 * @property {string} key Its name in the URL.
 * @property {string} title
 * @property {string} hint
 * @property {HTMLElement} element
 * @property {HTMLElement} keyboard What takes the keys when the tab opens.
 * @property {boolean} [hasOverview]
 * @property {(scene: import("../scene.js").Scene) => void} render Called only while it is in sight.
 */

export {};
