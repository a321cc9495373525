// The table of a tail. A row is built once, since only new ones ever come.

import { badge, button, code, modal } from "../components.js";
import { h, replace } from "../dom.js";
import { clock } from "../format.js";
import { indented, membersOf, unquoted } from "../json.js";
import { placeholder } from "./changes.js";

/** @import { Tone } from "../components.js" */
/** @import { Json } from "../json.js" */
/** @import { Change } from "./changes.js" */
/** @import { KafkaRecord } from "./records.js" */

/** @typedef {Change | string} Entry is a change, or the text that stands for a gap. */

export const mostRows = 100;
const mostColumns = 40;

/** @type {Record<string, [label: string, tone: Tone]>} */
const operations = {
  read: ["Snapshot", "busy"], create: ["Insert", "good"], update: ["Update", "warn"], delete: ["Delete", "bad"],
  truncate: ["Truncate", "bad"], tombstone: ["Tombstone", "neutral"], value: ["Record", "neutral"],
  unreadable: ["Unreadable", "bad"], withheld: ["Withheld", "neutral"],
};

const specials = new Map([["null", "null"], ['""', "empty"], [placeholder, "unchanged"]]);

export class Grid {
  /** @type {Entry[]} Newest first. */
  #entries = [];
  /** @type {string[]} */
  #columns = [];
  #head = h("tr");
  #body = h("tbody");
  element = h("div", { class: "scroller tail", tabindex: 0, role: "group", "aria-label": "Newest records" },
    h("table", { "aria-label": "Records" }, h("thead", {}, this.#head), this.#body));

  get isEmpty() {
    return this.#entries.length === 0;
  }

  /** @param {Entry[]} entries in the order in which they happened. */
  add(entries) {
    const added = entries.slice(-mostRows).reverse();
    const wasEmpty = this.isEmpty;
    this.#entries = [...added, ...this.#entries].slice(0, mostRows);
    const present = new Set(this.#entries.toReversed().flatMap((entry) => (typeof entry === "string" ? [] : [...entry.row?.keys() ?? [], ...entry.replaced.keys()])));
    const columns = [...new Set([...this.#columns.filter((name) => present.has(name)), ...present])].slice(0, mostColumns);

    if (wasEmpty || JSON.stringify(columns) !== JSON.stringify(this.#columns)) {
      this.#columns = columns;
      const titles = ["Time", "Change", ...(columns.length > 0 ? columns : ["Value"]), "Record"];
      replace(this.#head, titles.map((title) => h("th", { scope: "col" }, title)));
      replace(this.#body, this.#entries.map((entry) => this.#row(entry, "")));
      return;
    }
    this.#body.prepend(...added.map((entry) => this.#row(entry, "arrived")));
    while (this.#body.rows.length > mostRows) this.#body.deleteRow(-1);
  }

  /**
   * @param {Entry} entry
   * @param {string} look
   */
  #row(entry, look) {
    const width = Math.max(this.#columns.length, 1);
    if (typeof entry === "string") return h("tr", { class: "gap" }, h("td", { colspan: width + 3 }, entry));
    const { record, row, note } = entry;
    const [label, tone] = operations[record.op];
    const kind = isEvent(record) ? "Envelope" : "Record";
    return h("tr", { class: `${look} is-${record.op}` },
      h("td", { class: "muted", title: record.time }, record.time && clock(record.time)),
      h("td", {}, badge(label, tone), note && h("div", { class: "tail-note muted" }, note)),
      row?.size
        ? this.#columns.map((name) => h("td", { class: "mono" }, cell(entry, name)))
        : h("td", { class: "mono", colspan: width }, h("span", { class: "tail-value whole" }, summary(record))),
      h("td", {}, button(kind, () => inspect(kind, record), { kind: "quiet", name: `${kind} at offset ${record.offset} of partition ${record.partition}` })));
  }
}

/** @param {KafkaRecord} record */
function isEvent({ op }) {
  return ["read", "create", "update", "delete", "truncate"].includes(op);
}

/**
 * @param {Change} change
 * @param {string} name
 */
function cell({ row, replaced }, name) {
  const value = row?.get(name);
  if (!replaced.has(name)) return spelled("span", value);
  return [spelled("del", replaced.get(name)), " → ", spelled("ins", value)];
}

/**
 * @param {"span" | "del" | "ins"} tag
 * @param {Json | undefined} value
 */
function spelled(tag, value) {
  if (value === undefined) return tag !== "span" && h(tag, { class: "tail-value special" }, "absent");
  if (specials.has(value)) return h(tag, { class: "tail-value special" }, specials.get(value));
  const text = textOf(value);
  return h(tag, { class: "tail-value", title: text }, text);
}

/** @param {Json | undefined} value */
function textOf(value = "null") {
  return unquoted(value).slice(0, 300);
}

/** @param {KafkaRecord} record */
function summary({ op, key, value }) {
  switch (op) {
    case "truncate":
      return "Every row was removed.";
    case "withheld":
      return `${textOf(key)} is not shown, since it may hold a password.`;
    case "unreadable":
      return textOf(membersOf(value)?.get("__unreadable"));
    default:
      return textOf(value === "null" ? key : value);
  }
}

/**
 * @param {string} kind
 * @param {KafkaRecord} record
 */
function inspect(kind, { partition, offset, time, key, value, headers, cut }) {
  /** @type {(title: string, part: Json) => Node} */
  const section = (title, part) => h("div", { class: "field" }, h("h3", {}, title), code(indented(part), title.toLowerCase()));
  const shown = modal(kind, h("div", { class: "stack tail-record" },
    h("header", { class: "cluster" }, h("h2", {}, kind), button("Close", () => shown.close())),
    h("p", { class: "muted" }, `Partition ${partition}, offset ${offset}`, time && `, at ${time}`, ".", cut && " Long values are cut here; rowtide cat prints them whole."),
    section("Key", key),
    section("Value", value),
    headers !== "[]" && section("Headers", headers)));
}
