// The part of the Web Mercator world that is on screen. The world is a unit square that repeats from east to west.

const EQUATOR_KM = 40_075;
const MAX_LATITUDE = 85.0511;
const [SMALLEST_PX, FITTED_PX, LARGEST_PX] = [0, 16, 19].map((zoom) => 256 * 2 ** zoom);
const MARGIN_PX = 56; // clear of the legend, the buttons and the scale bar
const RADIAN = Math.PI / 180;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const wrapped = (x) => x - Math.round(x);

function project({ latitude, longitude }) {
  const north = Math.asinh(Math.tan(clamp(latitude, -MAX_LATITUDE, MAX_LATITUDE) * RADIAN));
  return { x: longitude / 360 + 0.5, y: 0.5 - north / (2 * Math.PI) };
}

export class View {
  centre = { x: 0.5, y: 0.5 };
  worldPx = SMALLEST_PX;
  width = 0;
  height = 0;

  /** Of the copy of the position that is nearest to the centre. */
  pixelOf(position) {
    const { x, y } = project(position);
    return {
      x: this.width / 2 + wrapped(x - this.centre.x) * this.worldPx,
      y: this.height / 2 + (y - this.centre.y) * this.worldPx,
    };
  }

  positionAt(pixel) {
    const x = this.centre.x + (pixel.x - this.width / 2) / this.worldPx;
    const y = clamp(this.centre.y + (pixel.y - this.height / 2) / this.worldPx, 0, 1);
    return { latitude: Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) / RADIAN, longitude: 360 * wrapped(x - 0.5) };
  }

  get middle() {
    return { x: this.width / 2, y: this.height / 2 };
  }

  /** The pixel of the world's north-west corner. */
  get corner() {
    return { x: this.width / 2 - this.centre.x * this.worldPx, y: this.height / 2 - this.centre.y * this.worldPx };
  }

  get kmPerPixel() {
    return (EQUATOR_KM * Math.cos(this.positionAt(this.middle).latitude * RADIAN)) / this.worldPx;
  }

  /** A little wider than what `fit` fills, so that a fitted position always passes. */
  inClearSight(position) {
    const { x, y } = this.pixelOf(position);
    return Math.min(x, y, this.width - x, this.height - y) > MARGIN_PX - 1;
  }

  centreOn(position) {
    this.centre = project(position);
  }

  pan(dx, dy) {
    this.centre = { x: this.centre.x - dx / this.worldPx, y: clamp(this.centre.y - dy / this.worldPx, 0, 1) };
  }

  /** What is under the pixel stays there. */
  zoom(factor, pixel = this.middle) {
    const [dx, dy] = [pixel.x - this.width / 2, pixel.y - this.height / 2];
    this.pan(-dx, -dy);
    this.worldPx = clamp(this.worldPx * factor, SMALLEST_PX, LARGEST_PX);
    this.pan(dx, dy);
  }

  fit(positions) {
    if (!positions.length) return;
    const points = positions.map(project);
    const [xs, ys] = ["x", "y"].map((axis) => points.map((point) => point[axis]).sort((a, b) => a - b));
    // The content spans all but its widest gap in longitude, which need not be the one with the date line in it.
    const gaps = xs.map((x, index) => x - (index ? xs[index - 1] : xs.at(-1) - 1));
    const widest = Math.max(...gaps);
    const [west, across, down] = [xs[gaps.indexOf(widest)], Math.max(1 - widest, 0), ys.at(-1) - ys[0]];
    const [roomX, roomY] = [this.width, this.height].map((px) => Math.max(px - 2 * MARGIN_PX, 1));
    this.centre = { x: west + across / 2, y: ys[0] + down / 2 };
    this.worldPx = clamp(Math.min(roomX / across, roomY / down), SMALLEST_PX, FITTED_PX);
  }
}

/** The positions at a distance from a centre. None if they would go round a pole, which the projection leaves out. */
export function ring({ latitude, longitude }, radiusKm) {
  const [from, arc] = [latitude * RADIAN, (2 * Math.PI * radiusKm) / EQUATOR_KM];
  if (Math.abs(from) + arc >= Math.PI / 2) return [];
  return Array.from({ length: 120 }, (_, step) => {
    const bearing = 3 * step * RADIAN;
    const sine = Math.sin(from) * Math.cos(arc) + Math.cos(from) * Math.sin(arc) * Math.cos(bearing);
    const east = Math.atan2(Math.sin(bearing) * Math.sin(arc) * Math.cos(from), Math.cos(arc) - Math.sin(from) * sine);
    return { latitude: Math.asin(sine) / RADIAN, longitude: longitude + east / RADIAN };
  });
}
