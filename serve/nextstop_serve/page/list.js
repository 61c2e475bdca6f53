// The recommendations and the recent check-ins, as text.

import { inWords } from "./clock.js";
import { byId, html } from "./dom.js";
import { distance, percent, placeName } from "./format.js";

const list = byId("recommendations");

export function showRecommendations(places, handlers) {
  list.replaceChildren(...places.map((place, index) => row(place, index, handlers)));
  list.scrollTop = 0;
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
  list.children[index].querySelector(".name").focus({ preventScroll: true });
  list.children[index].scrollIntoView({ block: "nearest" });
}

function row(place, index, { onPoint, onLocate, onCheckIn }) {
  const name = html("button", { class: "name", type: "button", title: "Show on the map" }, placeName(place));
  const label = `Check in at ${placeName(place)}`;
  const checkIn = html("button", { class: "check-in", type: "button", "aria-label": label, "aria-describedby": "warning" }, "Check in");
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
      checkIn,
    ),
  );
  name.addEventListener("click", () => onLocate(place));
  // The list changes under the pointer, so the second half of a double click would record another place.
  checkIn.addEventListener("click", (event) => event.detail < 2 && onCheckIn(place));
  for (const type of ["pointerenter", "focusin"]) item.addEventListener(type, () => onPoint(index));
  for (const type of ["pointerleave", "focusout"]) item.addEventListener(type, () => onPoint(null));
  return item;
}

function facts(place) {
  const kind = place.name === null ? place.category && `Place ${place.poi_id}` : place.category;
  const away = place.distance_km !== null && (place.distance_km ? distance(place.distance_km) : "right here");
  return [kind, away, !place.visited && "new"].filter(Boolean).join(" · ");
}
