// What a page is given, and what every page starts with. A page is a module that exports `show(page)`.

import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */

/** @typedef {{ isAdmin: boolean, hasKafka: boolean }} Worker */

/**
 * @typedef {object} Page
 * @property {HTMLElement} root is empty, and spaces its children evenly.
 * @property {string[]} segments is the decoded path after the route's prefix.
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal is aborted when the user leaves.
 * @property {Worker} worker
 */

/**
 * The top of a page. It also names the browser's tab.
 * @param {string} title
 * @param {{ trail?: [name: string, href: string][], beside?: Child, summary?: Child, actions?: Child }} [parts]
 */
export function heading(title, { trail, beside, summary, actions } = {}) {
  document.title = `${title} · Rowtide`;
  return h("header", { class: "heading" },
    h("div", {},
      trail && h("nav", { class: "trail", "aria-label": "Breadcrumb" }, trail.map(([name, href]) => h("a", { href }, name))),
      h("div", { class: "cluster" }, h("h1", {}, title), beside),
      summary && h("div", { class: "muted" }, summary)),
    actions && h("div", { class: "cluster" }, actions));
}

/** @param {string} name */
export function pipelineHref(name) {
  return `#/pipelines/${encodeURIComponent(name)}`;
}
