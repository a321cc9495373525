// The step that shows each column's type at the destination, and takes another.

import { badge, card, empty, loading, table } from "../components.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { ask, titleOf } from "./draft.js";
import { Picker } from "./picker.js";
import { check, problemList, problemOf, problemText, stepForm } from "./step.js";

/** @import { DraftMappedColumn, DraftMappedTable, DraftMapping, DraftProblem } from "../wire.js" */
/** @import { Step } from "./step.js" */

/** @param {Step} step */
export function showTypes(step) {
  const { draft, signal } = step;
  /** @type {DraftMapping | undefined} */
  let mapping;
  /** @type {Picker<DraftMappedTable>} */
  const picker = new Picker(() => form.render());
  const form = stepForm(step, { view, submit, isPlaced: (problem) => picker.current?.columns.some((column) => isAbout(problem, column)) ?? false });
  const loaded = load();

  async function load() {
    /** @type {Promise<DraftMapping>} */
    const asked = ask("types", draft.untyped, signal);
    mapping = await asked.catch((error) => ({ problems: [problemOf(error)], overridable: false, tables: [] }));
    picker.tables = mapping.tables;
    form.render();
  }

  async function submit() {
    await loaded;
    /** @type {DraftMapping} */
    const { problems, overridable, tables } = await ask("types", draft.whole, signal);
    if (problems.length > 0) return problems;
    mapping = { problems, overridable, tables };
    picker.tables = tables;
    const troubled = tables.find((each) => each.problems.length > 0);
    if (!troubled) return check(step, draft.whole);
    picker.current = troubled;
    return troubled.problems;
  }

  /**
   * Tells whether a problem is with the type of a column of the table in view.
   * @param {DraftProblem} problem
   * @param {DraftMappedColumn} column
   */
  function isAbout({ property }, { name }) {
    return picker.current !== undefined && property.endsWith(`.${titleOf(picker.current)}.${name}`);
  }

  /** @param {DraftProblem[]} found */
  function view(found) {
    if (!mapping) return loading("Working out the types");
    return [
      h("p", { role: "status" }, h("strong", {}, draft.scope)),
      found.length === 0 && problemList(mapping.problems),
      picker.tables.length > 0 && picker.view({ after: mark, detail: (mapped) => detail(mapped, found) }),
      picker.tables.length + mapping.problems.length === 0 && empty("There are no tables yet", "Each gets its types when it appears."),
    ];
  }

  /** @param {DraftMappedTable} mapped */
  function mark(mapped) {
    if (mapped.problems.length > 0) return badge("Problem", "bad");
    return [...draft.typesOf(mapped).values()].some(Boolean) && badge("Changed", "busy");
  }

  /**
   * @param {DraftMappedTable} mapped
   * @param {DraftProblem[]} found
   */
  function detail(mapped, found) {
    const all = [...new Set([...mapped.problems, ...found])];
    /** @param {DraftMappedColumn} column */
    const type = (column) => (mapping?.overridable ? override(mapped, column, all.filter((problem) => isAbout(problem, column))) : h("span", { class: "mono" }, column.type));
    const target = mapped.target && h("span", { class: "target mono" }, icon("arrow"), " ", mapped.target);
    return [
      problemList(mapped.problems.filter((problem) => !found.includes(problem) && !mapped.columns.some((column) => isAbout(problem, column)))),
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
   * @param {DraftProblem[]} problems
   */
  function override(mapped, { name, default: usual }, problems) {
    const types = draft.typesOf(mapped);
    /** @param {Event} event */
    function input(event) {
      types.set(name, /** @type {HTMLInputElement} */ (event.currentTarget).value.trim());
      step.changed();
      form.render();
    }
    const attributes = { "aria-label": `Type of ${name}`, "aria-invalid": problems.length > 0, placeholder: usual, value: types.get(name) };
    return h("div", { class: "field" },
      h("input", { ...attributes, class: "override", spellcheck: "false", on: { input } }),
      problems.length > 0 && h("div", { class: "error", role: "alert" }, problems.map(problemText)));
  }
}
