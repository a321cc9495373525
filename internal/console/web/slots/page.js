// The log that each database keeps for its readers, with the worst first.

import { call, poll } from "../api.js";
import { button, card, dialog, empty, explanation, facts, loading, notice, table, toast } from "../components.js";
import { h, patch, replace } from "../dom.js";
import { heading, pipelineHref } from "../page.js";
import { growth, retained, slotBadge, statuses, timeLeft } from "./slot.js";

/** @import { Page } from "../page.js" */
/** @import { RetentionSlot, Slots } from "../wire.js" */

/** @param {Page} page */
export function show({ root, signal, worker }) {
  const list = h("div", { class: "stack" }, loading());

  /** @param {RetentionSlot} slot */
  function dropButton(slot) {
    return worker.isAdmin && slot.loss && button("Drop", () => confirmDrop(slot, refresh), { icon: "trash", name: `Drop ${slot.name}` });
  }

  /** @param {Slots} reply */
  function draw({ slots }) {
    if (slots.length === 0) {
      return patch(list, h("div", { class: "card" }, empty("No slots", "They appear once a pipeline reads PostgreSQL, MySQL or MongoDB.")));
    }
    const order = Object.keys(statuses);
    slots.sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
    patch(list, card({ title: "Slots, binlogs and oplogs" }, table("Slots", [
      { title: "Name", class: "name", cell: introduce },
      { title: "Status", cell: slotBadge },
      { title: "Pipeline", class: "wide owner", cell: ({ connector }) => (connector ? h("a", { href: pipelineHref(connector) }, connector) : "–") },
      { title: "Retained", class: "number", cell: retained },
      { title: "Growth", class: "number wide", cell: (slot) => growth(slot) || "–" },
      { title: "Lost in", class: "number wide", cell: (slot) => timeLeft(slot) || "–" },
      { title: "", class: "number", cell: dropButton },
    ], slots, ({ server, name, connector }) => ({ class: "slot", "data-key": JSON.stringify([server, name, connector]) }))));
  }

  replace(root, heading("Slots", { summary: "A database keeps its log until a pipeline has read it, or until a limit is reached." }), list);
  const refresh = poll("slots", { signal, every: 5000, show: draw, fail: (error) => patch(list, notice("bad", "The slots cannot be listed", error.message)) });
}

/** @param {RetentionSlot} slot */
function introduce({ kind, name, server, database, advice }) {
  return [
    h("strong", { class: "prose" }, name || kind),
    h("div", { class: "muted small prose" }, [server, database].filter(Boolean).join(" · ")),
    h("div", { class: "advice stack small" }, explanation(advice)),
  ];
}

/**
 * @param {RetentionSlot} slot
 * @param {() => void} refresh
 */
function confirmDrop(slot, refresh) {
  const { server, name } = slot;

  async function submit() {
    await call("DELETE", `slots?${new URLSearchParams({ server, name })}`).finally(refresh);
    toast(`${name} is dropped`);
  }

  dialog({ title: `Drop ${name}?`, confirm: "Drop slot", isDangerous: true, submit },
    notice("warn", "This cannot be undone", explanation(slot.loss)),
    facts({ Server: server, Database: slot.database, Pipeline: slot.connector, Retained: retained(slot) }));
}
