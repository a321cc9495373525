// The parts that every page is made of. components.css gives them their looks.

import { messageOf } from "./api.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

/** @typedef {"neutral" | "good" | "busy" | "warn" | "bad"} Tone */
/** @typedef {{ kind?: "primary" | "danger" | "quiet", icon?: IconName }} Look */

/** @type {WeakSet<Element>} */
const working = new WeakSet();
let lastId = 0;

/**
 * A button that is busy for as long as its action runs, and shows what that throws in a toast.
 * @param {string} label
 * @param {() => unknown} action
 * @param {Look & { disabled?: boolean, name?: string }} [options] `name` replaces the label for a screen reader.
 */
export function button(label, action, { kind, icon: drawing, disabled, name } = {}) {
  /** @param {Event} event */
  async function click(event) {
    const pressed = /** @type {Element} */ (event.currentTarget);
    if (working.has(pressed)) return;
    working.add(pressed);
    pressed.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      if (!(error instanceof DOMException && error.name === "AbortError")) toast(messageOf(error), "bad");
    } finally {
      working.delete(pressed);
      pressed.ariaBusy = null;
    }
  }
  const attributes = { type: "button", class: `button ${kind ?? ""}`, disabled, "aria-label": name, on: { click } };
  return h("button", attributes, drawing && icon(drawing), label);
}

/**
 * A link that looks like a button.
 * @param {string} label
 * @param {string} href
 * @param {Look} [look]
 */
export function link(label, href, { kind, icon: drawing } = {}) {
  return h("a", { class: `button ${kind ?? ""}`, href }, drawing && icon(drawing), label);
}

/**
 * @param {string} label
 * @param {Tone} [tone]
 */
export function badge(label, tone = "neutral") {
  return h("span", { class: `badge ${tone}` }, label);
}

/**
 * A region with a title. A table runs to its edges, and any other child is inset.
 * @param {{ title: string, actions?: Child }} top
 * @param {...Child} children
 */
export function card({ title, actions }, ...children) {
  return h("section", { class: "card", "aria-label": title, "data-key": title },
    h("header", {}, h("h2", {}, title), actions && h("div", { class: "cluster" }, actions)),
    children);
}

/**
 * @param {Tone} tone
 * @param {string} title
 * @param {...Child} children
 */
export function notice(tone, title, ...children) {
  return h("div", { class: `notice ${tone}`, role: "group", "aria-label": title },
    icon(tone === "good" ? "check" : tone === "warn" || tone === "bad" ? "alert" : "info"),
    h("div", { class: "stack" }, h("strong", {}, title), children));
}

/**
 * Labels an input, a select or a textarea. For a polled part of a page, use `aria-label` instead: this makes new ids.
 * @param {string} label
 * @param {HTMLElement} control
 * @param {{ help?: Child, error?: Child }} [notes]
 */
export function field(label, control, { help, error } = {}) {
  control.id ||= `field-${++lastId}`;
  control.setAttribute("aria-describedby", `${control.id}-notes`);
  control.ariaInvalid = error ? "true" : null;
  const isTick = control.matches("[type=checkbox], [type=radio]");
  return h("div", { class: isTick ? "field tick" : "field" },
    h("label", { for: control.id }, label),
    control,
    h("div", { id: `${control.id}-notes` }, error && h("div", { class: "error" }, error), help && h("div", { class: "muted" }, help)));
}

/**
 * @param {string} label
 * @param {(text: string) => void} changed is given the text in lower case.
 */
