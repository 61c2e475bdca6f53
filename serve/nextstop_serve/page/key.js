// The API key. It lives in this variable and nowhere else.

import { byId, say } from "./dom.js";

let key = null;
let asking = null;

export const currentKey = () => key;

/** Resolves once there is a key to try in place of a refused one. Requests that wait together share one prompt. */
export async function replaceKey(refused) {
  if (refused === key) await (asking ??= ask());
}

async function ask() {
  const [form, input, main] = [byId("key-form"), byId("key"), document.querySelector("main")];
  say(byId("key-error"), key === null ? null : "The server refused that key.");
  [form.hidden, main.hidden] = [false, true];
  input.focus();
  await new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve();
    };
  });
  // A header holds bytes, and the server compares those of the key's UTF-8.
  key = String.fromCharCode(...new TextEncoder().encode(input.value.trim()));
  input.value = "";
  [form.hidden, main.hidden] = [true, false];
  asking = null;
}
