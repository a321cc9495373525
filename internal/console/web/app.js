// Starts the console, and shows the page that the URL's fragment names.

import { poll } from "./api.js";
import { badge, empty, link, loading, notice } from "./components.js";
import { h, patch, replace } from "./dom.js";
import * as overview from "./pipelines/overview.js";
import * as pipeline from "./pipelines/pipeline.js";
import * as slots from "./slots/page.js";
import * as topics from "./topics/page.js";
import * as wizard from "./wizard/page.js";

/** @import { Page, Worker } from "./page.js" */
/** @import { Overview } from "./wire.js" */

/** @type {{ prefix: string, section: string, show: (page: Page) => void }[]} */
const routes = [
  { prefix: "/pipelines", section: "Pipelines", show: pipeline.show },
  { prefix: "/new", section: "Pipelines", show: wizard.show },
  { prefix: "/dev", section: "Topics", show: topics.show },
  { prefix: "/slots", section: "Slots", show: slots.show },
  { prefix: "", section: "Pipelines", show: overview.show },
];

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let visit = new AbortController();

/** @param {Worker} worker */
function navigate(worker) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [, address, query] = location.hash.match(/^#?([^?]*)\??(.*)$/) ?? [];
  const route = routes.find(({ prefix }) => `${address}/`.startsWith(`${prefix}/`));
  const segments = decode(address.slice(route?.prefix.length));
  const root = h("div", { class: "page" });
  document.querySelector("dialog")?.close();
  showSections(worker, route?.section);
  replace(main, root);
  scrollTo(0, 0);

  if (!route || !segments || (!route.prefix && segments.length > 0)) {
    replace(root, empty("There is no such page", "The address may have been cut short.", link("See all pipelines", "#/")));
    return;
  }
  route.show({ root, segments, query: new URLSearchParams(query), signal, worker });
}

/** @param {string} address */
function decode(address) {
  try {
    return address.split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    return undefined;
  }
}

/**
 * @param {Worker} worker
 * @param {string | undefined} current
 */
function showSections(worker, current) {
  /** @type {(name: string, href: string) => Node} */
  const section = (name, href) => h("a", { href, "aria-current": name === current ? "page" : null }, name);
  patch(
    /** @type {Element} */ (document.getElementById("sections")),
    section("Pipelines", "#/"),
    worker.hasKafka && section("Topics", "#/dev/kafka/local/topics"),
    section("Slots", "#/slots"),
    !worker.isAdmin && badge("Read-only"),
  );
}

replace(main, loading());
poll("pipelines", {
  signal: visit.signal,
  /** @param {Overview} reply */
  show({ role, has_kafka }) {
    const worker = { isAdmin: role === "admin", hasKafka: has_kafka };
    addEventListener("hashchange", () => {
      navigate(worker);
      main.focus({ preventScroll: true });
    });
    navigate(worker);
  },
  fail: (error) => patch(main, notice("bad", "The console cannot start", error.message)),
});
