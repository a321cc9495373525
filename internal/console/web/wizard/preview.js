// A table's first records, as rows or as envelopes. The switch between the two is the property unwrapCdc.

import { card, code, loading } from "../components.js";
import { h } from "../dom.js";
import { indented } from "../json.js";
import { ask, withoutTypes } from "./draft.js";
import { radios } from "./fields.js";
import { problemList, problemOf } from "./step.js";

/** @import { DraftPreview, DraftRecord, DraftTable, DraftView } from "../wire.js" */
/** @import { Step } from "./step.js" */

const rows = { label: "Rows", help: "Each record is the row itself." };
const envelopes = { label: "Envelopes", help: "Each record is the whole change, with its operation and its origin." };

/**
 * Returns a view of a table, which asks for its records whenever they may differ from those that it has.
 * @param {Step} step
 * @param {() => void} render
 */
export function previewer({ draft, signal, changed }, render) {
  const { values } = draft.source;
  const canUnwrap = draft.source.fields.some(({ name }) => name === "unwrapCdc");
  let subject = "";
  let asking = new AbortController();
  /** @type {DraftPreview | undefined} */
  let preview;

  /** @param {DraftTable} chosen */
  async function follow(chosen) {
    const choice = withoutTypes(draft.choiceOf(chosen));
    if (subject === JSON.stringify(choice)) return;
    subject = JSON.stringify(choice);
    preview = undefined;
    asking.abort();
    const wanted = AbortSignal.any([signal, (asking = new AbortController()).signal]);
    const nothing = { problems: [], fields: [], records: [] };
    /** @type {Promise<DraftPreview>} */
    const asked = ask("preview", { ...draft.sourceAlone, tables: [choice], preview: { schema: chosen.schema, table: chosen.table } }, wanted);
    const reply = await asked.catch((error) => ({ problems: [problemOf(error)], unwrapped: nothing, envelopes: nothing }));
    if (wanted.aborted) return;
    preview = reply;
    render();
  }

  /** @param {typeof rows} shape */
  function choose(shape) {
    values.unwrapCdc = shape === rows ? "true" : "";
    changed();
    render();
  }

  /** @param {typeof rows} shape */
  function records(shape) {
    if (!preview) return loading("Reading the first rows");
    const view = shape === rows ? preview.unwrapped : preview.envelopes;
    const problems = [...preview.problems, ...view.problems];
    if (problems.length > 0) return problemList(problems);
    return [
      (shape === rows || !canUnwrap) && view.fields.length > 0 ? grid(view) : view.records.slice(0, 1).map(envelope),
      view.records.length === 0 && h("p", { class: "muted" }, "The table has no rows yet."),
    ];
  }

  /** @param {DraftTable} chosen */
  return (chosen) => {
    follow(chosen);
    const shape = values.unwrapCdc === "true" ? rows : envelopes;
    return card({ title: "Preview", actions: canUnwrap && radios("Shape of records", "switch", [rows, envelopes], shape, choose) },
      canUnwrap && h("p", { class: "muted small caption" }, shape.help, " This goes for all topics; a database always gets rows."),
      records(shape));
  };
}

/** @param {DraftView} view */
function grid({ fields, records }) {
  return h("div", { class: "scroller sample", tabindex: 0 },
    h("table", { "aria-label": "First rows" },
      h("thead", {}, h("tr", {}, fields.map(({ name, type, nullable }) =>
        h("th", { scope: "col" }, h("strong", { class: "mono" }, name), h("div", {}, type, nullable && ", or null"))))),
      h("tbody", {}, records.map(({ cells }) => h("tr", {}, cells.map((cell) => h("td", { class: cell === null ? "clipped muted" : "clipped" }, cell ?? "null")))))));
}

/** @param {DraftRecord} record */
function envelope({ value, clipped }) {
  return code(clipped ? value : indented(value), "first record");
}
