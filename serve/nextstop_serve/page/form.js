// The fields that make up a query.

import * as api from "./api.js";
import { NOW } from "./clock.js";
import { byId, html } from "./dom.js";

const FIELDS = ["user", "at", "near", "category", "radius", "k", "new-only"];
const [user, at, near, category, radius, k, newOnly] = FIELDS.map(byId);
const TYPING_MS = 250;
const takeSearchTurn = api.turns();
const categories = new Set();

/** `onUser` gets an id once it is chosen, and `onFilters` how long to wait for more typing. */
export function listen({ onUser, onTime, onFilters }) {
  const choose = () => user.value.trim() && onUser(user.value.trim());
  user.addEventListener("input", suggestUsers);
  user.addEventListener("focus", () => user.select());
  user.addEventListener("change", choose);
  user.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && choose());

  const changed = (waitMs) => {
    reflect();
    onFilters(waitMs);
  };
  for (const field of [at, near, category, radius]) field.addEventListener("input", () => changed(TYPING_MS));
  for (const field of [k, newOnly]) field.addEventListener("change", () => changed(0));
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
  };
}

export function fill(values) {
  for (const [id, value] of Object.entries(values)) byId(id).value = value;
  reflect();
}

export function offerUsers(ids) {
  byId("users").replaceChildren(...ids.map(option));
}

/** The API lists no categories, so the page offers those that it has met. */
export function offerCategories(places) {
  for (const place of places) if (place.category) categories.add(place.category);
  if (categories.size === byId("categories").childElementCount) return;
  byId("categories").replaceChildren(...[...categories].sort().map(option));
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
