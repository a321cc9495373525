// What each table has had, by operation. Only the busiest are drawn, since there may be thousands.

import { button, card, search, table } from "../components.js";
import { h, patch } from "../dom.js";
import { count } from "../format.js";

/** @import { Column } from "../components.js" */
/** @import { PipelineDetail, TableCounts } from "../wire.js" */

const [firstRows, furtherRows] = [15, 100];
const operations = /** @type {const} */ ([["read", "Copied"], ["create", "Inserts"], ["update", "Updates"], ["delete", "Deletes"], ["truncate", "Truncates"]]);

export function tablesCard() {
  const element = h("div");
  let filter = "";
  let limit = firstRows;

  /** @param {PipelineDetail} pipeline */
  function update(pipeline) {
    const title = pipeline.kind === "sink" ? "Topics" : "Tables";
    const matching = pipeline.tables.filter(({ name }) => name.toLowerCase().includes(filter));
    const busiest = new Set(matching.toSorted((a, b) => total(b) - total(a)).slice(0, limit));
    const shown = matching.filter((each) => busiest.has(each));

    const filtering = search(`Filter ${title.toLowerCase()}`, (text) => {
      filter = text;
      update(pipeline);
    });
    const more = button("Show more", () => {
      limit += furtherRows;
      update(pipeline);
    });
    patch(element, card({ title, actions: (filter || pipeline.tables.length > firstRows) && filtering },
      shown.length > 0
        ? table(title, columns(shown), shown, ({ name }) => ({ "data-key": name }))
        : h("p", { class: "muted" }, filter ? "Nothing matches." : "Nothing has been delivered since the pipeline came to its worker."),
      shown.length < matching.length &&
        h("div", { class: "cluster" }, more, h("span", { class: "muted small" }, `These are the ${count(limit)} busiest of ${count(matching.length)}.`))));
  }

  return { element, update };
}

/**
 * @param {TableCounts[]} tables
 * @returns {Column<TableCounts>[]}
 */
function columns(tables) {
  const wanted = operations.filter(([operation]) => operation !== "truncate" || tables.some((each) => each.truncate > 0));
  return [
    { title: "Name", class: "identifier", cell: ({ name }) => name },
    ...wanted.map(([operation, title]) => ({
      title,
      class: "number",
      cell: (/** @type {TableCounts} */ each) => h("span", { class: each[operation] === 0 ? "muted" : null }, count(each[operation])),
    })),
  ];
}

/** @param {TableCounts} counts */
function total(counts) {
  return operations.reduce((sum, [operation]) => sum + counts[operation], 0);
}
