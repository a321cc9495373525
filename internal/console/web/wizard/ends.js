// The steps for the source and the destination: a choice of kinds, and the chosen one's form.

import { button, card, field, notice, search } from "../components.js";
import { h } from "../dom.js";
import { propertyField, radios } from "./fields.js";
import { check, problemText, stepForm, warningList } from "./step.js";

/** @import { Child } from "../dom.js" */
/** @import { ConfigField, DraftProblem } from "../wire.js" */
/** @import { End } from "./draft.js" */
/** @import { Step } from "./step.js" */

/** @param {Step} step */
export function showSource(step) {
  showEnd(step, step.draft.source, { label: "Source", body: () => step.draft.sourceAlone });
}

/** @param {Step} step */
export function showDestination(step) {
  const { draft } = step;

  /** @param {DraftProblem[]} problems */
  function naming(problems) {
    const input = h("input", { id: "pipeline-name", spellcheck: "false", value: draft.name, on: { input: rename } });
    const error = problems.length > 0 && problems.map(problemText);
    return h("div", {}, field("Pipeline name", input, { help: "Optional. By default it is named after its source.", error }));
  }

  /** @param {Event} event */
  function rename(event) {
    draft.name = /** @type {HTMLInputElement} */ (event.currentTarget).value.trim();
    step.changed();
  }

  showEnd(step, draft.destination, { label: "Destination", body: () => draft.untyped, naming });
}

/**
 * @param {Step} step
 * @param {End} end
 * @param {{ label: string, body: () => object, naming?: (problems: DraftProblem[]) => Child }} parts
 */
function showEnd(step, end, { label, body, naming }) {
  let sought = "";
  const submit = () => check(step, body());
  const success = () => [notice("good", "Connected, and every check passed"), warningList(step.draft.warnings)];
  const form = stepForm(step, {
    view,
    submit,
    isPlaced: ({ property }) => (property === "name" ? naming !== undefined : end.fields.some(({ name }) => name === property)),
    actions: button("Test connection", () => form.attempt(submit, success)),
  });

  /** @param {DraftProblem[]} problems */
  function view(problems) {
    // An advanced setting that has a problem joins the essential ones, where it cannot be missed.
    /** @param {ConfigField} declared */
    const isUpFront = (declared) => declared.essential || problems.some(({ property }) => property === declared.name);
    /** @param {ConfigField} declared */
    const input = (declared) => propertyField(declared, end.values[declared.name] ?? "", problems, (value) => {
      end.values[declared.name] = value;
      step.changed();
    });
    const groups = end.form.groups
      .map(({ title, fields }) => ({ title, fields: fields.filter((declared) => !isUpFront(declared)) }))
      .filter(({ fields }) => fields.length > 0);
    return [
      radios(label, "tiles", end.forms, end.form, (chosen) => {
        end.form = chosen;
        sought = "";
        step.changed();
        form.reset();
      }),
      card({ title: end.form.label },
        h("div", { class: "fields" }, end.fields.filter(isUpFront).map(input), naming?.(problems.filter(({ property }) => property === "name"))),
        groups.length > 0 && advanced(groups, input)),
    ];
  }

  /**
   * @param {{ title: string, fields: ConfigField[] }[]} groups
   * @param {(declared: ConfigField) => Child} input
   */
  function advanced(groups, input) {
    /** @param {ConfigField} declared */
    const matches = ({ name, help }) => `${name} ${help}`.toLowerCase().includes(sought);
    const found = groups.filter(({ fields }) => fields.some(matches));
    return h("details", { class: "advanced" },
      h("summary", {}, "Advanced settings"),
      h("div", { class: "stack" },
        search("Search settings", (text) => {
          sought = text;
          form.render();
        }),
        found.map(({ title, fields }) => h("section", { class: "stack", "data-key": title },
          h("h3", {}, title),
          h("div", { class: "fields" }, fields.filter(matches).map(input)))),
        found.length === 0 && h("p", { class: "muted" }, "No setting matches.")));
  }
}
