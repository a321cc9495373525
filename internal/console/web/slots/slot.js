// What is said of a slot, or of a place in a binlog or an oplog, wherever it is shown.

import { badge, card, explanation, facts } from "../components.js";
import { h } from "../dom.js";
import { bytes, duration } from "../format.js";

/** @import { Tone } from "../components.js" */
/** @import { RetentionSlot } from "../wire.js" */

/**
 * From the worst to the best.
 * @type {Record<string, [label: string, tone: Tone]>}
 */
export const statuses = {
  lost: ["Lost", "bad"],
  at_risk: ["At risk", "bad"],
  unread: ["Nobody reads it", "warn"],
  behind: ["Behind", "warn"],
  unknown: ["Unknown", "neutral"],
  ok: ["Healthy", "good"],
};

/** @type {Record<string, string>} */
const kinds = { slot: "Slot", binlog: "Binlog", oplog: "Oplog" };

/** @param {RetentionSlot} slot */
export function slotBadge({ status }) {
  return badge(...statuses[status]);
}

/** @param {RetentionSlot} slot */
export function isEndangered({ status }) {
  return status === "lost" || status === "at_risk";
}

/** @param {RetentionSlot | null} slot */
export function retained(slot) {
  return !slot || slot.retained_bytes === null ? "–" : bytes(slot.retained_bytes);
}

/** @param {RetentionSlot} slot */
export function growth({ growth_bytes_per_second: rate }) {
  return rate !== null && `${rate > 0 ? "+" : ""}${bytes(rate)}/s`;
}

/** @param {RetentionSlot} slot */
export function timeLeft({ until_limit_ms: left }) {
  return left !== null && duration(left);
}

/** @param {RetentionSlot} slot */
export function retentionCard(slot) {
  const { retained_bytes: used, limit_bytes: limit, window_ms: window } = slot;
  return card({ title: "Retained log", actions: slotBadge(slot) },
    h("div", { class: `stack ${statuses[slot.status][1]}` },
      h("p", { class: "figure" }, retained(slot), " ", limit !== null && h("small", {}, `of ${bytes(limit)}`)),
      used !== null && !!limit && h("progress", { value: used, max: limit, "aria-label": "Share of the limit" }),
      facts({
        [kinds[slot.kind]]: slot.name && h("span", { class: "identifier" }, slot.name),
        Growth: growth(slot),
        "Lost in": timeLeft(slot),
        "Can stay away for": window !== null && duration(window),
      }),
      explanation(slot.advice)));
}
