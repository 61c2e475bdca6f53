// A user's path, position and recommendations, as Leaflet's layers.

import { inWords } from "./clock.js";
import { html } from "./dom.js";
import { placeName } from "./format.js";
import { MARKER_PX, labelSides, spread } from "./spacing.js";

const LABEL_LETTERS = 32;
const ARROW_NEEDS_PX = 50;

const line = (className, points, options) => L.polyline(points, { className, interactive: false, ...options });
const dot = (className, point, radius, text) =>
  text ? L.circleMarker(point, { className, radius }).bindTooltip(html("span", {}, text)) : L.circleMarker(point, { className, radius, interactive: false });
const icon = (element, side) => L.divIcon({ html: element, className: "", iconSize: [side, side] });

/** From the bottom up. */
export function layersOf({ path, earlier, origin, radiusKm, recommendations, similar }, map, pointOf, handlers) {
  const visit = (kind, radius) => (each) => dot(kind, pointOf(each), radius, `${placeName(each)}, ${inWords(each.timestamp)}`);
  const user = origin ? [pointOf(origin)] : [];
  return [
    ...(radiusKm ? user.map((point) => L.circle(point, { className: "radius", radius: 1000 * radiusKm, interactive: false })) : []),
    ...earlier.map(visit("earlier", 3)),
    ...legs(path.map(pointOf), map),
    ...path.map(visit("stop", 4)),
    ...similar.map((place) => dot("alike", pointOf(place), 6, placeName(place))),
    ...user.map((point) => dot("halo", point, 15)),
    ...markers(recommendations, recommendations.map(pointOf), user, map, handlers),
    ...user.map((point) => dot("origin", point, 7, "Where the user is")),
  ];
}

function legs(points, map) {
  return points.slice(1).flatMap((start, age) => {
    const opacity = 1 - (0.7 * age) / points.length;
    const [from, to] = [start, points[age]].map((point) => map.project(point));
    const [length, leg] = [from.distanceTo(to), line("leg", [start, points[age]], { opacity })];
    if (length < ARROW_NEEDS_PX) return [leg];
    // Past the middle, so that the heads of a trip there and back do not meet.
    const [along, tip] = [to.subtract(from).divideBy(length), from.add(to.subtract(from).multiplyBy(0.6))];
    const barb = (side) => tip.add([-6 * along.x - side * along.y, -6 * along.y + side * along.x]);
    return [leg, line("arrow", [barb(4), tip, barb(-4)].map((pixel) => map.unproject(pixel)), { opacity })];
  });
}

function markers(places, spots, obstacles, map, { onPoint, onMarker, onLeave }) {
  const pixelOf = (point) => map.latLngToContainerPoint(point);
  const pixels = spread(spots.map(pixelOf), obstacles.map(pixelOf), map.getSize());
  const texts = places.map((place) => shortened(placeName(place)));
  const sides = labelSides(pixels, texts, obstacles.map(pixelOf), map.getSize().x);
  return places.flatMap((place, index) => {
    const point = map.containerPointToLatLng(pixels[index]);
    const kind = { class: place.visited ? "marker" : "marker new", "data-poi-id": place.poi_id };
    const label = sides[index] ? [html("span", { class: `label ${sides[index]}` }, texts[index])] : [];
    const element = html("div", kind, html("b", {}, index + 1), ...label);
    const marker = L.marker(point, { icon: icon(element, 2 * MARKER_PX), title: placeName(place), keyboard: false });
    marker.on({ click: () => onMarker(index), mouseover: () => onPoint(index), mouseout: () => onLeave(index) });
    marker.on("dblclick", L.DomEvent.stop); // or two quick taps would zoom the map
    return [line("leader", [spots[index], point]), dot("spot", spots[index], 2), marker];
  });
}

function shortened(text) {
  const letters = [...text];
  return letters.length > LABEL_LETTERS ? `${letters.slice(0, LABEL_LETTERS - 1).join("")}…` : text;
}
