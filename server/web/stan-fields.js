// A Stan program and its data, each in an editor of its own rather than in a JSON string.
import { h } from "./dom.js";
import { MOST_EDITED_BYTES, makeEditor } from "./editor.js";
import { parsed } from "./format.js";
import { locate } from "./locate.js";

/** @typedef {{rest: string, program: string, data: string}} StanParts */

export const FIRST_STAN_JOB = '{"type": "sample"}';

/**
 * An object with a field on each line.
 * @param {Record<string, any>} fields
 */
function listed(fields) {
  const lines = Object.entries(fields)
    .map(([key, value]) => `  ${JSON.stringify(key)}: ${JSON.stringify(value)}`);
  return lines.length > 0 ? `{\n${lines.join(",\n")}\n}` : "{}";
}

/**
 * Null unless the text is a job whose target is just a Stan program and its data.
 * @param {string} text @returns {StanParts | null}
 */
export function splitStanJob(text) {
  const { target, ...rest } = parsed(text) ?? {};
  const { kind, program, data, ...others } = target ?? {};
  if (kind !== "stan" || typeof program !== "string" || Object.keys(others).length > 0) return null;
  const dataText = typeof data === "string" ? data : listed(data ?? {});
  return { rest: listed(rest), program, data: dataText };
}

/** @param {() => void} onEdit */
export function makeStanFields(onEdit) {
  const program = makeEditor("Program", onEdit);
  const data = makeEditor("Data", onEdit);
  /** Data that is too long to edit. */
  let longData = "";
  const dataTitle = h("h2");

  /** @param {string} text */
  function loadData(text) {
    longData = text.length > MOST_EDITED_BYTES ? text : "";
    dataTitle.textContent = longData ? "Data (its start; all of it will be sent)" : "Data";
    data.load(text.slice(0, MOST_EDITED_BYTES), Boolean(longData));
  }
  loadData("");

  return {
    element: h("div", { class: "stack stan", hidden: true },
      h("h2", {}, "Program"), program.element, dataTitle, data.element),
    loadProgram: program.load,
    loadData,
    /**
     * The whole job. If `rest` is no object, or has a target, the daemon gets it alone to judge.
     * @param {string} rest
     */
    join(rest) {
      const job = parsed(rest);
      if (job?.constructor !== Object || "target" in job) return rest;
      const text = (longData || data.text()).trimEnd();
      const target = { kind: "stan", program: program.text(), data: text || undefined };
      return JSON.stringify({ ...job, target });
    },
    /**
     * Whether the problem is in the program or the data.
     * @param {Problem | null} problem
     */
    mark(problem) {
      program.mark(null);
      data.mark(null);
      const [, field, pointer] = /^\/target\/(program|data)(.*)/.exec(problem?.pointer ?? "") ?? [];
      if (!problem || !field) return false;
      const editor = field === "program" ? program : data;
      if (editor === program || !longData) {
        editor.mark(locate(editor.text(), { ...problem, pointer }));
      }
      return true;
    },
  };
}
