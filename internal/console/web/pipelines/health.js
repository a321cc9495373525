// What the overview and a pipeline's page both say of a pipeline.

import { badge } from "../components.js";

/** @import { Tone } from "../components.js" */
/** @import { End, Pipeline } from "../wire.js" */

/**
 * In the order in which they are listed.
 * @type {Record<string, { label: string, tone: Tone }>}
 */
export const healths = {
  failed: { label: "Failed", tone: "bad" },
  stalled: { label: "Stalled", tone: "bad" },
  retrying: { label: "Retrying", tone: "warn" },
  unassigned: { label: "Unassigned", tone: "warn" },
  copying: { label: "Copying", tone: "busy" },
  flowing: { label: "Flowing", tone: "good" },
  idle: { label: "Idle", tone: "good" },
  paused: { label: "Paused", tone: "neutral" },
  stopped: { label: "Stopped", tone: "neutral" },
};

/** @type {Record<string, string>} */
const products = {
  postgres: "PostgreSQL", mysql: "MySQL", mongodb: "MongoDB", couchbase: "Couchbase", kafka: "Kafka", sqlite: "SQLite", clickhouse: "ClickHouse",
};

/** @param {Pipeline} pipeline */
export function healthBadge({ health }) {
  const shown = badge(healths[health].label, healths[health].tone);
  shown.classList.add("health", health);
  return shown;
}

/** @param {End} end */
export function productOf({ kind }) {
  return products[kind] ?? (kind || "Unknown");
}

/** @param {Pipeline} pipeline */
export function isResting({ health }) {
  return health === "paused" || health === "stopped";
}
