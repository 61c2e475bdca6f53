// The recommendations and the recent check-ins, as text.

import { inWords } from "./clock.js";
import { byId, html } from "./dom.js";
import { distance, percent, placeName } from "./format.js";
import { button } from "./notice.js";

const list = byId("recommendations");
const STEADY_MS = 700;
let steadying;

/** A list that changes by itself keeps its place. */
export function showRecommendations(places, handlers, { byItself }) {
  list.replaceChildren(...places.map((place, index) => row(place, index, handlers)));
  if (!byItself) list.scrollTop = 0;
}

/** After the list has moved under the pointer, take no write until the eye has caught up. */
export function steady() {
  const disable = (value) => list.querySelectorAll(".writes").forEach((each) => (each.disabled = value));
  disable(true);
  clearTimeout(steadying);
  steadying = setTimeout(disable, STEADY_MS, false);
}

/** Show places, or why there are none, under one row. With null, show none. */
export function showSimilar(index, places, problem) {
  list.querySelector(".similar")?.remove();
  list.querySelectorAll("[aria-expanded]").forEach((each, at) => each.setAttribute("aria-expanded", at === index));
  const items = places.map((place) => html("li", {}, placeName(place), html("span", {}, ` ${kindOf(place) ?? ""} · ${percent(place.similarity)} alike`)));
  list.children[index]?.append(html("ul", { class: "similar" }, ...(items.length ? items : [problem ?? "No public place is like it."])));
}

export function showPath(checkins) {
  const stops = checkins.map((checkin) =>
    html(
      "li",
      {},
      html("time", { datetime: checkin.timestamp }, inWords(checkin.timestamp)),
      html("span", { title: placeName(checkin) }, placeName(checkin)),
    ),
  );
  byId("path").replaceChildren(...stops);
  byId("history").hidden = !stops.length;
}

export function setBusy(busy) {
  list.setAttribute("aria-busy", busy);
}

export function highlight(index) {
  [...list.children].forEach((item, each) => item.classList.toggle("active", each === index));
}

export function focus(index) {
  steady(); // on a phone the page scrolls, and a second tap would land on a button
  highlight(index);
  list.children[index].querySelector(".name").focus({ preventScroll: true });
  list.children[index].scrollIntoView({ block: "nearest" });
}

function row(place, index, { onPoint, onLocate, onCheckIn, onSimilar, onFeedback }) {
  const name = html("button", { class: "name", type: "button", title: "Show on the map" }, placeName(place));
  const writing = (label, kind, act, spoken = label) =>
    button(label, { class: `writes ${kind}`, "aria-label": `${spoken} ${placeName(place)}`, "aria-describedby": "warning" }, act);
  const buttons = [
    ...(onFeedback ? [writing("Tap", "tap", (self) => onFeedback(place, "tapped", self))] : []),
    ...(onFeedback ? [writing("Dismiss", "dismiss", () => onFeedback(place, "dismissed"))] : []),
    button("Similar", { "aria-expanded": false, "aria-label": `Similar to ${placeName(place)}` }, (self) =>
      onSimilar(self.getAttribute("aria-expanded") === "true" ? null : index, place),
    ),
    writing("Check in", "check-in", () => onCheckIn(place), "Check in at"),
  ];
  const bar = html("div", { class: "bar" });
  bar.style.setProperty("--share", `${100 * place.score}%`);
  const item = html(
    "li",
    { "data-poi-id": place.poi_id },
    html("span", { class: place.visited ? "rank" : "rank new" }, index + 1),
    html(
      "div",
      {},
      name,
      html("p", { class: "facts" }, facts(place)),
      html("ul", { class: "reasons" }, ...place.reasons.map((reason) => html("li", {}, reason))),
    ),
    html(
      "div",
      { class: "action" },
      html("span", { class: "score", title: "The chance that it is their next check-in" }, percent(place.score)),
      bar,
    ),
    html("div", { class: "buttons" }, ...buttons),
  );
  name.addEventListener("click", () => onLocate(place));
  for (const type of ["pointerenter", "focusin"]) item.addEventListener(type, () => onPoint(index));
  for (const type of ["pointerleave", "focusout"]) item.addEventListener(type, () => onPoint(null));
  return item;
}

const kindOf = (place) => (place.name === null ? place.category && `Place ${place.poi_id}` : place.category);

function facts(place) {
  const taps = place.tap_chance !== undefined && `${percent(place.tap_chance)} would tap it`;
  const away = place.distance_km !== null && (place.distance_km ? distance(place.distance_km) : "right here");
  return [kindOf(place), away, !place.visited && "new", taps].filter(Boolean).join(" · ");
}
