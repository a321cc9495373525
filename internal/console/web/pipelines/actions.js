// What an admin can do to a pipeline.

import { call, path } from "../api.js";
import { button, dialog, explanation, field, notice, toast } from "../components.js";
import { h, replace } from "../dom.js";
import { isResting } from "./health.js";

/** @import { ConfigValidation, PipelineDetail, SnapshotRequest } from "../wire.js" */

/** @typedef {ReturnType<typeof actionsOf>} Actions */
/** @typedef {(method: string, target: string, outcome: string, body?: unknown) => Promise<void>} Change */

/**
 * @param {PipelineDetail} pipeline
 * @param {() => void} refresh
 */
export function actionsOf(pipeline, refresh) {
  const connector = path`connectors/${pipeline.name}`;

  /** @type {Change} */
  async function change(method, target, outcome, body) {
    await call(method, connector + target, { body }).finally(refresh);
    toast(outcome);
  }

  return {
    pause: () => change("PUT", "/pause", "The pipeline is paused"),
    resume: () => change("PUT", "/resume", "The pipeline has resumed"),
    restart: () => change("POST", "/restart", "The pipeline has restarted"),
    verify: () => change("POST", "/verify", "The verification has started"),
    repair: () => confirmRepair(pipeline, change),
    pauseBackfill: () => change("PUT", "/snapshot/pause", "The backfill is paused"),
    resumeBackfill: () => change("PUT", "/snapshot/resume", "The backfill has resumed"),
    cancelBackfill: () => confirmCancel(change),
    backfill: () => askBackfill(pipeline, change),
    resync: () => confirmResync(pipeline, change),
    edit: async () => editConfig(pipeline, await call("GET", `${connector}/config`), change),
    remove: () => confirmDelete(pipeline),
  };
}

/**
 * @param {PipelineDetail} pipeline
 * @param {Actions} actions
 */
export function toolbar(pipeline, actions) {
  const disabled = isResting(pipeline);
  return [
    disabled ? button("Resume", actions.resume, { kind: "primary", icon: "play" }) : button("Pause", actions.pause, { icon: "pause" }),
    button("Restart", actions.restart, { icon: "restart", disabled }),
    pipeline.kind !== "sink" && [
      button("Backfill", actions.backfill, { icon: "backfill", disabled: disabled || pipeline.health === "failed" }),
      button("Resync", actions.resync, { icon: "resync", disabled }),
    ],
    button("Edit", actions.edit, { icon: "edit" }),
    button("Delete", actions.remove, { icon: "trash" }),
  ];
}

/**
 * @param {PipelineDetail} pipeline
 * @param {Change} change
 */
function askBackfill({ name, tables: counted }, change) {
  const tables = h("textarea", { rows: 3, required: true, spellcheck: "false", placeholder: counted[0]?.name });
  const where = h("input", { class: "mono", spellcheck: "false" });
  const rate = h("input", { type: "number", min: 1, placeholder: "No limit" });

  function submit() {
    const names = tables.value.split("\n").map((line) => line.trim()).filter(Boolean);
    /** @type {SnapshotRequest} */
    const request = { tables: names, where: where.value, rate: Number(rate.value) };
    return change("POST", "/snapshot", "The backfill has started", request);
  }

  dialog({ title: `Backfill ${name}`, confirm: "Start backfill", submit },
    h("p", { class: "muted" }, "Copies tables again while changes keep flowing. It adds and replaces rows, and removes none."),
    field("Tables", tables, { help: "A name or a regular expression on each line." }),
    field("Only rows where", where, { help: "Optional. A condition in the source's own language, such as id > 1000." }),
    field("Rows a second", rate));
}

/** @param {Change} change */
function confirmCancel(change) {
  const submit = () => change("DELETE", "/snapshot", "The backfill is cancelled");
  dialog({ title: "Give up the backfill?", confirm: "Give it up", isDangerous: true, submit },
    h("p", {}, "The rows that have been copied stay. The rest are not copied, also of tables that were newly added to the pipeline."));
}

/**
 * @param {PipelineDetail} pipeline
 * @param {Change} change
 */
function confirmRepair({ name }, change) {
  const submit = () => change("POST", "/verify", "The repair has started", { repair: true });
  dialog({ title: `Repair ${name}?`, confirm: "Start repair", isDangerous: true, submit },
    h("p", {}, "Compares every table again, while changes keep flowing. At the destination, a row that differs is overwritten, a missing one is added and an extra one is deleted."));
}

/**
 * @param {PipelineDetail} pipeline
 * @param {Change} change
 */
function confirmResync({ name, sink }, change) {
  const submit = () => change("POST", "/resync", "The resync has started");
  dialog({ title: `Resync ${name}?`, confirm: "Start resync", isDangerous: true, submit },
    h("p", {}, "The pipeline restarts and copies every table afresh. Changes wait until the copy has ended."),
    h("p", {}, sink.kind === "kafka" ? "Consumers of its topics get every row again." : "The rows at the destination are replaced by the source's."));
}

/**
 * @param {PipelineDetail} pipeline
 * @param {Record<string, string>} config
 * @param {Change} change
 */
function editConfig(pipeline, config, change) {
  const text = JSON.stringify(config, null, 2);
  const editor = h("textarea", { class: "mono", rows: Math.min(Object.keys(config).length + 3, 18), spellcheck: "false" }, text);
  const doubts = h("div", { role: "alert" });
  let warnedOf = text;

  // Storing a config gives its errors but not its warnings, and a misspelt property is only a warning.
  async function submit() {
    const body = new Blob([editor.value]); // The worker parses it, since JavaScript would round a long number.
    replace(doubts);
    if (editor.value !== warnedOf) {
      /** @type {ConfigValidation} */
      const { error_count, warnings } = await call("PUT", path`connector-plugins/${pipeline.class}/config/validate`, { body });
      if (error_count === 0 && warnings) {
        warnedOf = editor.value;
        replace(doubts, notice("warn", "Save again to go ahead in spite of this", warnings.map(explanation)));
        return false;
      }
    }
    return change("PUT", "/config", "The config is saved", body);
  }

  dialog({ title: `Edit ${pipeline.name}`, confirm: "Save", submit },
    field("Config", editor, { help: "It is checked against both ends, then the pipeline restarts with it. Leave ******** to keep a secret." }),
    doubts);
}

/** @param {PipelineDetail} pipeline */
function confirmDelete({ name, kind, source, retention }) {
  const purge = h("input", { type: "checkbox" });

  async function submit() {
    await call("DELETE", path`connectors/${name}` + (purge.checked ? "?purge=true" : ""));
    toast(`${name} is deleted`);
    location.hash = "#/";
  }

  const afresh = "Changes that were not delivered are lost, and a new pipeline starts afresh.";
  dialog({ title: `Delete ${name}?`, confirm: "Delete pipeline", isDangerous: true, submit },
    h("p", {}, "The pipeline stops and its config is removed. What it has delivered stays. It goes on from its position if you create it again."),
    kind !== "sink" && (source.kind === "postgres"
      ? field(`Also drop the slot ${retention?.name ?? ""}`, purge, { help: `${afresh} A slot that is left makes PostgreSQL keep its log, which can fill the disk.` })
      : field("Also forget its position", purge, { help: afresh })));
}
