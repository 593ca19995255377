// A scrolling list that has elements only for the rows in sight.
import { el } from "./dom.js";

export class Rows {
  #window = el("div", "window");
  #sheet = el("div", "", this.#window);
  element = el("div", "rows", this.#sheet);
  #count = 0;
  #height;
  #make;

  /**
   * @param {number} height Of a row.
   * @param {(first: number, end: number) => HTMLElement[]} make
   */
  constructor(height, make) {
    this.#height = height;
    this.#make = make;
    this.element.style.setProperty("--row", `${height}px`);
    this.element.addEventListener("scroll", () => this.draw());
  }

  get nInSight() {
    return Math.floor(this.element.clientHeight / this.#height);
  }

  draw(count = this.#count) {
    this.#count = count;
    this.#sheet.style.height = `${count * this.#height}px`;
    const first = Math.max(0, Math.min(Math.floor(this.element.scrollTop / this.#height), count));
    this.#window.style.transform = `translateY(${first * this.#height}px)`;
    this.#window.replaceChildren(...this.#make(first, Math.min(count, first + this.nInSight + 2)));
  }

  /**
   * The row that an event happened on. Its element may have been replaced since.
   * @param {MouseEvent} event
   */
  indexAt({ clientY }) {
    return Math.floor((clientY - this.#sheet.getBoundingClientRect().top) / this.#height);
  }

  /**
   * Scrolls until a row is in sight, and some around it.
   * @param {number} index
   */
  reveal(index, margin = 0) {
    const { scrollTop, clientHeight } = this.element;
    const lowest = (index + 1 + margin) * this.#height - clientHeight;
    this.element.scrollTop = Math.min((index - margin) * this.#height, Math.max(scrollTop, lowest));
    this.draw();
  }
}
