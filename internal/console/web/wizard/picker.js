// A list of tables beside the one that is in view. It draws only the first matches, so thousands of tables cost little.

import { button, search } from "../components.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { keyOf, titleOf } from "./draft.js";

/** @import { Child } from "../dom.js" */
/** @import { DraftName } from "../wire.js" */

const pageSize = 100;

/** @template {DraftName} Table */
export class Picker {
  #sought = "";
  #limit = pageSize;
  #currentKey = "";
  #render;
  /** @type {Table[]} */
  tables = [];

  /** @param {() => void} render */
  constructor(render) {
    this.#render = render;
  }

  /** @returns {Table | undefined} */
  get current() {
    return this.tables.find((table) => keyOf(table) === this.#currentKey) ?? this.tables[0];
  }

  /** @param {Table} table */
  set current(table) {
    this.#currentKey = keyOf(table);
  }

  get matches() {
    return this.tables.filter((table) => titleOf(table).toLowerCase().includes(this.#sought));
  }

  /**
   * @param {object} parts
   * @param {(table: Table) => Child} [parts.before]
   * @param {(table: Table) => Child} parts.after
   * @param {Child} [parts.actions]
   * @param {(table: Table) => Child} parts.detail
   */
  view({ before, after, actions, detail }) {
    const { current, matches } = this;
    const hidden = matches.length - this.#limit;
    /** @param {() => void} change */
    const update = (change) => {
      change();
      this.#render();
    };
    /** @param {Table} table */
    const entry = (table) => h("li", { "data-key": keyOf(table) },
      before?.(table),
      h("button", {
        type: "button",
        title: titleOf(table),
        "aria-label": `Show ${titleOf(table)}`,
        "aria-current": table === current,
        on: { click: () => update(() => (this.current = table)) },
      }, h("span", { class: "clipped" }, h("span", { class: "muted" }, `${table.schema}.`), table.table), after(table)));

    return h("div", { class: "picker" },
      h("section", { class: "card", "aria-label": "Tables" },
        h("header", {}, search("Search tables", (text) => update(() => (this.#sought = text))), actions),
        h("ul", {},
          matches.slice(0, this.#limit).map(entry),
          hidden > 0 && h("li", { class: "aside" }, button(`Show more of the other ${count(hidden)}`, () => update(() => (this.#limit += pageSize)), { kind: "quiet" })),
          matches.length === 0 && h("li", { class: "aside muted" }, "No table matches."))),
      current && h("div", { class: "stack", "data-key": keyOf(current) }, detail(current)));
  }
}
