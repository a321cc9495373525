// One topic: its live tail and its schema.

import { path, poll } from "../api.js";
import { badge, card, code, empty, link, loading, notice, table } from "../components.js";
import { h, patch, replace } from "../dom.js";
import { plural } from "../format.js";
import { heading } from "../page.js";
import { connectorLinks, folder, hrefOf, size, trailOf } from "./parts.js";
import { tail } from "./tail.js";

/** @import { Page } from "../page.js" */
/** @import { BrowseField, BrowseSchema, TopicDetail } from "../wire.js" */

/** @type {Record<string, string>} */
const notations = {
  "json-with-schema": "JSON with schemas", json: "JSON", avro: "Avro", scalar: "Plain values", text: "Text", bytes: "Bytes",
};

/**
 * @param {Page} page
 * @param {string} name
 */
export function showTopic({ root, signal, worker }, name) {
  const summary = h("span", {}, "\u00a0");
  const body = h("div", { class: "stack" }, loading());
  replace(root, heading(name, { trail: trailOf(folder), summary }), body);
  if (!worker.isAdmin) {
    replace(body, empty("Records are for admins", "Your login is read-only, and a topic holds the rows of a table.", link("See all topics", hrefOf(folder))));
    return;
  }
  const schema = h("div", { class: "stack" });
  poll(path`topics/${name}`, {
    signal,
    every: 10_000,
    /** @param {TopicDetail} topic */
    show(topic) {
      patch(summary, `${plural(topic.partitions, "partition")} · ${size(topic)}`,
        topic.connectors.length > 0 && [" · used by ", connectorLinks(topic)]);
      patch(schema, schemaCard(topic.schema));
      if (schema.isConnected) return;
      const command = code(`rowtide cat --unwrap-cdc --follow /${folder.join("/")}/${name}`, "command");
      replace(body, tail(name, signal), h("div", { class: "topic-details" }, schema, card({ title: "In a terminal" }, command)));
    },
    fail(error) {
      const failure = error.status === 404
        ? empty("There is no such topic", "It will show here as soon as it is created.", link("See all topics", hrefOf(folder)))
        : notice("bad", "The topic cannot be read", error.message);
      patch(schema.isConnected ? schema : body, failure);
    },
  });
}

/** @param {BrowseSchema} schema */
function schemaCard({ notation, envelope, key, row, value }) {
  const keyed = new Set(key.map(({ name }) => name));
  return card({ title: "Schema", actions: [envelope && badge("Debezium events"), notation && badge(notations[notation])] },
    row.length > 0
      ? table("Columns", [
        { title: "Column", cell: ({ name }) => h("code", {}, name) },
        { title: "Type", cell: ({ type }) => type },
        { title: "Notes", class: "muted", cell: ({ name, optional }) => [keyed.has(name) && "key", !optional && "not null"].filter(Boolean).join(", ") },
      ], row, ({ name }) => ({ "data-key": name }))
      : h("p", { class: "muted" }, notation ? "Its values have no fixed columns." : "No recent record has a value to tell it by."),
    notation === "json" && h("p", { class: "muted small" },
      "These records carry no schema, so values are shown as they were written: a decimal may be base64, and a time a number."),
    envelope && h("details", {}, h("summary", {}, "Schema of the envelope"), h("pre", { class: "topic-outline" }, outline(value, ""))));
}

/**
 * @param {BrowseField[]} fields
 * @param {string} indent
 * @returns {string}
 */
function outline(fields, indent) {
  return fields.map((field) => `${indent}${field.name}: ${field.type}\n${outline(field.fields ?? [], `${indent}  `)}`).join("");
}
