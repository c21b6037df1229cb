// A text area that can mark a place in its text.
import { h, setChildren } from "./dom.js";

export const MOST_EDITED_BYTES = 100000;

/** @param {string} label @param {() => void} onEdit */
export function makeEditor(label, onEdit) {
  const copy = h("pre", { "aria-hidden": "true" });
  const area = h("textarea", {
    "aria-label": label, spellcheck: "false", autocapitalize: "off", autocorrect: "off",
    oninput() {
      mark(null);
      onEdit();
    },
  });

  /** @param {import("./locate.js").Span | null} span */
  function mark(span) {
    const text = `${area.value} `; // so that an empty last line has a height
    area.setAttribute("aria-invalid", String(Boolean(span)));
    if (!span) {
      copy.textContent = text;
      return;
    }
    const [start, end] = span;
    const place = h("mark", {}, text.slice(start, end));
    setChildren(copy, [text.slice(0, start), place, text.slice(end)]);
    area.setSelectionRange(start, start);
    area.focus({ preventScroll: true });
    place.scrollIntoView({ block: "nearest" });
  }

  return {
    element: h("div", { class: "editor" }, copy, area),
    mark,
    text: () => area.value,
    /** @param {string} text */
    load(text, readOnly = false) {
      area.value = text;
      area.readOnly = readOnly;
      mark(null);
    },
  };
}
