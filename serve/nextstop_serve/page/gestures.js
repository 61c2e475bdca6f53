// Pointer, wheel and keys, as pans, zooms and taps.

const TAP_PX = 5; // a finger never lands quite still
const STEP_PX = 60;
const ARROWS = { ArrowLeft: [STEP_PX, 0], ArrowRight: [-STEP_PX, 0], ArrowUp: [0, STEP_PX], ArrowDown: [0, -STEP_PX] };
const ZOOMS = { "+": 2, "=": 2, "-": 0.5 };

const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** `tap` and `zoom` get no pixel from the keyboard, which means the middle. */
export function listenForGestures(surface, { pan, zoom, tap }) {
  const pointers = new Map();
  let tapped = null; // the element under a pointer that has not moved yet

  function pixelOf(event) {
    const { left, top } = surface.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  function release(event) {
    pointers.delete(event.pointerId);
    surface.classList.remove("dragging");
    tapped = null;
  }

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    tapped = pointers.size ? null : event.target;
    pointers.set(event.pointerId, pixelOf(event));
    surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener("pointermove", (event) => {
    const [from, to] = [pointers.get(event.pointerId), pixelOf(event)];
    if (!from || (tapped && apart(from, to) < TAP_PX)) return;
    tapped = null;
    surface.classList.add("dragging");
    const other = [...pointers.values()].find((each) => each !== from);
    pointers.set(event.pointerId, to);
    if (!other) pan(to.x - from.x, to.y - from.y);
    else if (apart(from, other)) zoom(apart(to, other) / apart(from, other), other);
  });
  surface.addEventListener("pointerup", (event) => {
    if (tapped) tap(pixelOf(event), tapped);
    release(event);
  });
  surface.addEventListener("pointercancel", release);
  surface.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      zoom(2 ** (-event.deltaY / (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 240 : 6)), pixelOf(event));
    },
    { passive: false },
  );
  surface.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) pan(...ARROWS[event.key]);
    else if (event.key in ZOOMS) zoom(ZOOMS[event.key]);
    else if (event.key === "Enter") tap();
    else return;
    event.preventDefault();
  });
}