export function search(label, changed) {
  /** @param {Event} event */
  const input = (event) => changed(/** @type {HTMLInputElement} */ (event.currentTarget).value.trim().toLowerCase());
  return h("input", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false", on: { input } });
}

/**
 * @template Row
 * @typedef {{ title: string, cell: (row: Row) => Child, class?: string }} Column
 * The class `number` aligns a column to the right, and `wide` hides it on a narrow screen.
 */

/**
 * @template Row
 * @param {string} label
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(row: Row) => Attributes} [attributesOf]
 */
export function table(label, columns, rows, attributesOf = () => ({})) {
  return h("div", { class: "scroller" },
    h("table", { "aria-label": label },
      h("thead", {}, h("tr", {}, columns.map((column) => h("th", { scope: "col", class: column.class }, column.title)))),
      h("tbody", {}, rows.map((row) => h("tr", attributesOf(row), columns.map((column) => h("td", { class: column.class }, column.cell(row))))))));
}

/**
 * Names and their values. One with no value is left out.
 * @param {Record<string, Child>} values
 */
export function facts(values) {
  return h("dl", { class: "facts" }, Object.entries(values).map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/**
 * A block of code with a button that copies it.
 * @param {string} text
 * @param {string} [label] says what it is, as in "SQL".
 */
export function code(text, label = "code") {
  return h("div", { class: "code" },
    h("pre", { role: "group", "aria-label": label }, text),
    button("Copy", () => copy(text), { kind: "quiet", icon: "copy", name: `Copy ${label}` }));
}

/** @param {string} text */
async function copy(text) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // A page that came by plain http from another machine has only the older way.
    document.addEventListener("copy", (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    }, { once: true });
    document.execCommand("copy");
  }
  toast("Copied");
}

// A remedy is written "run: COMMAND". The command takes the rest of the line, unless prose follows a semicolon that is
// not within quotes.
const remedy = /(?<=\brun(?: there)?:) ((?:"[^"]*"|'[^']*'|`[^`]*`|[^;\n]|;(?= [A-Z]{2}| db\.))+;?)/;

/**
 * An error's text, in which each command to run is set apart so that it can be copied.
 * @param {string} message
 */
export function explanation(message) {
  return message.split(remedy).map((part, i) => (i % 2 ? code(part, "remedy") : part.trim() && h("p", { class: "prose" }, part.trim())));
}

/**
 * @param {string} title
 * @param {Child} text
 * @param {...Child} actions
 */
export function empty(title, text, ...actions) {
  return h("div", { class: "empty" }, h("h2", {}, title), h("p", { class: "muted" }, text), h("div", { class: "cluster" }, actions));
}

export function loading(label = "Loading") {
  return h("p", { class: "loading", role: "status" }, label);
}

/**
 * @param {string} message
 * @param {"good" | "bad"} [tone] A bad one stays until it is dismissed.
 */
export function toast(message, tone = "good") {
  const isBad = tone === "bad";
  /** @type {HTMLElement} */
  const shown = h("div", { class: `toast ${tone}` },
    icon(isBad ? "alert" : "check"),
    h("span", { class: "prose" }, message),
    isBad && button("", () => shown.remove(), { kind: "quiet", icon: "close", name: "Dismiss" }));
  document.querySelector(".toast.good")?.remove();
  document.getElementById("toasts")?.append(shown);
  if (!isBad) setTimeout(() => shown.remove(), 4000);
}

/**
 * Opens a modal form. It shows what `submit` throws, and closes once that has returned anything but false.
 * @param {{ title: string, confirm: string, isDangerous?: boolean, submit: () => Promise<unknown> }} options
 * @param {...Child} children
 */
export function dialog({ title, confirm, isDangerous, submit }, ...children) {
  const failure = h("div", { role: "alert" });
  const confirming = h("button", { class: `button ${isDangerous ? "danger" : "primary"}` }, confirm);
  const cancelling = button("Cancel", () => shown.close());
  cancelling.autofocus = isDangerous ?? false;

  /** @param {Event} event */
  async function submitted(event) {
    event.preventDefault();
    if (confirming.ariaBusy) return;
    confirming.ariaBusy = "true";
    failure.replaceChildren();
    try {
      if ((await submit()) !== false) shown.close();
    } catch (error) {
      if (!shown.open) toast(messageOf(error), "bad");
      failure.append(notice("bad", "That did not work", explanation(messageOf(error))));
    }
    confirming.scrollIntoView({ block: "nearest" });
    confirming.ariaBusy = null;
  }

  const shown = modal(title,
    h("form", { class: "stack", on: { submit: submitted } }, h("h2", {}, title), children, failure, h("footer", { class: "cluster" }, cancelling, confirming)));
}

/**
 * Shows something in front of the page until it is closed.
 * @param {string} label
 * @param {Child} content
 * @returns {HTMLDialogElement}
 */
export function modal(label, content) {
  const shown = h("dialog", { "aria-label": label, on: { close: () => shown.remove() } }, content);
  document.body.append(shown);
  shown.showModal();
  return shown;
}
