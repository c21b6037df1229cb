// A new job: from an example, from a file, from an earlier job (?from=ID) or typed in.
import { ApiError, draftOf, submit } from "./api.js";
import { h, setChildren } from "./dom.js";
import { asCurl, draftOfFile } from "./drafts.js";
import { makeEditor } from "./editor.js";
import { watchConnection } from "./events.js";
import { count, duration, placeOf } from "./format.js";
import { makeGallery } from "./gallery.js";
import { submitAndOpen } from "./jobs.js";
import { locate } from "./locate.js";
import { button, notice, toast } from "./widgets.js";

const FORMATS = ["json", "csv", "geojson", "tsplib", "gset"];
/**
 * The formats that serve several types of job. The daemon's default is first.
 * @type {Record<string, string[]>}
 */
const FILE_TYPES = { csv: ["tsp", "chain"], gset: ["minimize", "sample", "normalize"] };
const MOST_EDITED_BYTES = 100000;
const FIRST_JOB = `{
  "type": "tsp",
  "random": {"cities": 2000},
  "initial_tour": "random",
  "time_limit": 5
}
`;

/** @param {HTMLElement} target @param {(file: File) => void} take @param {AbortSignal} signal */
function makeDropZone(target, take, signal) {
  const input = h("input", {
    type: "file",
    onchange() {
      if (input.files?.length) take(input.files[0]);
      input.value = "";
    },
  });
  for (const name of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      target.classList.toggle("dragging", name === "dragover");
      if (name === "drop") take(event.dataTransfer.files[0]);
    }, { signal });
  }
  return h("label", { class: "drop" }, input, "Drop a CSV, GeoJSON, TSPLIB, Gset or JSON file, or ",
    h("u", {}, "choose one"));
}

function makeForm() {
  /**
   * Until it is edited, a file is sent byte for byte.
   * @type {Draft | null}
   */
  let untouched = null;
  const verdict = h("div", { class: "stack verdict", role: "alert" });
  const editor = makeEditor(() => {
    untouched = null;
    verdict.replaceChildren();
  });
  const format = h("select", { "aria-label": "Format", onchange: () => offerTypes() },
    ...FORMATS.map((name) => h("option", {}, name)));
  const type = h("select", { "aria-label": "Job type", hidden: true });
  const options = h("input", { placeholder: "time_limit=5&seed=1", spellcheck: "false" });

  function offerTypes() {
    const types = FILE_TYPES[format.value] ?? [];
    setChildren(type, types.map((name) => h("option", {}, name)));
    type.hidden = types.length === 0;
  }

  /** @param {Draft} given */
  async function load(given) {
    const isLarge = given.body.size > MOST_EDITED_BYTES;
    editor.load(await given.body.slice(0, MOST_EDITED_BYTES).text(), isLarge);
    untouched = given;
    const query = new URLSearchParams(given.query);
    format.value = query.get("format") ?? "json";
    query.delete("format");
    offerTypes();
    if (FILE_TYPES[format.value]?.includes(query.get("type") ?? "")) {
      type.value = String(query.get("type"));
      query.delete("type");
    }
    options.value = String(query);
    setChildren(verdict, [isLarge && notice("", `this is the start of ${count(given.body.size)} ` +
      "bytes: too many to edit here, but all of them will be sent")]);
  }

  /** @returns {Draft} */
  function draft() {
    const query = new URLSearchParams(options.value.trim());
    if (format.value !== "json") query.set("format", format.value);
    if (type.selectedIndex > 0 && !query.has("type")) query.set("type", type.value);
    return { body: new Blob([editor.text()]), ...untouched, query: String(query) };
  }

  /** @param {() => Promise<unknown>} send */
  async function attempt(send) {
    editor.mark(null);
    verdict.replaceChildren();
    try {
      await send();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const { problem } = error;
      setChildren(verdict, [notice("error", problem.detail, placeOf(problem))]);
      const isWhole = draft().body.size <= MOST_EDITED_BYTES || !untouched;
      if (isWhole) editor.mark(locate(editor.text(), problem, format.value === "json"));
    }
  }

  async function check() {
    const { type: name, estimated_seconds: seconds } = await submit(draft(), true);
    const time = seconds ? `, of very roughly ${duration(seconds)}` : "";
    setChildren(verdict, [notice("fine", `this is a valid ${name} job${time}`)]);
  }

  async function copy() {
    const command = await asCurl(draft());
    setChildren(verdict, [h("pre", { class: "notice fine" }, command)]);
    // Over plain HTTP beyond loopback a page has no clipboard, so the command is also shown.
    await navigator.clipboard?.writeText(command).then(() => toast("Copied."), () => {});
  }

  const send = button("Submit", () => attempt(() => submitAndOpen(draft())),
    { class: "primary", title: "Ctrl+Enter" });
  const element = h("section", { class: "card stack" },
    h("div", { class: "options" }, h("h2", {}, "Request"), type, format), editor.element,
    h("label", { class: "options" }, "Options", options), verdict,
    h("div", { class: "actions" }, send, button("Check", () => attempt(check)),
      button("Copy as curl", copy)));
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send.click();
  });
  return { element, load };
}

/** @type {Page} */
export async function show(main, address, signal) {
  document.title = "New job · anneald";
  watchConnection(signal);
  const form = makeForm();
  const from = address.searchParams.get("from");
  /** @param {Draft} draft */
  const load = async (draft) => {
    await form.load(draft);
    form.element.scrollIntoView({ block: "nearest" });
  };
  await form.load(from ? await draftOf(encodeURIComponent(from))
    : { body: new Blob([FIRST_JOB]), query: "" });
  const gallery = await makeGallery(load);
  if (signal.aborted) return;
  const sources = h("div", { class: "stack" });
  sources.append(makeDropZone(sources, (file) => load(draftOfFile(file, file.name)), signal),
    gallery);
  main.append(h("div", { class: "heading" }, h("h1", {}, "New job")),
    h("div", { class: "row new" }, form.element, sources));
}
