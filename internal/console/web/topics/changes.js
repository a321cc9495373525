// Works out each record's row, and what it changed.

import { membersOf } from "../json.js";

/** @import { Json } from "../json.js" */
/** @import { KafkaRecord } from "./records.js" */

/** @typedef {Map<string, Json>} Row */

/**
 * @typedef {object} Change
 * @property {KafkaRecord} record
 * @property {Row | undefined} row is missing if the record has none.
 * @property {Map<string, Json | undefined>} replaced holds the old value of each column that changed.
 * @property {string} [note] says how much is known of what changed.
 */

/** Debezium's stand-in for a large value that an update left as it was. */
export const placeholder = '"__debezium_unavailable_value"';

const mostRemembered = 500;

export class Changes {
  /** @type {Map<Json, Row>} The last row of each key, oldest first. */
  #seen = new Map();

  /** Call it after a gap, in which any row may have changed. */
  forget() {
    this.#seen.clear();
  }

  /**
   * @param {KafkaRecord} record
   * @returns {Change}
   */
  of(record) {
    const { key } = record;
    const seen = this.#seen.get(key);
    this.#seen.delete(key);
    const value = membersOf(record.value);
    const before = membersOf(value?.get("before"));
    const plain = { record, replaced: new Map() };

    switch (record.op) {
      case "truncate":
        this.forget();
        return { ...plain, row: undefined };
      case "delete":
        return { ...plain, row: before ?? membersOf(key) };
      case "tombstone":
        return { ...plain, row: membersOf(key) };
      case "unreadable":
      case "withheld":
        return { ...plain, row: undefined };
    }
    const row = record.op === "value" ? value : membersOf(value?.get("after"));
    if (!row) {
      const set = record.op === "update" && membersOf(membersOf(value?.get("updateDescription"))?.get("updatedFields"));
      return set ? { ...plain, row: set, note: "only the fields that were set" } : { ...plain, row };
    }
    if (key !== "null") this.#remember(key, row);
    if (record.op === "update" && before) return { record, row, replaced: differences(before, row, record.cut) };
    if (record.op !== "update" && record.op !== "value") return { ...plain, row };
    if (seen) return { record, row, replaced: differences(seen, row, record.cut), note: "against the last row seen" };
    return { ...plain, row, note: record.op === "update" ? "old row not known" : undefined };
  }

  /**
   * @param {Json} key
   * @param {Row} row
   */
  #remember(key, row) {
    this.#seen.set(key, row);
    const [oldest] = this.#seen.keys();
    if (this.#seen.size > mostRemembered) this.#seen.delete(oldest);
  }
}

/**
 * @param {Row} before
 * @param {Row} after
 * @param {boolean | undefined} isCut says that a column which one of them lacks may only have been cut off.
 */
function differences(before, after, isCut) {
  const names = [...new Set([...before.keys(), ...after.keys()])].filter((name) => {
    const values = [before.get(name), after.get(name)];
    if (values.includes(placeholder) || (isCut && values.includes(undefined))) return false;
    return values[0] !== values[1];
  });
  return new Map(names.map((name) => [name, before.get(name)]));
}
