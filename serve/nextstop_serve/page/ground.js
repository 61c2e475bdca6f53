// What lies under the scene: a grid, the scale bar and, for those who ask, OpenStreetMap.

import { byId, svg } from "./dom.js";
import { distance } from "./format.js";

const TILE_HOST = "https://tile.openstreetmap.org";
const TILE_PX = 256;
const SCALE_PX = 120; // at most
let tiles = new Map(); // those on screen, kept so that a pan moves them and does not load them again

const levelOf = (view) => Math.round(Math.log2(view.worldPx / TILE_PX));

/** The numbers of the cells that cover a length of the screen, if cell 0 starts at `startPx`. */
function cells(startPx, lengthPx, cellPx) {
  const first = Math.floor(-startPx / cellPx);
  return Array.from({ length: Math.ceil((lengthPx - startPx) / cellPx) - first }, (_, index) => first + index);
}

export function drawGrid(view) {
  const { corner, width, height } = view;
  const cellPx = view.worldPx / 2 ** (levelOf(view) + 2);
  const down = cells(corner.x, width, cellPx).map((cell) => `M${corner.x + cell * cellPx} 0V${height}`);
  const across = cells(corner.y, height, cellPx).map((cell) => `M0 ${corner.y + cell * cellPx}H${width}`);
  byId("grid").replaceChildren(svg("path", { d: [...down, ...across].join("") }));
}

export function drawScale(view) {
  const mostKm = SCALE_PX * view.kmPerPixel;
  const unitKm = 10 ** Math.floor(Math.log10(mostKm));
  const km = unitKm * ([5, 2].find((times) => times * unitKm <= mostKm) ?? 1);
  byId("scale").textContent = distance(km);
  byId("scale").style.width = `${km / view.kmPerPixel}px`;
}

export function drawTiles(view, wanted) {
  const [level, { corner }] = [levelOf(view), view];
  const [count, shown] = [2 ** level, new Map()];
  const sidePx = view.worldPx / count;
  const rows = wanted ? cells(corner.y, view.height, sidePx).filter((row) => row >= 0 && row < count) : [];
  for (const row of rows) {
    for (const column of cells(corner.x, view.width, sidePx)) {
      const id = `${level}/${column}/${row}`;
      const href = `${TILE_HOST}/${level}/${((column % count) + count) % count}/${row}.png`;
      const tile = tiles.get(id) ?? byId("tiles").appendChild(svg("image", { href }));
      // Half a pixel of overlap hides the seams between scaled tiles.
      const box = { x: corner.x + column * sidePx, y: corner.y + row * sidePx, width: sidePx + 0.5, height: sidePx + 0.5 };
      for (const [name, value] of Object.entries(box)) tile.setAttribute(name, value);
      shown.set(id, tile);
    }
  }
  for (const [id, tile] of tiles) if (!shown.has(id)) tile.remove();
  tiles = shown;
  byId("attribution").hidden = !wanted;
}
