// A user's path, position and recommendations, as SVG.

import { inWords } from "./clock.js";
import { svg } from "./dom.js";
import { placeName } from "./format.js";
import { MARKER_PX, placeLabels, spread } from "./spacing.js";
import { ring } from "./view.js";

const LABEL_LETTERS = 32;
const ARROW_NEEDS_PX = 50;

const dot = (kind, { x, y }, r, ...children) => svg("circle", { class: kind, cx: x, cy: y, r }, ...children);
const line = (kind, from, to) => svg("line", { class: kind, x1: from.x, y1: from.y, x2: to.x, y2: to.y });
const tooltip = (text) => svg("title", {}, text);

/** From the bottom up. */
export function shapesOf({ path, earlier, origin, radiusKm, recommendations }, view) {
  const visit = (kind, r) => (checkin) =>
    dot(kind, view.pixelOf(checkin), r, tooltip(`${placeName(checkin)}, ${inWords(checkin.timestamp)}`));
  const user = origin ? [view.pixelOf(origin)] : [];
  return [
    ...(origin && radiusKm ? [radius(origin, radiusKm, view)] : []),
    ...earlier.map(visit("earlier", 3)),
    ...legs(path, view),
    ...path.map(visit("stop", 4)),
    ...user.map((pixel) => dot("halo", pixel, 15)),
    ...markers(recommendations, user, view),
    ...user.map((pixel) => dot("origin", pixel, 7, tooltip("Where the user is"))),
  ];
}

/** The copy of a pixel, in the repeating world, that is nearest to another. */
const beside = (other, { x, y }, view) => ({ x: x - Math.round((x - other.x) / view.worldPx) * view.worldPx, y });

function radius(origin, radiusKm, view) {
  const pixels = ring(origin, radiusKm).map((each) => beside(view.pixelOf(origin), view.pixelOf(each), view));
  return svg("polygon", { class: "radius", points: pixels.map(({ x, y }) => `${x},${y}`).join(" ") });
}

function legs(path, view) {
  const pixels = path.map((checkin) => view.pixelOf(checkin));
  return pixels.slice(1).map((from, age) => {
    const to = pixels[age];
    const shortWay = beside(from, to, view);
    // A leg that leaves by one side of the world comes back by the other.
    const rest = shortWay.x === to.x ? [] : arrow(beside(to, from, view), to);
    return svg("g", { opacity: 1 - (0.7 * age) / pixels.length }, ...arrow(from, shortWay), ...rest);
  });
}

function arrow(from, to) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  // Past the middle, so that the heads of a trip there and back do not meet.
  const transform = `translate(${from.x + 0.6 * dx} ${from.y + 0.6 * dy}) rotate(${(Math.atan2(dy, dx) * 180) / Math.PI})`;
  const head = Math.hypot(dx, dy) < ARROW_NEEDS_PX ? [] : [svg("path", { class: "arrow", d: "M-6 -4L0 0L-6 4", transform })];
  return [line("leg", from, to), ...head];
}

function markers(places, obstacles, view) {
  const spots = places.map((place) => view.pixelOf(place));
  const pixels = spread(spots, obstacles);
  const texts = places.map((place) => shortened(placeName(place)));
  const labels = placeLabels(pixels, texts, obstacles, view);
  return [
    ...spots.flatMap((spot, index) => [line("leader", spot, pixels[index]), dot("spot", spot, 2)]),
    ...labels.flatMap((label, index) => (label ? [svg("text", { class: "label", ...label }, texts[index])] : [])),
    ...places.map((place, index) => marker(place, index, pixels[index])),
  ];
}

function marker(place, index, { x, y }) {
  const kind = place.visited ? "marker" : "marker new";
  return svg(
    "g",
    { class: kind, transform: `translate(${x} ${y})`, "data-index": index, "data-poi-id": place.poi_id },
    tooltip(placeName(place)),
    svg("circle", { r: MARKER_PX }),
    svg("text", {}, index + 1),
  );
}

function shortened(text) {
  const letters = [...text];
  return letters.length > LABEL_LETTERS ? `${letters.slice(0, LABEL_LETTERS - 1).join("")}…` : text;
}
