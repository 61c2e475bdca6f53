// What the page has to say above the list: an error or a receipt, and buttons for what to do about it.

import { byId, html, say } from "./dom.js";

/** `choices` are pairs of a label and an action. With no argument, it clears all. */
export function notify({ error = null, receipt = null, choices = [] } = {}) {
  say(byId("error"), error);
  say(byId("receipt"), receipt);
  byId("choices").hidden = !choices.length;
  byId("choices").replaceChildren(...choices.map(([label, act]) => button(label, {}, act)));
}

/** What is under the pointer changes after a click, so the second half of a double click does nothing. */
export function button(label, attributes, act) {
  const element = html("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", (event) => event.detail < 2 && act(element));
  return element;
}
