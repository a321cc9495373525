// The step that chooses tables and columns.

import { badge, button, card, empty, loading, notice, table } from "../components.js";
import { h } from "../dom.js";
import { compact, plural } from "../format.js";
import { ask, titleOf } from "./draft.js";
import { tick } from "./fields.js";
import { Picker } from "./picker.js";
import { previewer } from "./preview.js";
import { check, problemList, problemOf, problemText, stepForm } from "./step.js";

/** @import { DraftColumn, DraftInventory, DraftTable } from "../wire.js" */
/** @import { Step } from "./step.js" */

/** @param {Step} step */
export function showTables(step) {
  const { draft, signal } = step;
  /** @type {DraftInventory | undefined} */
  let inventory;
  // A box that has been clicked no longer follows its attribute, so a change from elsewhere makes new ones.
  let generation = 0;
  /** @type {Picker<DraftTable>} */
  const picker = new Picker(() => form.render());
  /** @type {ReturnType<typeof previewer>} */
  let preview;
  const form = stepForm(step, { view, submit, actions: button("Read tables again", load, { icon: "restart" }) });
  let loaded = load();

  async function load() {
    /** @type {Promise<DraftInventory>} */
    const asked = ask("tables", draft.sourceAlone, signal);
    inventory = await asked.catch((error) => ({ problems: [problemOf(error)], documents: false, tables: [] }));
    if (signal.aborted) return;
    if (inventory.problems.length > 0) step.changed();
    draft.tables = picker.tables = inventory.tables;
    preview = previewer(step, form.render);
    generation++;
    form.reset();
  }

  async function submit() {
    await loaded;
    if (inventory?.problems.length) await (loaded = load());
    if (inventory?.problems.length) return [problemOf("The tables could not be read.")];
    if (draft.tables.length > 0 && draft.ticked.length === 0) return [problemOf("Tick at least one table.")];
    return check(step, { ...draft.sourceAlone, tables: draft.untyped.tables });
  }

  /**
   * @param {DraftTable[]} tables
   * @param {boolean} isTicked
   */
  function setTicked(tables, isTicked) {
    for (const each of tables) draft.decisionsOn(each).isTicked = isTicked;
    changed();
  }

  function changed() {
    step.changed();
    form.reset();
  }

  /** @param {boolean} isTicked */
  function setMatches(isTicked) {
    generation++;
    setTicked(picker.matches, isTicked);
  }

  function view() {
    if (!inventory) return loading("Reading the tables");
    if (inventory.problems.length > 0) return problemList(inventory.problems);
    if (inventory.tables.length === 0) return empty("There are no tables", "The database has none yet, or this user may not see them.");
    const skipped = draft.tables.filter((each) => each.problems.length > 0 && !draft.isTicked(each)).length;
    return [
      h("div", { class: "cluster scope" },
        h("p", { class: "cluster", role: "status" }, h("strong", {}, draft.scope), skipped > 0 && badge(`${plural(skipped, "table")} left out for a problem`, "warn")),
        draft.isEverything && laterTables()),
      picker.view({
        actions: [
          button("All", () => setMatches(true), { kind: "quiet", name: "Tick all that match" }),
          button("None", () => setMatches(false), { kind: "quiet", name: "Tick none that match" }),
        ],
        before: (each) => tick(titleOf(each), draft.isTicked(each), (isTicked) => setTicked([each], isTicked), { "data-key": generation }),
        after: ({ problems, rows }) => (problems.length > 0 ? badge("Problem", "warn") : rows !== null && h("span", { class: "muted small" }, `~${rows < 1000 ? plural(rows, "row") : `${compact(rows)} rows`}`)),
        detail: (each) => [
          each.problems.length > 0 && notice("warn", "This table cannot be captured as it is", each.problems.map(problemText)),
          !inventory?.documents && columns(each),
          preview(each),
        ],
      }),
    ];
  }

  function laterTables() {
    const label = "Include tables that are created later";
    return h("label", { class: "column" }, tick(label, draft.wantsLaterTables, (isTicked) => {
      draft.wantsLaterTables = isTicked;
      changed();
    }), label);
  }

  /** @param {DraftTable} chosen */
  function columns(chosen) {
    const { excluded } = draft.decisionsOn(chosen);
    /** @param {DraftColumn} column */
    const name = ({ name }) => h("label", { class: "column" },
      tick(`Column ${name}`, !excluded.has(name), (isTicked) => {
        excluded[isTicked ? "delete" : "add"](name);
        changed();
      }, { disabled: chosen.key.includes(name) }),
      h("span", { class: "mono" }, name),
      chosen.key.includes(name) && badge("Key", "busy"));
    return card({ title: titleOf(chosen) }, table("Columns", [
      { title: "Column", cell: name },
      { title: "Type", cell: ({ type }) => h("span", { class: "mono muted" }, type) },
      { title: "Null", class: "muted wide", cell: ({ nullable }) => (nullable ? "Allowed" : "Never") },
    ], chosen.columns, ({ name }) => ({ "data-key": name, class: excluded.has(name) ? "excluded" : null })));
  }
}
