// Making elements. A string always becomes a text node, so nothing in the data is ever read as markup.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Show a message in an element, or hide the element if there is none. */
export function say(element, message) {
  element.hidden = !message;
  // A screen reader would announce the same message again.
  if (element.textContent !== (message ?? "")) element.textContent = message ?? "";
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
