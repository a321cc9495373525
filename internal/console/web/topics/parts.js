// What the list of topics and a topic's page both show.

import { h } from "../dom.js";
import { bytes, count } from "../format.js";
import { pipelineHref } from "../page.js";

/** @import { BrowseTopic } from "../wire.js" */

export const folder = ["dev", "kafka", "local", "topics"];

/** @param {string[]} path */
export function hrefOf(path) {
  return `#/${path.map(encodeURIComponent).join("/")}`;
}

/**
 * @param {string[]} path
 * @returns {[name: string, href: string][]}
 */
export function trailOf(path) {
  return path.map((name, i) => [name, hrefOf(path.slice(0, i + 1))]);
}

/** @param {BrowseTopic} topic */
export function connectorLinks({ connectors }) {
  return connectors.map((name, i) => [i > 0 && ", ", h("a", { href: pipelineHref(name) }, name)]);
}

/** @param {BrowseTopic} topic */
export function recordCount({ records }) {
  return records === null ? "–" : count(records);
}

/** @param {BrowseTopic} topic */
export function size(topic) {
  return topic.bytes === null ? "–" : bytes(topic.bytes);
}
