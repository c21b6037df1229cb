// A state of spins as a picture, a pixel for each.
import { h } from "./dom.js";
import { colour, onThemeChange } from "./theme.js";
import { card } from "./widgets.js";

const LONGEST_ROW = 2048;

/**
 * A cube is shown as its layers, side by side; a long line is wrapped.
 * @param {number[]} size @returns {{layers: number, rows: number, columns: number}}
 */
function shapeOf(size) {
  if (size.length === 3) return { layers: size[0], rows: size[1], columns: size[2] };
  const sites = size.reduce((product, side) => product * side);
  if (size.length === 2 && Math.max(...size) <= LONGEST_ROW) {
    return { layers: 1, rows: size[0], columns: size[1] };
  }
  const columns = Math.min(sites, Math.max(32, Math.ceil(Math.sqrt(2 * sites))));
  return { layers: 1, rows: Math.ceil(sites / columns), columns };
}

/** @param {AbortSignal} signal */
export function latticePicture(signal) {
  const canvas = h("canvas", { class: "lattice", role: "img", "aria-label": "The best state" });
  const element = card("Best state",
    ...["1", "−1 or 0"].map((value) => h("span", { class: "key soft" }, value)));
  element.classList.add("wide");
  element.append(canvas);
  let redraw = () => {};

  /** @param {number[]} spins @param {number[]} size */
  function show(spins, size) {
    redraw = () => show(spins, size);
    const { layers, rows, columns } = shapeOf(size);
    const across = Math.min(layers, Math.ceil(Math.sqrt(layers * rows / columns)));
    const width = canvas.width = across * (columns + 1) - 1;
    const height = canvas.height = Math.ceil(layers / across) * (rows + 1) - 1;
    const image = new ImageData(width, height);
    const [up, down] = ["series-0", "series-1"].map((name) =>
      [...(colour(name).match(/\d+/g) ?? []).slice(0, 3).map(Number), 255]);
    spins.forEach((spin, site) => {
      const layer = Math.floor(site / (rows * columns));
      const x = (layer % across) * (columns + 1) + site % columns;
      const y = Math.floor(layer / across) * (rows + 1) + Math.floor(site / columns) % rows;
      image.data.set(spin > 0 ? up : down, 4 * (y * width + x));
    });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    element.hidden = false;
  }

  onThemeChange(() => redraw(), signal);
  return { element, show };
}
