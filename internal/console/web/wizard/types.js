// The step that shows each column's type at the destination, and takes another.

import { badge, card, empty, loading, table } from "../components.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { ask, titleOf } from "./draft.js";
import { Picker } from "./picker.js";
import { check, problemList, problemOf, stepForm } from "./step.js";

/** @import { DraftMappedColumn, DraftMappedTable, DraftMapping } from "../wire.js" */
/** @import { Step } from "./step.js" */

/** @param {Step} step */
export function showTypes(step) {
  const { draft, signal } = step;
  /** @type {DraftMapping | undefined} */
  let mapping;
  /** @type {Picker<DraftMappedTable>} */
  const picker = new Picker(() => form.render());
  const form = stepForm(step, { view, submit });
  load().then(form.render);

  async function load() {
    /** @type {Promise<DraftMapping>} */
    const asked = ask("types", draft.whole, signal);
    // The columns stay in view after a failure, so that a type which has caused it can be put right.
    const reply = await asked.catch((error) => ({ problems: [problemOf(error)], overridable: false, tables: [] }));
    mapping = mapping && reply.problems.length > 0 ? { ...mapping, problems: reply.problems } : reply;
    picker.tables = mapping.tables;
    return mapping;
  }

  async function submit() {
    const { problems, tables } = await load();
    const troubled = tables.find((each) => each.problems.length > 0);
    if (troubled) picker.current = troubled;
    if (problems.length > 0 || troubled) return [problemOf("Put right what is shown above, or go back and leave the table out.")];
    return check(step, draft.whole);
  }

  function view() {
    if (!mapping) return loading("Working out the types");
    return [
      h("p", { role: "status" }, h("strong", {}, draft.scope)),
      problemList(mapping.problems),
      mapping.tables.length > 0 && picker.view({ after: mark, detail }),
      mapping.tables.length + mapping.problems.length === 0 && empty("There are no tables yet", "Each gets its types when it appears."),
    ];
  }

  /** @param {DraftMappedTable} mapped */
  function mark(mapped) {
    if (mapped.problems.length > 0) return badge("Problem", "bad");
    return [...draft.typesOf(mapped).values()].some(Boolean) && badge("Changed", "busy");
  }

  /** @param {DraftMappedTable} mapped */
  function detail(mapped) {
    /** @param {DraftMappedColumn} column */
    const type = (column) => (mapping?.overridable ? override(mapped, column) : h("span", { class: "mono" }, column.type));
    const target = mapped.target && h("span", { class: "target mono" }, icon("arrow"), " ", mapped.target);
    return [
      problemList(mapped.problems),
      card({ title: titleOf(mapped), actions: target },
        mapping?.overridable && mapped.columns.length > 0 && h("p", { class: "muted small caption" }, "To give a column another type, write it as the destination spells it."),
        mapped.columns.length === 0 ? h("p", { class: "muted" }, "Its columns follow from its data.") : table("Types", [
          { title: "Column", cell: ({ name, key }) => h("span", { class: "column" }, h("span", { class: "mono" }, name), key && badge("Key", "busy")) },
          { title: "At the source", class: "wide", cell: ({ source_type }) => h("span", { class: "mono muted" }, source_type) },
          { title: "At the destination", cell: type },
        ], mapped.columns, ({ name }) => ({ "data-key": name }))),
    ];
  }

  /**
   * @param {DraftMappedTable} mapped
   * @param {DraftMappedColumn} column
   */
  function override(mapped, { name, default: usual }) {
    const types = draft.typesOf(mapped);
    /** @param {Event} event */
    function input(event) {
      types.set(name, /** @type {HTMLInputElement} */ (event.currentTarget).value.trim());
      step.changed();
      form.render();
    }
    return h("input", { class: "mono override", "aria-label": `Type of ${name}`, placeholder: usual, value: types.get(name), spellcheck: "false", on: { input } });
  }
}
