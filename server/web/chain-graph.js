// A small chain as a graph: its states round a circle, class by class.
import { svg } from "./dom.js";
import { number, shortened } from "./format.js";
import { series } from "./theme.js";

/** @typedef {[from: number, to: number, probability: number]} Edge */
/** @typedef {{x: number, y: number}} Point */

const RING = 180;
const CHARACTER_WIDTH = 7;
const MOST_LABELLED_EDGES = 30;

/** @param {Point} from @param {Point} to @param {number} distance */
function towards(from, to, distance) {
  const share = distance / Math.hypot(to.x - from.x, to.y - from.y);
  return { x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y) };
}

/** @param {Point} centre @param {number} angle @param {number} distance */
function around(centre, angle, distance) {
  return { x: centre.x + distance * Math.cos(angle), y: centre.y + distance * Math.sin(angle) };
}

/** @param {Point[]} points */
function listed(...points) {
  return points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");
}

/**
 * A loop points outwards. Others bend, so that the two directions stay apart.
 * @param {Point} from @param {Point} to @param {number} radius
 */
function curve(from, to, radius) {
  if (from === to) {
    const angle = Math.atan2(from.y, from.x);
    const at = (/** @type {number} */ turn, /** @type {number} */ far) =>
      around(from, angle + turn, radius + far);
    const d = `M${listed(at(-0.4, 0))}C${listed(at(-0.45, 40), at(0.45, 40), at(0.4, 3))}`;
    return { d, label: at(0, 40) };
  }
  const bent = (/** @type {number} */ share) => ({
    x: (from.x + to.x) / 2 + share * (to.y - from.y),
    y: (from.y + to.y) / 2 - share * (to.x - from.x),
  });
  const [start, end] = [towards(from, bent(0.18), radius), towards(to, bent(0.18), radius + 3)];
  return { d: `M${listed(start)}Q${listed(bent(0.18), end)}`, label: bent(0.1) };
}

/**
 * @param {string[]} names @param {{states: number[], recurrent: boolean}[]} classes
 * @param {Edge[]} edges
 */
export function chainGraph(names, classes, edges) {
  /** @type {Point[]} */
  const places = [];
  classes.flatMap(({ states }) => states).forEach((state, i) => {
    places[state] = around({ x: 0, y: 0 }, Math.PI * (2 * i / names.length - 1), RING);
  });
  const wanted = 5 + Math.max(...names.map((name) => name.length)) * CHARACTER_WIDTH / 2;
  const radius = Math.max(13, Math.min(wanted + 3, 40, 2 * RING / names.length));
  const room = Math.floor(2 * radius / CHARACTER_WIDTH);
  const curves = edges.map(([from, to]) => curve(places[from], places[to], radius));
  const arrows = edges.map(([from, to, p], i) => svg("path",
    { d: curves[i].d, "stroke-width": 0.7 + 1.5 * p, "marker-end": "url(#arrow)" },
    svg("title", {}, `${names[from]} → ${names[to]}: ${number(p, 4)}`)));
  const labels = edges.length > MOST_LABELLED_EDGES ? []
    : edges.map(([, , p], i) => svg("text", curves[i].label, number(p, 2)));
  const nodes = classes.flatMap(({ states, recurrent }, index) => states.map((state) => {
    const { x, y } = places[state];
    const name = names[state];
    const node = svg("g", { class: !recurrent && "transient" },
      svg("title", {}, name), svg("circle", { cx: x, cy: y, r: radius }),
      svg("text", { x, y }, shortened(name, room)));
    node.style.color = `var(--${series(index)})`;
    return node;
  }));
  const head = svg("marker", {
    id: "arrow", viewBox: "0 0 8 8", refX: 6, refY: 4, markerWidth: 9, markerHeight: 9,
    markerUnits: "userSpaceOnUse", orient: "auto",
  }, svg("path", { d: "M0 0L8 4L0 8z" }));
  const reach = RING + radius + 52;
  return svg("svg", {
    class: "graph", viewBox: `${-reach} ${-reach} ${2 * reach} ${2 * reach}`,
    role: "img", "aria-label": "The chain's graph",
  }, head, ...arrows, ...labels, ...nodes);
}
