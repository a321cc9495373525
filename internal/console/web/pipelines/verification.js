// Whether the destination was found equal to the source.

import { badge, button, card, explanation, facts } from "../components.js";
import { h } from "../dom.js";
import { ago, count, duration, plural } from "../format.js";

/** @import { Tone } from "../components.js" */
/** @import { Verification, Verifications, VerifyDifference, VerifyTableReport } from "../wire.js" */
/** @import { Actions } from "./actions.js" */

const mostListed = 10;

/** @type {Record<string, [label: string, tone: Tone]>} */
const verdicts = { equal: ["Equal", "good"], different: ["Different", "bad"], unknown: ["Undecided", "warn"] };

/**
 * @param {Verifications} verifications
 * @param {string} now
 * @param {Actions | undefined} actions
 */
export function verificationCard({ running, last }, now, actions) {
  const controls = actions && [button("Verify now", actions.verify), last?.report.verdict === "different" && button("Repair", actions.repair)];
  return card({ title: "Verification", actions: running ? badge("Comparing", "busy") : controls },
    last ? result(last, now) : h("p", { class: "muted" }, "Compares each row at the destination with the source, while changes keep flowing."));
}

/**
 * @param {Verification} verification
 * @param {string} now
 */
function result({ began, ended, report, failure }, now) {
  const doubtful = report.tables.filter(({ verdict, notes }) => verdict !== "equal" || notes);
  const rows = report.tables.reduce((sum, table) => sum + table.rows, 0);
  return h("div", { class: "stack" },
    facts({
      Verdict: badge(...verdicts[report.verdict]),
      Compared: !failure && `${plural(rows, "row")} in ${plural(report.tables.length, "table")}`,
      Ended: `${ago(ended, now)}, after ${duration(Date.parse(ended) - Date.parse(began))}`,
    }),
    failure && explanation(failure),
    doubtful.sort((a, b) => b.different - a.different).slice(0, mostListed).map(findings),
    doubtful.length > mostListed && h("p", { class: "muted small" }, `and ${plural(doubtful.length - mostListed, "more table")}`));
}

/** @param {VerifyTableReport} report */
function findings({ table, verdict, different, differences = [], notes = [] }) {
  const [label, tone] = verdicts[verdict];
  return h("details", { class: "findings", "data-key": table },
    h("summary", {}, h("span", { class: "identifier" }, table), " ", badge(different > 0 ? `${count(different)} different` : label, tone)),
    h("ul", { class: "small prose" }, [...notes, ...differences.slice(0, mostListed).map(describe)].map((line) => h("li", {}, line))));
}

/** @param {VerifyDifference} difference */
function describe({ kind, key, columns = [], mended }) {
  const values = columns.map(({ name, source, copy }) => (source || copy ? `${name} is ${source} at the source and ${copy} in the copy` : name));
  return [[kind, key, mended && "(mended)"].filter(Boolean).join(" "), ...values].join("\n");
}
