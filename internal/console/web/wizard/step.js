// What all steps share: a form that asks the worker before it goes on, and shows what that finds.

import { messageOf } from "../api.js";
import { code, link, notice } from "../components.js";
import { h, patch, replace } from "../dom.js";
import { ask } from "./draft.js";

/** @import { Child } from "../dom.js" */
/** @import { DraftFindings, DraftProblem } from "../wire.js" */
/** @import { Draft } from "./draft.js" */

/**
 * @typedef {object} Step
 * @property {HTMLElement} root
 * @property {Draft} draft
 * @property {AbortSignal} signal
 * @property {string | undefined} backHref
 * @property {() => void} changed makes this step and the later ones need passing again.
 * @property {() => void} advance
 * @property {(name: string) => void} finish forgets the draft, and leads to its pipeline.
 */

/**
 * @param {Step} step
 * @param {object} parts
 * @param {(problems: DraftProblem[]) => Child} parts.view
 * @param {() => Promise<DraftProblem[]>} parts.submit
 * @param {(problem: DraftProblem) => boolean} [parts.isPlaced] is true of the problems that the view shows.
 * @param {() => void} [parts.passed] follows a submission that had no problems.
 * @param {string} [parts.label]
 * @param {Child} [parts.actions]
 */
export function stepForm(step, { view, submit, isPlaced = () => false, passed = step.advance, label = "Continue", actions }) {
  /** @type {DraftProblem[]} */
  let problems = [];
  const content = h("div", { class: "stack" });
  const outcome = h("div", { class: "stack outcome", role: "alert", tabindex: -1 });
  const forward = h("button", { class: "button primary" }, label);
  const render = () => patch(content, view(problems));

  /**
   * Shows the problems that some work finds, and goes to the first. If there are none, it shows `success`.
   * @param {() => Promise<DraftProblem[]>} work
   * @param {() => Child} [success]
   */
  async function attempt(work, success) {
    replace(outcome);
    problems = await work().catch((error) => [problemOf(error)]);
    if (step.signal.aborted) return false;
    render();
    replace(outcome, problems.length === 0 ? success?.() : problemList(problems.filter((problem) => !isPlaced(problem))));
    const culprit = content.querySelector("[aria-invalid=true]") ?? outcome;
    if (problems.length === 0) outcome.scrollIntoView({ block: "nearest" });
    else if (culprit instanceof HTMLElement) culprit.focus();
    return problems.length === 0;
  }

  /** @param {Event} event */
  async function submitted(event) {
    event.preventDefault();
    if (forward.ariaBusy) return;
    forward.ariaBusy = "true";
    if (await attempt(submit)) passed();
    forward.ariaBusy = null;
  }

  /** Takes back what was found, since it no longer holds. */
  function reset() {
    problems = [];
    replace(outcome);
    render();
  }

  // A success no longer holds after an edit, while a problem is still of use.
  const input = () => problems.length === 0 && replace(outcome);

  // Enter in a search box would otherwise leave the step.
  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if (event.key === "Enter" && event.target instanceof HTMLInputElement && event.target.type === "search") event.preventDefault();
  }

  replace(step.root, h("form", { class: "stack wizard", novalidate: true, autocomplete: "off", on: { submit: submitted, input, keydown } },
    content,
    outcome,
    h("footer", { class: "cluster" }, step.backHref && link("Back", step.backHref), h("div", { class: "cluster" }, actions, forward))));
  render();
  return { render, attempt, reset };
}

/**
 * Runs the preflight checks, and keeps their warnings for the review.
 * @param {Step} step
 * @param {object} body
 */
export async function check({ draft, signal }, body) {
  /** @type {DraftFindings} */
  const findings = await ask("check", body, signal);
  draft.warnings = findings.warnings;
  return findings.problems;
}

/**
 * @param {unknown} error
 * @returns {DraftProblem}
 */
export function problemOf(error) {
  return { property: "", cause: messageOf(error), remedy: "", command: "" };
}

/** @param {DraftProblem} problem */
export function problemText({ cause, remedy, command }) {
  return h("div", { class: "problem" },
    h("p", { class: "prose" }, sentence(cause)),
    remedy && h("p", { class: "prose remedy" }, sentence(remedy), command && ":"),
    command && code(command, "remedy"));
}

/**
 * Gives a text a capital, unless it starts with a name such as wal_level.
 * @param {string} text
 */
function sentence(text) {
  return text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
}

/** @param {DraftProblem[]} problems */
export function problemList(problems) {
  const most = 20;
  const title = problems.length === 1 ? "There is a problem" : `There are ${problems.length} problems`;
  return problems.length > 0 && notice("bad", title,
    problems.slice(0, most).map((problem) => [problem.property && h("code", { class: "muted" }, problem.property), problemText(problem)]),
    problems.length > most && h("p", { class: "muted" }, `These are the first ${most}.`));
}

/** @param {string[]} warnings */
export function warningList(warnings) {
  return warnings.length > 0 && notice("warn", "Worth knowing", warnings.map((warning) => h("p", { class: "prose" }, sentence(warning))));
}
