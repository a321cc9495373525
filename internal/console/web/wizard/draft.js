// What the user has typed and ticked so far. It lives in memory alone, since it holds passwords, and outlasts a visit to
// another page. The worker turns it into a config.

import { call } from "../api.js";
import { count, plural } from "../format.js";

/** @import { DraftForm, DraftForms, DraftName, DraftTable } from "../wire.js" */

/** @typedef {{ schema: string, table: string, excluded?: string[], types?: Record<string, string> }} Choice */

/** A source or a destination. It keeps what was typed into each of its forms. */
export class End {
  /** @type {Map<DraftForm, Record<string, string>>} */
  #typed = new Map();

  /** @param {DraftForm[]} forms */
  constructor(forms) {
    this.forms = forms;
    this.form = forms[0];
  }

  get values() {
    return remembered(this.#typed, this.form, () => ({ ...this.form.preset }));
  }

  get fields() {
    return this.form.groups.flatMap((group) => group.fields);
  }
}

/**
 * What the user has decided about one table.
 * @typedef {object} Decisions
 * @property {boolean} [isTicked]
 * @property {Set<string>} excluded
 * @property {Map<DraftForm, Map<string, string>>} types are by destination, since each has its own.
 */

export class Draft {
  /** @type {Map<string, Decisions>} */
  #decisions = new Map();
  name = "";
  wantsLaterTables = true;
  /** How many steps have been passed since they last changed. */
  passed = 0;
  /** @type {DraftTable[]} */
  tables = [];
  /** @type {string[]} */
  warnings = [];

  /** @param {DraftForms} forms */
  constructor(forms) {
    this.source = new End(forms.sources);
    this.destination = new End(forms.destinations);
  }

  /** @param {DraftName} table */
  decisionsOn(table) {
    return remembered(this.#decisions, keyOf(table), () => ({ excluded: new Set(), types: new Map() }));
  }

  /** @param {DraftName} table */
  typesOf(table) {
    return remembered(this.decisionsOn(table).types, this.destination.form, () => new Map());
  }

  /** @param {DraftTable} table */
  isTicked(table) {
    return this.decisionsOn(table).isTicked ?? table.problems.length === 0;
  }

  get ticked() {
    return this.tables.filter((table) => this.isTicked(table));
  }

  /**
   * @param {DraftTable} table
   * @returns {Choice}
   */
  choiceOf(table) {
    const { excluded } = this.decisionsOn(table);
    const types = [...this.typesOf(table)].filter(([column, type]) => type && !excluded.has(column));
    const left = table.columns.map((column) => column.name).filter((column) => excluded.has(column));
    return {
      schema: table.schema,
      table: table.table,
      excluded: left.length > 0 ? left : undefined,
      types: types.length > 0 ? Object.fromEntries(types) : undefined,
    };
  }

  /** Whether every table is taken as it is. Only then can the config do without a list, and so take later tables too. */
  get isEverything() {
    return this.tables.every((table) => {
      const { excluded, types } = this.choiceOf(table);
      return this.isTicked(table) && !excluded && !types;
    });
  }

  get choices() {
    return this.isEverything && this.wantsLaterTables ? [] : this.ticked.map((table) => this.choiceOf(table));
  }

  /** Says in words which tables are captured. */
  get scope() {
    const ticked = this.ticked.length;
    if (this.tables.length > 0 && ticked === 0) return "No table is chosen";
    if (this.choices.length === 0) return `Every table: ${count(ticked)} now, and any that is created later`;
    return `${count(ticked)} of ${plural(this.tables.length, "table")}, and none that is created later`;
  }

  /** The body of a call about the source alone. */
  get sourceAlone() {
    return { config: filled(this.source.values) };
  }

  /** The body of a call about the whole pipeline. */
  get whole() {
    const config = filled({ ...this.source.values, ...this.destination.values, name: this.name });
    return { config, destination: this.destination.form.id, tables: this.choices };
  }

  /** Is {@link whole} with the usual types, so that a mistaken one cannot bar the way to the step that mends it. */
  get untyped() {
    return { ...this.whole, tables: this.choices.map(withoutTypes) };
  }
}

/**
 * @template Reply
 * @param {"check" | "tables" | "types" | "preview" | "config"} question
 * @param {object} body
 * @param {AbortSignal} signal
 * @returns {Promise<Reply>}
 */
export function ask(question, body, signal) {
  return call("POST", `drafts/${question}`, { body, signal });
}

/**
 * An empty field sets no property.
 * @param {Record<string, string>} values
 */
export function filled(values) {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== ""));
}

/** @param {Choice} choice */
export function withoutTypes(choice) {
  return { ...choice, types: undefined };
}

/** @param {DraftName} name */
export function keyOf({ schema, table }) {
  return JSON.stringify([schema, table]);
}

/** @param {DraftName} name */
export function titleOf({ schema, table }) {
  return `${schema}.${table}`;
}

/**
 * @template Key, Value
 * @param {Map<Key, Value>} map
 * @param {Key} key
 * @param {() => NoInfer<Value>} first
 */
function remembered(map, key, first) {
  const value = map.get(key) ?? first();
  map.set(key, value);
  return value;
}
