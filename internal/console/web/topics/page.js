// Topics as the files of a folder, and the folders above that.

import { poll } from "../api.js";
import { empty, link, loading, notice, search, table } from "../components.js";
import { h, patch, replace } from "../dom.js";
import { count, plural } from "../format.js";
import { icon } from "../icons.js";
import { heading } from "../page.js";
import { connectorLinks, folder, hrefOf, recordCount, size, trailOf } from "./parts.js";
import { showTopic } from "./topic.js";

/** @import { Page } from "../page.js" */
/** @import { BrowseTopic, Topics } from "../wire.js" */

const mostListed = 500;

/** @param {Page} page */
export function show(page) {
  const names = ["dev", ...page.segments];
  if (!page.worker.hasKafka) {
    replace(page.root, heading("Topics"), empty("This worker has no Kafka", "Its pipelines go straight from source to destination.", link("See all pipelines", "#/")));
  } else if (names.length > folder.length + 1 || names.slice(0, folder.length).some((name, i) => name !== folder[i])) {
    replace(page.root, empty("There is no such path", `Topics are in /${folder.join("/")}.`, link("See all topics", hrefOf(folder))));
  } else if (names.length > folder.length) {
    showTopic(page, names[folder.length]);
  } else if (names.length === folder.length) {
    showList(page);
  } else {
    const child = folder.slice(0, names.length + 1);
    replace(page.root,
      heading(names[names.length - 1], { trail: trailOf(names.slice(0, -1)) }),
      h("div", { class: "card" }, table("Folders", [{ title: "Name", cell: (path) => entry("folder", path) }], [child])));
  }
}

/**
 * @param {"folder" | "stream"} drawing
 * @param {string[]} path
 */
function entry(drawing, path) {
  return h("a", { class: "topic-entry", href: hrefOf(path) }, icon(drawing), path.at(-1));
}

/** @param {Page} page */
function showList({ root, signal }) {
  /** @type {BrowseTopic[] | undefined} */
  let topics;
  let wanted = "";
  const body = h("div", { class: "stack" }, loading());
  const draw = () => topics && patch(body, listing(topics, wanted));
  const filter = search("Filter topics", (text) => {
    wanted = text;
    draw();
  });
  replace(root, heading("topics", { trail: trailOf(folder.slice(0, -1)), actions: filter }), body);
  poll("topics", {
    signal,
    every: 5000,
    /** @param {Topics} reply */
    show(reply) {
      // Workers' own topics are seldom what anybody came for.
      topics = reply.topics.sort((a, b) => Number(a.name.startsWith("_")) - Number(b.name.startsWith("_")));
      draw();
    },
    fail: (error) => patch(body, notice("bad", "The topics cannot be listed", error.message)),
  });
}

/**
 * @param {BrowseTopic[]} topics
 * @param {string} wanted
 */
function listing(topics, wanted) {
  const matching = topics.filter(({ name }) => name.toLowerCase().includes(wanted));
  if (topics.length === 0) return empty("No topics yet", "A pipeline to Kafka makes one for each table.", link("Create a pipeline", "#/new"));
  if (matching.length === 0) return empty("No topic matches", "Try a part of its name.");
  return [
    h("div", { class: "card" }, table("Topics", [
      { title: "Topic", cell: ({ name }) => entry("stream", [...folder, name]) },
      { title: "Pipelines", class: "wide", cell: connectorLinks },
      { title: "Partitions", class: "number wide", cell: ({ partitions }) => count(partitions) },
      { title: "Records, at most", class: "number", cell: recordCount },
      { title: "Size", class: "number wide", cell: size },
    ], matching.slice(0, mostListed), ({ name }) => ({ "data-key": name }))),
    matching.length > mostListed && h("p", { class: "muted" }, `Filter to see the other ${plural(matching.length - mostListed, "topic")}.`),
  ];
}
