// One page of the list, kept live. Its cost does not depend on how many jobs there are.
import { get } from "./api.js";
import { h, paced, part, passFocus, setChildren, setText } from "./dom.js";
import { follow } from "./events.js";
import { age, number } from "./format.js";
import { TYPES, cancel, hasEnded, progressText, remove, runAgain, titleOf } from "./jobs.js";
import { button, notice, tabs } from "./widgets.js";

const STATUSES = ["", "queued", "running", "succeeded", "failed", "canceled"];
const COLUMNS = ["Job", "Type", "Status", "Progress", "Best", "Age", "Actions"];
const RELOAD_REST_MS = 300;

/** @param {Job} job */
function makeRow(job) {
  const status = h("span", { class: "status" });
  const bar = h("progress", { "aria-label": "Progress" });
  const phase = h("small");
  const best = h("td", { class: "number" });
  const since = h("td", { class: "number soft", title: new Date(job.created_at).toLocaleString() });
  const stop = button("Cancel", () => cancel(job), { class: "quiet" });
  const again = button("Run again", () => runAgain(job), { class: "quiet" });
  const link = h("a", { href: `#/jobs/${job.id}`, title: job.name }, titleOf(job));
  const element = h("tr", { "data-id": job.id },
    h("td", {}, link),
    h("td", {}, h("span", { class: "tag" }, job.type)),
    h("td", {}, status), h("td", {}, bar, phase), best, since,
    h("td", { class: "number" }, stop, again,
      button("Delete", () => remove(job), { class: "quiet" })));
  const tick = () => setText(since, age(job.created_at));
  /** @param {Job} now */
  function update(now) {
    element.dataset.status = now.status;
    setText(status, now.status);
    setText(phase, now.error?.detail ?? progressText(now));
    const value = now.progress[now.type === "integrate" ? "current" : "best"];
    setText(best, number(now.error ? null : value));
    bar.value = now.progress.fraction;
    bar.hidden = now.status !== "running";
    if (hasEnded(now)) passFocus(stop, link);
    stop.hidden = hasEnded(now);
    again.hidden = !hasEnded(now);
    tick();
  }
  return { element, update, tick };
}

/** Rows that stay are not moved, so that they keep the keyboard's focus. */
function makeList() {
  const body = h("tbody");
  /** @type {Map<string, ReturnType<typeof makeRow>>} */
  const rows = new Map();
  /** @param {Job[]} jobs */
  function replace(jobs) {
    const kept = new Set(jobs.map((job) => job.id));
    for (const [id, row] of rows) {
      if (kept.has(id)) continue;
      const neighbour = row.element.nextElementSibling ?? row.element.previousElementSibling;
      passFocus(row.element, neighbour?.querySelector("a") ?? part("main .primary"));
      row.element.remove();
      rows.delete(id);
    }
    jobs.forEach((job, i) => {
      const row = rows.get(job.id) ?? makeRow(job);
      rows.set(job.id, row);
      row.update(job);
      if (body.children[i] !== row.element) body.insertBefore(row.element, body.children[i]);
    });
  }
  const names = COLUMNS.map((name, i) => h("th", { class: i > 3 && "number" }, name));
  return { element: h("table", {}, h("thead", {}, h("tr", {}, ...names)), body), rows, replace };
}

/** @type {Page} */
export async function show(main, address, signal) {
  document.title = "Queue · anneald";
  const query = address.searchParams;
  const list = makeList();
  const message = h("div");
  let nextCursor = "";
  /**
   * Events that came while the list was on its way are newer.
   * @type {Map<string, Job> | null}
   */
  let overtaken = null;

  async function load() {
    const newer = overtaken = new Map();
    try {
      const page = await get(`v1/jobs?${query}`, signal);
      list.replace(page.jobs.map((/** @type {Job} */ job) => newer.get(job.id) ?? job));
      nextCursor = page.next_cursor;
      older.hidden = !nextCursor;
      newest.hidden = !query.has("cursor");
      list.element.hidden = page.jobs.length === 0;
      setChildren(message, [list.element.hidden && h("p", { class: "empty" },
        String(query) ? "No job matches. " : "No jobs yet. ",
        h("a", { href: "#/new" }, "Start one from an example"))]);
    } catch (error) {
      setChildren(message, [notice("error", /** @type {Error} */ (error).message)]);
    }
    overtaken = null;
  }
  const reload = paced(load, () => RELOAD_REST_MS, signal);

  /** @param {string} key @param {string} value */
  function choose(key, value) {
    query.delete("cursor");
    if (value) query.set(key, value);
    else query.delete(key);
    history.replaceState(null, "", String(query) ? `#/?${query}` : "#/");
    reload();
  }

  const types = h("select", { "aria-label": "Type", onchange: () => choose("type", types.value) },
    ...["", ...TYPES].map((type) => h("option", { value: type }, type || "all types")));
  types.value = query.get("type") ?? "";
  const newest = button("Newest", () => choose("cursor", ""), { hidden: true });
  const older = button("Older", () => choose("cursor", nextCursor), { hidden: true });
  main.append(
    h("div", { class: "heading" }, h("h1", {}, "Queue"),
      h("a", { class: "button primary", href: "#/new" }, "New job")),
    h("div", { class: "heading" },
      tabs("Status", STATUSES, query.get("status") ?? "", (status) => choose("status", status)),
      types),
    h("div", { class: "card queue" }, list.element, message),
    h("div", { class: "actions pager" }, newest, older));

  reload();
  follow("", signal, (name, job) => {
    const row = list.rows.get(job.id);
    if (name !== "deleted") {
      overtaken?.set(job.id, job);
      row?.update(job);
    }
    const matches = name !== "deleted" && (query.get("type") ?? job.type) === job.type &&
      (query.get("status") ?? job.status) === job.status;
    if (name !== "progress" && (overtaken || matches !== Boolean(row))) reload();
  }, reload);
  const clock = setInterval(() => list.rows.forEach((row) => row.tick()), 1000);
  signal.addEventListener("abort", () => clearInterval(clock));
}
