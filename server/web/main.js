// Shows the page that the address names. Each page is loaded when it is first needed.
import { part } from "./dom.js";
import { startSession } from "./session.js";
import { startTheme } from "./theme.js";
import { notice } from "./widgets.js";

/** @type {[RegExp, () => Promise<{show: Page}>][]} */
const PAGES = [
  [/^\/new$/, () => import("./new-page.js")],
  [/^\/api$/, () => import("./reference-page.js")],
  [/^\/jobs\/[0-9a-f]{32}$/, () => import("./job-page.js")],
  [/^\/$/, () => import("./queue-page.js")],
];

let visit = new AbortController();

async function navigate() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const address = new URL(`page:${location.hash.slice(1).replace(/^\/*/, "/")}`);
  for (const link of document.querySelectorAll("nav a")) {
    const current = link.getAttribute("href") === `#${address.pathname}`;
    if (current) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  const main = part("main");
  main.replaceChildren();
  try {
    const load = PAGES.find(([pattern]) => pattern.test(address.pathname))?.[1];
    if (!load) throw new Error("there is no such page");
    const page = await load();
    if (!signal.aborted) await page.show(main, address, signal);
  } catch (error) {
    if (!signal.aborted) main.append(notice("error", /** @type {Error} */ (error).message));
  }
}

startTheme();
startSession().then(() => {
  addEventListener("hashchange", () => {
    part("main").focus({ preventScroll: true });
    scrollTo(0, 0);
    navigate();
  });
  navigate();
});
