// The card that follows the pointer.
import { el, fill } from "./dom.js";

export const tooltip = el("div", { class: "tooltip", role: "tooltip", hidden: "" });

/**
 * @param {{clientX: number, clientY: number}} at
 * @param {string} title
 * @param {string} subtitle
 * @param {string[][]} rows Each a label and its figures.
 */
export function showTooltip({ clientX, clientY }, title, subtitle, rows) {
  const table = el("table", "", ...rows.map(([label, ...cells]) => el("tr", "", el("th", "", label), ...cells.map((cell) => el("td", "", cell)))));
  fill(tooltip, el("strong", "", title), subtitle && el("p", "muted", subtitle), table);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const x = Math.max(8, Math.min(clientX + 14, innerWidth - width - 8));
  const y = clientY + 18 + height < innerHeight ? clientY + 18 : Math.max(8, clientY - height - 12);
  tooltip.style.transform = `translate(${x}px, ${y}px)`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}
