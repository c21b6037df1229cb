// The history of a search: the same for routes and for energies.
import { plot } from "./plot.js";

/** @param {string} quantity @param {AbortSignal} signal */
export function annealingPlots(quantity, signal) {
  const values = plot(quantity, { x: "seconds" }, signal);
  const heat = plot("Temperature", { x: "seconds", logY: true }, signal);
  return {
    elements: [values.element, heat.element],
    /** @param {Trace} trace @param {Maybe} [bound] */
    show({ elapsed: x, best = [], current = [], temperature = [] }, bound) {
      values.show({ label: "best", x, y: best },
        { label: "current", x, y: current, style: "thin" },
        { label: "lower bound", x, y: x.map(() => bound), style: "dashed" });
      heat.show({ label: "temperature", x, y: temperature.map((t) => t || null), tint: 3 });
    },
  };
}
