// The fields that make up a query.

import * as api from "./api.js";
import { NOW } from "./clock.js";
import { byId, html } from "./dom.js";

const FIELDS = ["user", "at", "near", "category", "radius", "k", "new-only", "suggest"];
const [user, at, near, category, radius, k, newOnly, suggest] = FIELDS.map(byId);
const TYPING_MS = 250;
const takeSearchTurn = api.turns();

/** `onUser` gets an id once it is chosen, and `onFilters` how long to wait for more typing. */
export function listen({ onUser, onTime, onFilters }) {
  const choose = () => user.value.trim() && onUser(user.value.trim());
  user.addEventListener("input", suggestUsers);
  user.addEventListener("focus", () => user.select());
  user.addEventListener("change", choose);
  category.addEventListener("focus", offerCategories);
  user.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && choose());

  const changed = (waitMs) => {
    reflect();
    onFilters(waitMs);
  };
  for (const field of [at, near, category, radius]) field.addEventListener("input", () => changed(TYPING_MS));
  for (const field of [k, newOnly, suggest]) field.addEventListener("change", () => changed(0));
  at.addEventListener("input", onTime);
  byId("now").addEventListener("click", () => {
    at.value = NOW;
    onTime();
    changed(0);
  });
  byId("clear-near").addEventListener("click", () => {
    near.value = "";
    near.focus();
    changed(0);
  });
}

/** By the API's names. */
export function filters() {
  // Half a date reads as an empty field, which would pass for now.
  if (!at.validity.valid) throw new Error("Complete the time, or press Now.");
  if (radius.validity.badInput) throw new Error("The radius must be a number.");
  return {
    at: at.value,
    near: near.value.trim(),
    category: category.value.trim(),
    radius_km: radius.value,
    k: k.value,
    new_only: newOnly.checked,
    suggest: suggest.checked,
  };
}

export function fill(values) {
  for (const [id, value] of Object.entries(values)) byId(id).value = value;
  reflect();
}

export function offerUsers(ids) {
  byId("users").replaceChildren(...ids.map(option));
}

async function offerCategories() {
  byId("categories").replaceChildren(...(await api.categories().catch(() => [])).sort().map(option));
}

const option = (value) => html("option", { value });

async function suggestUsers() {
  const isNewest = takeSearchTurn();
  const ids = await api.findUsers(user.value.trim()).catch(() => []); // an id can still be typed in full
  if (isNewest()) offerUsers(ids);
}

function reflect() {
  byId("now").setAttribute("aria-pressed", at.value === NOW && at.validity.valid);
  byId("clear-near").hidden = !near.value;
}
