// Calls to the daemon. Paths are relative, so the dashboard also works under a proxy's prefix.
import { askForToken, token } from "./session.js";

export class ApiError extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/**
 * A header holds bytes, so the token goes as its UTF-8.
 * @param {string} secret
 */
function bearer(secret) {
  return { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(secret))}` };
}

/**
 * Throws an ApiError for any reply but a success. Its status is 0 if there was no reply.
 * @param {string} path @param {RequestInit} options @returns {Promise<Response>}
 */
export async function call(path, options = {}) {
  const sent = token();
  const headers = sent ? bearer(sent) : {};
  const reply = await fetch(path, { ...options, headers, cache: "no-store" }).catch(() => {
    throw new ApiError({ status: 0, code: "unreachable", detail: "the daemon is not answering" });
  });
  if (reply.ok) return reply;
  if (reply.status === 401) {
    if (token() === sent || !token()) await askForToken();
    return call(path, options);
  }
  const { status } = reply;
  // A proxy's own errors are not problem documents.
  const problem = await reply.json().catch(() => null);
  throw new ApiError({ status, code: "http_error", detail: `HTTP error ${status}`, ...problem });
}

/** @param {string} path @param {AbortSignal} [signal] @returns {Promise<any>} */
export async function get(path, signal) {
  return (await call(path, { signal })).json();
}

/**
 * A job's request, or null if it was a file.
 * @param {string} id @param {AbortSignal} signal
 */
export async function getJsonRequest(id, signal) {
  const reply = await call(`v1/jobs/${id}/request`, { signal });
  if (reply.headers.get("Content-Type") === "application/json") {
    return reply.json().catch(() => null);
  }
  await reply.body?.cancel();
  return null;
}

/** @param {string} id @returns {Promise<Draft>} */
export async function draftOf(id) {
  const reply = await call(`v1/jobs/${id}/request`);
  const query = reply.headers.get("Job-Query");
  if (query === null) throw new Error("this job's query was too long to be read back");
  return { body: await reply.blob(), query: query.slice(1) };
}

/**
 * The new job, or for a dry run what it would be.
 * @param {Draft} draft
 */
export async function submit({ body, query }, dryRun = false) {
  const parameters = new URLSearchParams(query);
  if (dryRun) parameters.set("dry_run", "true");
  const path = String(parameters) ? `v1/jobs?${parameters}` : "v1/jobs";
  return (await call(path, { method: "POST", body })).json();
}
