// Makes elements. What comes from the input is only ever set as text.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} tag @param {(string | Node)[]} children */
export function make(tag, className = "", ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @param {string} text @param {() => void} onClick */
export function button(text, onClick, className = "") {
  const element = make("button", className, text);
  element.addEventListener("click", onClick);
  return element;
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
export function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.textContent = text;
  return element;
}

/** @param {Verdict | null} verdict */
export const badge = (verdict) => (verdict ? [make("span", `verdict ${verdict}`, verdict)] : []);

/** Fills the line at the foot of the page. @param {(string | Node)[]} parts */
export const say = (...parts) => byId("status").replaceChildren(...parts);

/** A whole number in an address. @param {URLSearchParams} place @param {string} key */
export function numberIn(place, key) {
  const text = place.get(key) ?? "";
  return /^\d+$/.test(text) ? Number(text) : undefined;
}
