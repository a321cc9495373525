// The last step: the pipeline in words and as JSON, and the button that creates it.

import { call } from "../api.js";
import { card, code, loading } from "../components.js";
import { h } from "../dom.js";
import { ask, filled } from "./draft.js";
import { problemList, problemOf, stepForm, warningList } from "./step.js";

/** @import { DraftProblem, DraftResult } from "../wire.js" */
/** @import { Step } from "./step.js" */

/** @param {Step} step */
export function showReview(step) {
  const { draft, signal } = step;
  const { whole } = draft;
  /** @type {DraftResult | undefined} */
  let result;
  /** @type {DraftProblem[]} */
  let failure = [];
  const form = stepForm(step, { view, submit, label: "Create pipeline", passed() {} });
  load().catch((error) => (failure = [problemOf(error)])).then(form.render);

  async function load() {
    /** @type {DraftResult} */
    const reply = await ask("config", whole, signal);
    return (result = reply);
  }

  async function submit() {
    const { derived } = result ?? (await load());
    const { name, ...config } = filled({ ...whole.config, ...derived });
    // It has no signal: the pipeline is created whether or not the user stays to see that.
    await call("POST", "connectors", { body: { name, config } });
    step.finish(name);
    return [];
  }

  function view() {
    if (!result) return problemList(failure) || loading();
    const { name, ...config } = result.config;
    const facts = [["Name", name], ["From", draft.source.form.label], ["Tables", draft.scope], ["To", draft.destination.form.label]];
    return [
      h("div", { class: "review" },
        card({ title: "Summary" }, h("dl", {}, facts.map(([term, fact]) => [h("dt", { class: "muted" }, term), h("dd", {}, fact)]))),
        card({ title: "Config" },
          h("p", { class: "muted small caption" }, "The same JSON works with the API and the command line, once its secrets are filled in."),
          code(JSON.stringify({ name, config }, null, 2), "config"))),
      warningList(draft.warnings),
    ];
  }
}
