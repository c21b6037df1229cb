// Follows /v1/events with fetch, since EventSource cannot send a token, and reconnects.
import { call } from "./api.js";
import { part, sleep } from "./dom.js";
import { toast } from "./widgets.js";

/** The daemon sends a comment every 10 seconds, so a longer silence is a dead connection. */
const LONGEST_SILENCE_MS = 25000;
const LONGEST_RETRY_MS = 3000;

/** @typedef {(name: string, job: Job) => void} Listener */

/** @param {boolean} connected */
function showConnection(connected) {
  const label = connected ? "Connected" : "Reconnecting";
  if (connected && !part("#outage").hidden) toast("The daemon is back. Reconnected.");
  part("#outage").hidden = connected;
  part("#connection").setAttribute("aria-label", label);
  part("#connection").title = label;
}

/**
 * Returns when the stream ends.
 * @param {Response} reply @param {Listener} listener @param {() => void} onSilence
 */
async function read(reply, listener, onSilence) {
  const body = /** @type {ReadableStream<Uint8Array>} */ (reply.body);
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const timer = setTimeout(onSilence, LONGEST_SILENCE_MS);
    const chunk = await reader.read().catch(() => null);
    clearTimeout(timer);
    if (!chunk || chunk.done) return;
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      const name = /(?:^|\n)event: (\w+)/.exec(block);
      const data = /(?:^|\n)data: ([^\n]*)/.exec(block);
      if (name && data) listener(name[1], JSON.parse(data[1]));
    }
  }
}

/**
 * Calls `onOpen` at each connection, for what was missed. A hidden tab lets go of its stream: a
 * browser has only six connections to a host, for all of its tabs.
 * @param {string} query @param {AbortSignal} signal @param {Listener} listener
 */
export async function follow(query, signal, listener, onOpen = () => {}) {
  let attempt = new AbortController();
  const drop = () => attempt.abort();
  signal.addEventListener("abort", drop);
  document.addEventListener("visibilitychange", drop, { signal });
  addEventListener("pagehide", drop, { signal });
  for (let failures = 0; !signal.aborted;) {
    attempt = new AbortController();
    if (document.hidden) {
      await sleep(60000, attempt.signal);
      continue;
    }
    const reply = await call(`v1/events${query}`, { signal: attempt.signal }).catch(() => null);
    if (reply) {
      failures = 0;
      showConnection(true);
      onOpen();
      await read(reply, listener, drop);
    }
    if (attempt.signal.aborted) continue;
    showConnection(false);
    await sleep(Math.min(LONGEST_RETRY_MS, 250 * 2 ** failures++), attempt.signal);
  }
}

/**
 * For pages without jobs: a stream about none still tells of a restart.
 * @param {AbortSignal} signal
 */
export function watchConnection(signal) {
  follow(`?ids=${"0".repeat(32)}`, signal, () => {});
}
