// The progress of a snapshot or a backfill, and how the last ones ended.

import { badge, button, card } from "../components.js";
import { h } from "../dom.js";
import { count, duration, plural } from "../format.js";

/** @import { Child } from "../dom.js" */
/** @import { SnapshotStatus, TableStatus } from "../wire.js" */
/** @import { Actions } from "./actions.js" */

const mostListed = 5;

/**
 * @param {SnapshotStatus} status
 * @param {Actions | undefined} actions
 */
export function copiesCard({ state, copy, tables, ended, remaining_ms }, actions) {
  if (state === "COPYING") {
    return card({ title: "Snapshot" }, h("div", { class: "stack" },
      copy && advance(copy.table, `${plural(copy.rows, "row")} · ${Math.floor(copy.fraction * 100)}% of the snapshot`, copy.fraction),
      h("p", { class: "muted small" }, "Changes wait until the tables have been copied.")));
  }
  if (state === "IDLE" && ended.length === 0) return undefined;

  const isPaused = state === "PAUSED";
  const controls = [
    isPaused ? badge("On hold") : !!remaining_ms && h("span", { class: "muted small" }, `About ${duration(remaining_ms)} to go`),
    actions && state !== "IDLE" && [
      isPaused ? button("Resume backfill", actions.resumeBackfill) : button("Pause backfill", actions.pauseBackfill),
      button("Give up", actions.cancelBackfill),
    ],
  ];
  // One that went wrong must not be pushed out of sight by those that went well.
  const outcomes = ended.toReversed().sort((a, b) => Number(isMishap(b)) - Number(isMishap(a)));
  return card({ title: "Backfill", actions: controls }, h("div", { class: "stack" },
    tables.slice(0, mostListed).map(({ table, rows, estimated_rows }) => (estimated_rows
      ? advance(table, `${count(rows)} of about ${plural(estimated_rows, "row")}`, rows / estimated_rows)
      : advance(table, plural(rows, "row")))),
    tables.length > mostListed && h("p", { class: "muted small" }, `and ${plural(tables.length - mostListed, "more table")}`),
    outcomes.slice(0, mostListed).map((each) =>
      advance(each.table, [each.reason ?? plural(each.rows, "row"), " ", badge(each.outcome ?? "", isMishap(each) ? "warn" : "good")]))));
}

/** @param {TableStatus} table */
function isMishap({ outcome }) {
  return outcome !== "succeeded" && outcome !== "empty";
}

/**
 * @param {string} table
 * @param {Child} remark
 * @param {number} [fraction]
 */
function advance(table, remark, fraction) {
  return h("div", { class: "advance busy" },
    h("span", { class: "identifier" }, table),
    h("span", { class: "muted small" }, remark),
    fraction !== undefined && h("progress", { value: fraction, "aria-label": table }));
}
