// The map, on Leaflet: which scene it shows, and from where.

import { byId, say } from "./dom.js";
import { layersOf } from "./scene.js";

const CLOSEST_FIT = 17;
const PADDING = { paddingTopLeft: [30, 56], paddingBottomRight: [64, 40] };
const STILL = { zoomAnimation: false, fadeAnimation: false }; // markers are spaced anew for each zoom
const map = L.map("map", { ...STILL, zoomControl: false, attributionControl: false, zoomSnap: 0.25, minZoom: 1, maxZoom: 19 });
const tiles = L.tileLayer("https://tile.openstreetmap.org/{z}/{x}/{y}.png", { maxZoom: 19, opacity: 0.75 });
const shapes = L.layerGroup();
let scene = { path: [], earlier: [], origin: null, radiusKm: null, recommendations: [], similar: [] };
let [handlers, active] = [null, null];
let movedByHand = false; // from then on, only a new user or the button fits the map again

/** Leaflet's world does not repeat, so all is drawn on the side of the date line where the user is. */
function pointOf({ latitude, longitude }) {
  const middle = (scene.origin ?? scene.recommendations[0])?.longitude ?? 0;
  return L.latLng(latitude, longitude - 360 * Math.round((longitude - middle) / 360));
}

const content = () => [...scene.path, ...scene.recommendations, ...scene.similar, scene.origin].filter(Boolean).map(pointOf);

export function listen({ onPoint, onMarker, onPosition }) {
  handlers = { onPoint, onMarker, onLeave: (index) => index === active && onPoint(null) };
  map.setView([20, 0], 1).addLayer(L.gridLayer({ className: "grid", tileSize: 64 })).addLayer(shapes);
  L.control.scale({ imperial: false, maxWidth: 120 }).addTo(map);
  const choose = (point) => onPosition({ latitude: point.lat, longitude: point.wrap().lng });
  let click; // it waits, since the first half of a double click is no position
  map.on("click", ({ latlng }) => (clearTimeout(click), (click = setTimeout(choose, 250, latlng))));
  map.on("dblclick", () => clearTimeout(click));
  map.on("keydown", ({ originalEvent: { key } }) => key === "Enter" && choose(map.getCenter()));
  map.on("dragstart zoomstart keydown", () => (movedByHand = true));
  map.on("moveend", draw);
  byId("zoom-in").addEventListener("click", () => map.zoomIn(1));
  byId("zoom-out").addEventListener("click", () => map.zoomOut(1));
  byId("fit").addEventListener("click", fit);
  new ResizeObserver(() => (map.invalidateSize(), movedByHand || fit())).observe(byId("map-frame"));

  byId("show-tiles").checked = false; // some browsers bring a tick back after a reload
  byId("show-tiles").addEventListener("change", ({ target }) => showTiles(target.checked));
  tiles.on("tileerror", () => showTiles(false, "The map tiles did not load. They need a way to tile.openstreetmap.org."));
}

function showTiles(wanted, problem = null) {
  byId("show-tiles").checked = wanted;
  byId("attribution").hidden = !wanted;
  say(byId("tiles-error"), problem);
  setTimeout(() => (wanted ? tiles.addTo(map) : tiles.remove())); // once Leaflet is done with the tile that failed
}

/** The view stays still while it can, so that what changed is easy to see. */
export function show(changes, { refit = false } = {}) {
  scene = { ...scene, ...changes };
  const allInSight = content().every((point) => map.getBounds().pad(-0.05).contains(point));
  if (refit || !(movedByHand || allInSight)) fit();
  draw();
}

export function centreOn(position) {
  map.panTo(pointOf(position), { animate: false });
  movedByHand = true;
  byId("map").scrollIntoView({ block: "nearest" });
}

export function highlight(index) {
  active = index;
  byId("map").querySelectorAll(".marker").forEach((marker, each) => marker.classList.toggle("active", each === index));
}

function fit() {
  if (content().length) map.fitBounds(content(), { ...PADDING, maxZoom: CLOSEST_FIT, animate: false });
  movedByHand = false;
}

function draw() {
  shapes.clearLayers();
  for (const layer of layersOf(scene, map, pointOf, handlers)) shapes.addLayer(layer);
  highlight(active);
}
