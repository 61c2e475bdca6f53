// The map: which scene it shows, from where, and when it is drawn again.

import { byId } from "./dom.js";
import { listenForGestures } from "./gestures.js";
import { drawGrid, drawScale, drawTiles } from "./ground.js";
import { shapesOf } from "./scene.js";
import { View } from "./view.js";

const [surface, showTiles] = [byId("map"), byId("show-tiles")];
const view = new View();
let scene = { path: [], earlier: [], origin: null, radiusKm: null, recommendations: [] };
let movedByHand = false; // from then on, only a new user or the button fits the map again
let active = null;

const content = () => [...scene.path, ...scene.recommendations, ...(scene.origin ? [scene.origin] : [])];

export function listen({ onPoint, onMarker, onPosition }) {
  const indexOf = (element) => {
    const marker = element?.closest(".marker");
    return marker ? Number(marker.dataset.index) : null;
  };
  const zoom = (factor, pixel) => move(() => view.zoom(factor, pixel));
  listenForGestures(surface, {
    zoom,
    pan: (dx, dy) => move(() => view.pan(dx, dy)),
    tap: (pixel = view.middle, element) =>
      indexOf(element) === null ? onPosition(view.positionAt(pixel)) : onMarker(indexOf(element)),
  });
  surface.addEventListener("pointermove", (event) => onPoint(indexOf(event.target)));
  byId("zoom-in").addEventListener("click", () => zoom(2));
  byId("zoom-out").addEventListener("click", () => zoom(0.5));
  byId("fit").addEventListener("click", fit);
  showTiles.checked = false; // some browsers bring a tick back after a reload
  showTiles.addEventListener("change", draw);
  new ResizeObserver(() => (movedByHand ? draw() : fit())).observe(byId("map-frame"));
}

/** The view stays still while it can, so that what changed is easy to see. */
export function show(next, { refit }) {
  [scene, active] = [next, null];
  const allInSight = content().every((position) => view.inClearSight(position));
  if (refit || !(movedByHand || allInSight)) fit();
  else draw();
}

export function centreOn(position) {
  move(() => view.centreOn(position));
  surface.scrollIntoView({ block: "nearest" });
}

export function highlight(index) {
  active = index;
  surface.querySelectorAll(".marker").forEach((marker, each) => marker.classList.toggle("active", each === index));
}

function move(change) {
  movedByHand = true;
  change();
  draw();
}

function fit() {
  movedByHand = false;
  measure();
  view.fit(content());
  draw();
}

function measure() {
  [view.width, view.height] = [surface.clientWidth, surface.clientHeight];
}

function draw() {
  measure();
  drawGrid(view);
  drawScale(view);
  drawTiles(view, showTiles.checked);
  byId("scene").replaceChildren(...shapesOf(scene, view));
  highlight(active);
}
