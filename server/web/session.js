// The token: asked for once, kept by the browser, and sent only in a header.
import { part } from "./dom.js";

const KEY = "anneald.token";
const dialog = /** @type {HTMLDialogElement} */ (part("#sign-in"));
const field = /** @type {HTMLInputElement} */ (part("#token"));
/** @type {Promise<void> | null} */
let asking = null;

export function token() {
  return localStorage.getItem(KEY);
}

/** All requests that need a token wait for the same answer. */
export function askForToken() {
  if (asking) return asking;
  part("#sign-in-error").textContent = token() ? "This is not the daemon's token." : "";
  localStorage.removeItem(KEY);
  part("#sign-out").hidden = true;
  dialog.showModal();
  asking = new Promise((resolve) => {
    dialog.onsubmit = (event) => {
      event.preventDefault();
      localStorage.setItem(KEY, field.value.trim());
      field.value = "";
      asking = null;
      part("#sign-out").hidden = false;
      dialog.close();
      resolve();
    };
  });
  return asking;
}

export async function startSession() {
  // Escape would leave an empty page with no way back.
  dialog.addEventListener("close", () => asking && !dialog.open && dialog.showModal());
  part("#sign-out").hidden = !token();
  part("#sign-out").addEventListener("click", () => {
    localStorage.removeItem(KEY);
    location.reload();
  });
  if (token()) return;
  const health = await fetch("healthz").catch(() => null);
  if (health?.headers.has("WWW-Authenticate")) await askForToken();
}
