// Inputs, built from the declarations of properties.

import { field } from "../components.js";
import { h } from "../dom.js";
import { problemText } from "./step.js";

/** @import { Attributes } from "../dom.js" */
/** @import { ConfigField, DraftProblem } from "../wire.js" */

/**
 * @param {ConfigField} declared
 * @param {string} value
 * @param {DraftProblem[]} problems are those of any property.
 * @param {(value: string) => void} changed
 */
export function propertyField(declared, value, problems, changed) {
  const own = problems.filter(({ property }) => property === declared.name);
  const control = controlOf(declared, {
    id: `property-${declared.name}`,
    "aria-required": declared.required,
    on: { input: (event) => changed(/** @type {HTMLInputElement} */ (event.currentTarget).value) },
  }, value);
  control.value = value;
  const label = declared.essential ? declared.label : declared.name;
  const help = declared.help.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
  return h("div", { "data-key": declared.name }, field(label, control, { help, error: own.length > 0 && own.map(problemText) }));
}

/**
 * @param {ConfigField} declared
 * @param {Attributes} attributes
 * @param {string} value
 */
function controlOf(declared, attributes, value) {
  const choices = declared.type === "BOOLEAN" ? ["true", "false"] : declared.choices;
  if (choices.length > 0) {
    return h("select", attributes,
      h("option", { value: "" }, declared.default ? `Default (${declared.default})` : "Not set"),
      choices.map((choice) => h("option", { value: choice, selected: choice === value }, choice)));
  }
  return h("input", {
    ...attributes,
    type: declared.secret ? "password" : "text",
    // Otherwise a browser offers the console's own login for a database's.
    autocomplete: declared.secret ? "new-password" : "off",
    autocapitalize: "off",
    spellcheck: "false",
    placeholder: declared.default,
  });
}

/**
 * A choice of one among a few.
 * @template {{ label: string, summary?: string }} Option
 * @param {string} label
 * @param {"tiles" | "switch"} look
 * @param {Option[]} options
 * @param {Option} chosen
 * @param {(option: Option) => void} choose
 */
export function radios(label, look, options, chosen, choose) {
  return h("div", { class: look, role: "radiogroup", "aria-label": label }, options.map((option) =>
    h("label", {},
      h("input", { type: "radio", name: label, "aria-label": option.label, checked: option === chosen, on: { change: () => choose(option) } }),
      h("strong", {}, option.label),
      option.summary && h("span", { class: "muted small" }, option.summary))));
}

/**
 * @param {string} label
 * @param {boolean} isTicked
 * @param {(isTicked: boolean) => void} changed
 * @param {Attributes} [attributes]
 */
export function tick(label, isTicked, changed, attributes) {
  /** @param {Event} event */
  const change = (event) => changed(/** @type {HTMLInputElement} */ (event.currentTarget).checked);
  return h("input", { ...attributes, type: "checkbox", "aria-label": label, checked: isTicked, on: { change } });
}
