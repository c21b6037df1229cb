// Finds the place in a request's text that a problem points to.
import { parsed } from "./format.js";

/** @typedef {[start: number, end: number]} Span */

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;

/**
 * The deepest value on the pointer's path: a field that is missing is marked at its object.
 * @param {string} text valid JSON @param {string} pointer
 * @returns {{key: number, value: Span}} where its key starts, and its first token
 */
function followPointer(text, pointer) {
  const tokens = [...text.matchAll(TOKEN)];
  /** @param {number} at */
  const after = (at) => {
    let depth = 0;
    do {
      const token = tokens[at++][0];
      if (token === "{" || token === "[") depth++;
      if (token === "}" || token === "]") depth--;
    } while (depth > 0);
    return at;
  };
  let key = 0;
  let value = 0;
  /** @param {string} name */
  const descend = (name) => {
    const isObject = tokens[value][0] === "{";
    if (!isObject && tokens[value][0] !== "[") return false;
    const end = after(value) - 1;
    for (let at = value + 1, index = 0; at < end; index++) {
      const child = isObject ? at + 2 : at;
      if ((isObject ? JSON.parse(tokens[at][0]) : String(index)) === name) {
        [key, value] = [at, child];
        return true;
      }
      at = after(child) + 1;
    }
    return false;
  };
  pointer.split("/").slice(1).every((step) =>
    descend(step.replaceAll("~1", "/").replaceAll("~0", "~")));
  const start = tokens[value].index ?? 0;
  return { key: tokens[key].index ?? 0, value: [start, start + tokens[value][0].length] };
}

/**
 * The word at a column, or with none the whole line.
 * @param {string} text @param {number} line @param {number} [column] @returns {Span}
 */
function atLine(text, line, column) {
  const lines = text.split("\n", line);
  const last = lines.pop() ?? "";
  const start = lines.reduce((sum, each) => sum + each.length + 1, 0);
  if (!column) return [start, start + last.length];
  const skipped = [...last].slice(0, column - 1).join("").length;
  const word = [...last.matchAll(/[\w.]+/g)]
    .find(({ index = 0, 0: letters }) => index <= skipped && skipped < index + letters.length);
  const from = start + (word?.index ?? skipped);
  return [from, from + (word?.[0].length ?? 1)];
}

/**
 * Null if it names no place.
 * @param {string} text @param {Problem} problem @returns {Span?}
 */
export function locate(text, { pointer, line, column }, isJson = true) {
  if (!isJson || !pointer || !parsed(text)) return line ? atLine(text, line, column) : null;
  const { key, value } = followPointer(text, pointer);
  const literal = text.slice(...value);
  if (!line || literal[0] !== '"') return [key, value[1]];
  // The line and column are those of a program inside a string, which is written with escapes.
  const units = literal.slice(1, -1).match(/\\u....|\\.|[^]/g) ?? [];
  const [start, end] = atLine(JSON.parse(literal), line, column)
    .map((offset) => value[0] + 1 + units.slice(0, offset).join("").length);
  return [start, end];
}
