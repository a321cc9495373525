// Why a pipeline is unwell, with the action that fits.

import { button, explanation, notice } from "../components.js";
import { h } from "../dom.js";
import { ago } from "../format.js";
import { healths } from "./health.js";

/** @import { PipelineDetail } from "../wire.js" */
/** @import { Actions } from "./actions.js" */

/** @type {Record<string, { title: string, next: string }>} */
const byClass = {
  operator: { title: "This pipeline needs your help", next: "Put that right, then try again. It goes on from where it stopped." },
  bad_record: { title: "A change cannot be delivered", next: "Nothing has been skipped. Change the config or the destination, then try again." },
  history_lost: { title: "The source has discarded changes that were never delivered", next: "It takes a new copy of the tables to bring the destination up to date." },
  fenced: { title: "Another instance has taken over", next: "If that is not meant, stop the other one before you try again." },
};

/** @type {typeof byClass} */
const byHealth = {
  retrying: { title: "Waiting out an outage", next: "It keeps trying by itself, and goes on from where it stopped." },
  stalled: { title: "Changes have stopped moving", next: "A restart goes on from the last commit." },
  unassigned: { title: "No worker is running this pipeline", next: "It starts by itself once a worker takes it." },
};

/**
 * @param {PipelineDetail} pipeline
 * @param {Actions | undefined} actions
 */
export function problemNotice({ problem, health, kind, now }, actions) {
  if (!problem) return undefined;
  const { title, next } = byHealth[health] ?? byClass[problem.class] ?? byClass.operator;
  const needsResync = problem.class === "history_lost" && kind !== "sink";
  const remedies = actions && health !== "unassigned" && [
    needsResync
      ? button("Resync now", actions.resync, { kind: "primary", icon: "resync" })
      : button("Try again", actions.restart, { kind: health === "failed" ? "primary" : undefined, icon: "restart" }),
    !needsResync && health === "failed" && button("Change the config", actions.edit),
  ];
  return h("section", { class: "problem", "aria-label": "Problem" },
    notice(healths[health].tone, title,
      explanation(problem.message),
      h("p", { class: "muted" }, problem.since && `It began ${ago(problem.since, now)}. `, next),
      remedies && h("div", { class: "cluster" }, remedies)));
}
