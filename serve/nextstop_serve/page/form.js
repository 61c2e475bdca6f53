// The fields that make up a query. Their ids are the API's names, and so are the keys of the URL's fragment.

import * as api from "./api.js";
import { NOW } from "./clock.js";
import { byId, html } from "./dom.js";

const fields = [...byId("query").querySelectorAll("input, select")];
const [user, at, near, more] = ["user", "at", "near", "more-filters"].map(byId);
const TYPING_MS = 250;
const takeSearchTurn = api.turns();
let categories = [];

const isTick = (field) => field.type === "checkbox";
const valueOf = (field) => (isTick(field) ? (field.checked ? "true" : "") : field.value.trim());
const usual = (field) => (field.id === "k" ? "10" : "");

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
  for (const field of fields.filter((each) => each !== user)) {
    field.addEventListener("input", () => changed(isTick(field) || field.id === "k" ? 0 : TYPING_MS));
    if (field.list) field.addEventListener("focus", () => loadCategories().then(() => offerCategories(field)));
    if (field.list) field.addEventListener("input", () => offerCategories(field));
  }
  at.addEventListener("input", onTime);
  byId("now").addEventListener("click", () => {
    at.value = NOW;
    onTime();
    changed(0);
  });
  byId("clear-near").addEventListener("click", () => {
    near.value = byId("near_km").value = "";
    near.focus();
    changed(0);
  });
  byId("more").addEventListener("click", () => showMore(more.hidden));
}

/** By the API's names. A mistake is an Error in plain words. */
export function filters() {
  // Half a date reads as an empty field, which would pass for now.
  if (!at.validity.valid) throw new Error("Complete the time, or press Now.");
  const values = Object.fromEntries(fields.filter((each) => each !== user).map((field) => [field.id, valueOf(field)]));
  const [latitude, longitude, ...rest] = values.near.split(",").map((each) => (each.trim() ? Number(each) : NaN));
  if (values.near && !(Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180 && !rest.length)) {
    throw new Error("Near must be a latitude and a longitude, such as 40.72,-74.00. A click on the map fills it in.");
  }
  if (values.near_km && !values.near) throw new Error("An expected distance needs a position. Click the map.");
  return {
    ...values,
    ...Object.fromEntries(["category", "exclude_category", "exclude", "among"].map((id) => [id, several(values[id])])),
    radius_km: kilometres(values.radius_km, "The radius"),
    near_km: kilometres(values.near_km, "The expected distance"),
  };
}

function kilometres(text, what) {
  const km = Number(text.replace(/,(?!\d{3})/, "."));
  if (text && !(km > 0 && km <= 20_000)) throw new Error(`${what} must be a number of km above 0, such as 2 or 0.5.`);
  return text && km;
}

export const several = (text) => (categories.includes(text) ? [text] : text.split(";").map((each) => each.trim()).filter(Boolean));

export function fill(values) {
  for (const [id, value] of Object.entries(values)) byId(id)[isTick(byId(id)) ? "checked" : "value"] = value;
  reflect();
}

/** Keep the view in the fragment, which a browser sends to no server. */
export function remember(userId) {
  const pairs = fields.map((field) => [field.id, field === user ? userId : valueOf(field), usual(field)]);
  const kept = pairs.filter(([id, value, otherwise]) => id === "at" || value !== otherwise);
  history.replaceState(null, "", `#${new URLSearchParams(kept.map(([id, value]) => [id, value]))}`);
}

/** Fill the fields from the fragment, and return its user, and whether it has a time. */
export function recall() {
  const view = new URLSearchParams(location.hash.slice(1));
  fill(Object.fromEntries(fields.map((field) => [field.id, view.get(field.id) ?? usual(field)])));
  showMore(fields.some((field) => more.contains(field) && valueOf(field) !== usual(field)));
  return [view.get("user")?.trim(), view.has("at")];
}

export function offerUsers(ids) {
  byId("users").replaceChildren(...ids.map(option));
}

/** The largest first. */
export async function loadCategories() {
  return (categories = await api.categories().catch(() => categories));
}

function offerCategories(field) {
  const [before] = field.value.match(/^.*; ?|^/s);
  byId("categories").replaceChildren(...categories.toSorted().map((name) => option(before + name)));
}

const option = (value) => html("option", { value });

async function suggestUsers() {
  const isNewest = takeSearchTurn();
  const ids = await api.findUsers(user.value.trim()).catch(() => []); // an id can still be typed in full
  if (isNewest()) offerUsers(ids);
}

function showMore(wanted) {
  more.hidden = !wanted;
  byId("more").setAttribute("aria-expanded", wanted);
  reflect();
}

function reflect() {
  const inUse = fields.filter((field) => more.contains(field) && valueOf(field) !== usual(field)).length;
  byId("more").textContent = inUse ? `More filters (${inUse})` : "More filters";
  byId("now").setAttribute("aria-pressed", at.value === NOW && at.validity.valid);
  byId("clear-near").hidden = !near.value;
}
