const [controls, banner, blank] = ["div", "div", "div"].map((tag) => document.createElement(tag));
document.body.append(controls, banner, blank);

/** @type {import("./api.js").PageApi} */
const pcdPage = {
  show: () => void (blank.hidden = true),
  clear: () => void (blank.hidden = false),
  controls,
  banner,
  blank,
};
Object.assign(window, { pcdPage });
