// Charts, drawn by Chart.js.
import "./chart.min.js";
import { h } from "./dom.js";
import { compact, extent, number, shortened } from "./format.js";
import { colour, onThemeChange, series } from "./theme.js";
import { card } from "./widgets.js";

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {Maybe[]} x
 * @property {Maybe[]} y
 * @property {"line" | "dotted" | "dashed" | "thin" | "bars"} [style]
 * @property {Maybe[]} [error] half the width of a band around the line
 * @property {number} [tint] which colour; by default the series' place
 *
 * @typedef {object} Axes
 * @property {string} x its title
 * @property {boolean} [logX]
 * @property {boolean} [logY] if the values are positive and span a wide range
 * @property {(index: number) => string} [nameAt] for an x that counts named things
 */

const LONGEST_TICK = 9;

/** @param {Maybe[]} xs @param {Maybe[]} ys */
function points(xs, ys) {
  return xs.map((x, i) => ({ x, y: ys[i] }))
    .filter(({ x, y }) => Number.isFinite(x) && Number.isFinite(y));
}

/** @param {Series} given @param {number} place */
function datasetsOf({ label, x, y, style = "line", error, tint }, place) {
  const name = series(tint ?? place);
  const line = {
    label, type: style === "bars" ? "bar" : "line", data: points(x, y),
    borderColor: colour(name, style === "thin" ? 0.7 : 1), backgroundColor: colour(name, 0.85),
    borderWidth: { bars: 0, thin: 1, line: 2, dotted: 2, dashed: 1.5 }[style],
    borderDash: style === "dashed" ? [5, 4] : [], borderJoinStyle: "round",
    pointRadius: (style === "dotted" && x.length <= 80) || x.length === 1 ? 2.5 : 0,
    grouped: false, barPercentage: 0.92, categoryPercentage: 1, maxBarThickness: 64,
  };
  const edges = (error ? [-1, 1] : []).map((side) => ({
    label: "", type: "line", borderWidth: 0, pointRadius: 0, fill: side > 0 && "-1",
    backgroundColor: colour(name, 0.18),
    data: points(x, y.map((value, i) => (value ?? NaN) + side * (error?.[i] ?? NaN))),
  }));
  return [line, ...edges];
}

/** @param {number} value @param {number} _index @param {{value: number}[]} ticks */
function linearTick(value, _index, ticks) {
  const step = ticks.length > 1 ? Math.abs(ticks[1].value - ticks[0].value) : 0;
  if (Math.abs(value) < step * 1e-6) return "0";
  const digits = step ? Math.ceil(Math.log10(Math.abs(value) / step + 1)) + 1 : 6;
  return value >= 1e6 && digits <= 3 ? compact(value) : number(value, digits + 1);
}

/** @param {number} value */
function decadeTick(value) {
  const exponent = Math.log10(value);
  if (Math.abs(exponent - Math.round(exponent)) > 1e-9) return null;
  return value >= 1 ? compact(value) : number(value, 1);
}

/**
 * An axis that ends at its data would otherwise count its ticks from there.
 * @param {any} axis
 */
function placeRoundTicks(axis) {
  const rough = (axis.max - axis.min) / Math.max(2, Math.min(8, axis.chart.width / 90));
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((times) => times * unit >= rough) ?? 10);
  const first = Math.ceil(axis.min / step);
  axis.ticks = Array.from({ length: Math.floor(axis.max / step) - first + 1 },
    (_, i) => ({ value: (first + i) * step }));
}

/** @param {Maybe[]} values @param {boolean} [mayBeLog] */
function axisFor(values, mayBeLog) {
  const [least, most] = extent(values);
  const isLog = mayBeLog && least > 0 && most > 20 * least;
  return {
    type: isLog ? "logarithmic" : "linear",
    grid: { color: colour("line", 0.7), drawBorder: false, tickLength: 0 },
    ticks: {
      color: colour("soft"), padding: 6, maxRotation: 0, maxTicksLimit: 6, includeBounds: false,
      callback: isLog ? decadeTick : linearTick,
    },
  };
}

/** @param {Axes} axes @param {any[]} datasets */
function optionsFor({ x: title, logX, logY, nameAt }, datasets) {
  const all = datasets.flatMap((dataset) => dataset.data);
  const hasBars = datasets.some((dataset) => dataset.type === "bar");
  /** @type {any} */
  const x = {
    ...axisFor(all.map((point) => point.x), logX), bounds: "data", offset: hasBars,
    title: { display: true, text: title, color: colour("soft"), padding: 0 },
  };
  x.grid.display = false;
  // A lone point would otherwise get an axis that reaches below 0.
  if (!hasBars && all[0].x > 0 && all.every((point) => point.x === all[0].x)) {
    Object.assign(x, { min: 0, max: 2 * all[0].x });
  }
  x.ticks.autoSkip = Boolean(nameAt) || x.type !== "linear";
  if (!nameAt && x.type === "linear") x.afterBuildTicks = placeRoundTicks;
  if (nameAt) {
    const callback = (/** @type {number} */ index) => shortened(nameAt(index), LONGEST_TICK);
    Object.assign(x.ticks, { callback, precision: 0, maxTicksLimit: 16, maxRotation: 60 });
  }
  const named = (/** @type {any} */ item) => Boolean(item.text ?? item.dataset.label);
  return {
    animation: false, parsing: false, maintainAspectRatio: false,
    interaction: { mode: "nearest", axis: "x", intersect: false },
    scales: { x, y: { ...axisFor(all.map((point) => point.y), logY), beginAtZero: hasBars } },
    plugins: {
      legend: {
        display: datasets.filter((dataset) => dataset.label).length > 1, align: "end",
        labels: { color: colour("soft"), boxWidth: 12, boxHeight: 2, filter: named },
      },
      tooltip: {
        filter: named,
        callbacks: {
          title: (/** @type {any[]} */ [item]) => item && (nameAt ?? number)(item.raw.x),
          label: (/** @type {any} */ item) => `${item.dataset.label}: ${number(item.raw.y)}`,
        },
      },
    },
  };
}

/**
 * A card that shows once it has points.
 * @param {string} title @param {Axes} axes
 * @param {AbortSignal} signal
 */
export function plot(title, axes, signal) {
  const canvas = h("canvas", { role: "img", "aria-label": `${title}, by ${axes.x}` });
  const element = card(title);
  element.append(h("div", { class: "plot" }, canvas));
  /** @type {any} */
  let chart = null;
  /** @type {Series[]} */
  let shown = [];

  function draw() {
    const datasets = shown.flatMap(datasetsOf).filter((dataset) => dataset.data.length > 0);
    element.hidden = datasets.length === 0;
    if (element.hidden || signal.aborted) return;
    const options = optionsFor(axes, datasets);
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    if (chart) Object.assign(chart, { data: { datasets }, options }).update();
    else chart = new Chart(canvas, { type: "line", data: { datasets }, options });
  }

  onThemeChange(draw, signal);
  signal.addEventListener("abort", () => chart?.destroy());
  return {
    element,
    /** @param {Series[]} given */
    show(...given) {
      shown = given;
      draw();
    },
  };
}
