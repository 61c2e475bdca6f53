// Keeping markers and their labels off each other. Likely places tend to be next door to one another.

export const MARKER_PX = 12; // radius
const SPACING_PX = 2 * MARKER_PX + 2;
const LABEL_HEIGHT_PX = 14;
const LEGEND = { x: 0, y: 0, width: 320, height: 38 };
const BUTTONS_PX = { width: 54, height: 142 }; // in the top right corner
const LETTER_PX = 6.2; // a generous mean: measuring each label would lay the page out again

const overlaysOf = (mapWidth) => [LEGEND, { x: mapWidth - BUTTONS_PX.width, y: 0, ...BUTTONS_PX }];
const squareAround = ({ x, y }) => ({ x: x - MARKER_PX, y: y - MARKER_PX, width: 2 * MARKER_PX, height: 2 * MARKER_PX });
const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** For each pixel, the nearest free one, which is in sight if that is. Earlier pixels choose first. */
export function spread(pixels, obstacles, size) {
  const inSight = ({ x, y }) => Math.min(x, y, size.x - x, size.y - y) > MARKER_PX && !overlaysOf(size.x).some((box) => overlap(box, squareAround({ x, y })));
  const taken = [...obstacles];
  return pixels.map((pixel) => {
    for (let turn = 0; ; turn += 1) {
      // A sunflower's spiral, which tries all directions evenly as it widens.
      const [reach, angle] = [6 * Math.sqrt(turn), 2.4 * turn];
      const spot = { x: pixel.x + reach * Math.cos(angle), y: pixel.y + reach * Math.sin(angle) };
      const isHidden = inSight(pixel) && !inSight(spot) && turn < 1000;
      if (!isHidden && taken.every((other) => Math.hypot(other.x - spot.x, other.y - spot.y) >= SPACING_PX)) {
        taken.push(spot);
        return spot;
      }
    }
  });
}

/** For each marker, the side that its text goes on, or null if neither has room. */
export function labelSides(markers, texts, obstacles, mapWidth) {
  const taken = [...overlaysOf(mapWidth), ...[...markers, ...obstacles].map(squareAround)];
  return markers.map((marker, index) => {
    const [width, y] = [texts[index].length * LETTER_PX, marker.y - LABEL_HEIGHT_PX / 2];
    for (const side of [1, -1]) {
      const x = marker.x + side * (MARKER_PX + 4);
      const box = { x: side > 0 ? x : x - width, y, width, height: LABEL_HEIGHT_PX };
      if (box.x > 0 && box.x + width < mapWidth && !taken.some((other) => overlap(box, other))) {
        taken.push(box);
        return side > 0 ? "right" : "left";
      }
    }
    return null;
  });
}
