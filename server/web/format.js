// Numbers, times and names as people read them. A value that does not exist is a dash.

/** @type {Map<number, Intl.NumberFormat>} */
const formats = new Map();

/**
 * Whole digits are never rounded away.
 * @param {Maybe} value
 */
export function number(value, digits = 6) {
  if (value == null || !Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size >= 1e13 || size < 1e-4) {
    return Number(value.toPrecision(Math.min(digits, 15))).toExponential()
      .replace("e+", "e").replace(/^-/, "−");
  }
  const decimals = Math.min(20, Math.max(0, digits - 1 - Math.floor(Math.log10(size))));
  const format = formats.get(decimals) ??
    new Intl.NumberFormat("en-US", { maximumFractionDigits: decimals });
  formats.set(decimals, format);
  return format.format(value).replace("-", "−");
}

/**
 * With as many digits as the error makes meaningful.
 * @param {Maybe} value @param {Maybe} error
 */
export function toPrecisionOf(value, error) {
  if (!value || !error) return number(value, 10);
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(error)) + 2;
  return number(value, Math.max(1, Math.min(15, digits)));
}

/** @param {Maybe} value @param {Maybe} error */
export function withError(value, error) {
  return value == null ? "–" : `${toPrecisionOf(value, error)} ± ${number(error, 2)}`;
}

/** @param {Maybe} value */
export function count(value) {
  return number(value == null ? value : Math.round(value), 1);
}

const COMPACT = new Intl.NumberFormat("en-US", {
  notation: "compact", maximumSignificantDigits: 3,
});

/** @param {number} value */
export function compact(value) {
  return value < 1e6 ? count(value) : COMPACT.format(value);
}

/** @param {Maybe} value */
export function percent(value) {
  return value == null ? "–" : `${number(value, 3)}%`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${number(1000 * seconds, 2)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {string} timestamp */
export function age(timestamp) {
  const seconds = Math.max(0, Date.now() - Date.parse(timestamp)) / 1000;
  /** @type {[number, string][]} */
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([least]) => seconds >= least) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

/** @param {string} text @param {number} room in characters */
export function shortened(text, room) {
  return text.length > room ? `${text.slice(0, room - 1)}…` : text;
}

/** @param {string} name */
export function words(name) {
  return name.replaceAll("_", " ");
}

const OPENING_WORD = /^(the|this|there|an|no|some|all|unknown|a(?! (is|must|needs) )) /;

/**
 * A message may begin with the name of a field or a variable, so only plain words get a capital.
 * @param {string} message
 */
export function sentence(message) {
  const capital = message.replace(OPENING_WORD, (word) => word[0].toUpperCase() + word.slice(1));
  return /[.?!]$/.test(capital) ? capital : `${capital}.`;
}

/** @param {Problem} problem */
export function placeOf({ pointer, line, column }) {
  return [pointer, line && `line ${line}`, column && `column ${column}`].filter(Boolean).join(", ");
}

/** @param {Maybe[]} values */
export function extent(values) {
  let least = Infinity;
  let most = -Infinity;
  for (const value of values) {
    if (value == null) continue;
    least = Math.min(least, value);
    most = Math.max(most, value);
  }
  return [least, most];
}

/**
 * Null if it is not JSON.
 * @param {string} text @returns {any}
 */
export function parsed(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    return null;
  }
}
