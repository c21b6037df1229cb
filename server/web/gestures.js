// Pan and zoom by mouse, touch and keyboard.

const KEY_STEP = 60;
export const ZOOM_STEP = 1.5;

/**
 * Distances are in pixels, and places are from the element's middle.
 * @param {HTMLElement} element
 * @param {{pan(dx: number, dy: number): void, zoom(by: number, x?: number, y?: number): void,
 *   fit(): void}} camera
 */
export function listenForGestures(element, { pan, zoom, fit }) {
  /** @type {Map<number, number[]>} */
  const fingers = new Map();
  /** @param {MouseEvent} event */
  const placeOf = (event) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [event.clientX - left - width / 2, event.clientY - top - height / 2];
  };
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, placeOf(event));
  });
  element.addEventListener("lostpointercapture", (event) => fingers.delete(event.pointerId));
  element.addEventListener("pointermove", (event) => {
    const from = fingers.get(event.pointerId);
    if (!from) return;
    const to = placeOf(event);
    const other = [...fingers.values()].find((place) => place !== from);
    fingers.set(event.pointerId, to);
    pan((to[0] - from[0]) / fingers.size, (to[1] - from[1]) / fingers.size);
    if (!other) return;
    const [before, after] = [from, to].map(([x, y]) => Math.hypot(x - other[0], y - other[1]));
    if (before > 0) zoom(after / before, (to[0] + other[0]) / 2, (to[1] + other[1]) / 2);
  });
  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    const [x, y] = placeOf(event);
    zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), x, y);
  }, { passive: false });

  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowLeft: () => pan(KEY_STEP, 0),
    ArrowRight: () => pan(-KEY_STEP, 0),
    ArrowUp: () => pan(0, KEY_STEP),
    ArrowDown: () => pan(0, -KEY_STEP),
    "+": () => zoom(ZOOM_STEP),
    "=": () => zoom(ZOOM_STEP),
    "-": () => zoom(1 / ZOOM_STEP),
    0: fit,
  };
  element.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
}
