// The wizard. Each step has an address, so the browser's Back goes to the one before.

import { call, messageOf } from "../api.js";
import { empty, link, loading, notice } from "../components.js";
import { h, patch, replace } from "../dom.js";
import { icon } from "../icons.js";
import { heading, pipelineHref } from "../page.js";
import { Draft } from "./draft.js";
import { showDestination, showSource } from "./ends.js";
import { showReview } from "./review.js";
import { showTables } from "./tables.js";
import { showTypes } from "./types.js";

/** @import { Page } from "../page.js" */

const steps = [
  { id: "source", title: "Source", summary: "Choose the database whose changes you want.", show: showSource },
  { id: "tables", title: "Tables", summary: "Choose tables and columns, and see what they will deliver.", show: showTables },
  { id: "destination", title: "Destination", summary: "Choose where the changes go.", show: showDestination },
  { id: "types", title: "Types", summary: "See what becomes of each table and column.", show: showTypes },
  { id: "review", title: "Review", summary: "Nothing has been changed on any server yet.", show: showReview },
];

/** @type {Draft | undefined} */
let unfinished;

/** @param {Page} page */
export async function show({ root, segments, signal, worker }) {
  if (!worker.isAdmin) {
    replace(root, heading("New pipeline"), empty("This login is read-only", "Only an admin can create a pipeline.", link("See all pipelines", "#/")));
    return;
  }
  replace(root, heading("New pipeline"), loading());
  try {
    unfinished ??= new Draft(await call("GET", "drafts/forms", { signal }));
  } catch (error) {
    root.lastChild?.replaceWith(notice("bad", "The forms did not load", messageOf(error)));
    return;
  }
  const draft = unfinished;
  const asked = Math.max(steps.findIndex(({ id }) => id === segments[0]), 0);
  const index = Math.min(asked, draft.passed);
  if (index < asked) history.replaceState(null, "", hrefOf(index));

  const progress = h("nav", { "aria-label": "Steps" }, stepper(index, draft.passed));
  const body = h("div");
  replace(root, heading("New pipeline", { trail: [["Pipelines", "#/"]], summary: steps[index].summary }), progress, body);
  steps[index].show({
    root: body,
    draft,
    signal,
    backHref: index > 0 ? hrefOf(index - 1) : undefined,
    changed() {
      draft.passed = index;
      patch(progress, stepper(index, index));
    },
    advance() {
      draft.passed = Math.max(draft.passed, index + 1);
      location.hash = hrefOf(index + 1);
    },
    finish(name) {
      unfinished = undefined;
      if (!signal.aborted) location.hash = pipelineHref(name);
    },
  });
}

/** @param {number} index */
function hrefOf(index) {
  return `#/new/${steps[index].id}`;
}

/**
 * @param {number} current
 * @param {number} passed
 */
function stepper(current, passed) {
  return h("ol", { class: "stepper" }, steps.map(({ title }, index) => {
    const isDone = index < passed && index !== current;
    return h("li", { class: isDone ? "done" : null },
      h("a", { href: index <= passed ? hrefOf(index) : null, "aria-current": index === current ? "step" : null },
        h("span", { class: "ordinal", "aria-hidden": true }, isDone ? icon("check") : index + 1),
        h("span", { class: "title" }, title)));
  }));
}
