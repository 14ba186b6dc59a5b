const byId = (id) => document.getElementById(id);
const readJson = (id) => JSON.parse(byId(id).textContent);

/** Strings among the children become text, never markup. */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** A search ignores case, width and spaces, as readings differ in those. */
const searchable = (text) => text.normalize("NFKC").toLowerCase().replace(/\s/g, "");

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Unlike scrollIntoView, this leaves the page itself where it is. */
function centreIn(scroller, child) {
  const [outer, inner] = [scroller, child].map((one) => one.getBoundingClientRect());
  scroller.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
}
