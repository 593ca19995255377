// What the page offers to a script that comes after it, as `window.pcdPage`.

/**
 * @typedef {object} PageApi
 * @property {(data: unknown, options?: {keepView?: boolean}) => void} show Shows what
 *   page_write_data or page_write_comparison_data wrote. With `keepView`, which is the default, the
 *   tab, zoom, filters, open rows and scroll position stay; without it, only the tab does.
 * @property {(message?: string) => void} clear Shows no profile, but `blank` and the message.
 * @property {HTMLElement} controls An empty place in the top bar, for buttons.
 * @property {HTMLElement} banner An empty place of full width below the top bar.
 * @property {HTMLElement} blank An empty place that fills the page while it has no profile.
 */

export {};
