// Follows a topic for as long as somebody is looking. A browser has few connections to one host, so a pause gives its own up.

import { ApiError, messageOf } from "../api.js";
import { badge, button, card, empty, loading, notice } from "../components.js";
import { h, patch } from "../dom.js";
import { plural } from "../format.js";
import { Changes } from "./changes.js";
import { Grid, mostRows } from "./grid.js";
import { follow } from "./records.js";

/** @import { Entry } from "./grid.js" */
/** @import { KafkaRecord } from "./records.js" */

const retryDelay = 3000;

/**
 * @param {string} topic
 * @param {AbortSignal} left
 */
export function tail(topic, left) {
  const grid = new Grid();
  const changes = new Changes();
  /** @type {Map<number, { offset: number, time: number }>} How far each partition has been shown. */
  const shown = new Map();
  const controls = h("div", { class: "cluster" });
  const message = h("div", { class: "tail-message" });
  let connection = new AbortController();
  let isPaused = false;
  let isLive = false;
  let failure = "";

  function draw() {
    const state = isPaused ? badge("Paused") : isLive ? badge("Live", "good") : badge("Connecting", "warn");
    patch(controls, h("span", { role: "status" }, state), button(isPaused ? "Resume" : "Pause", toggle, { icon: isPaused ? "play" : "pause" }));
    const waiting = isLive ? empty("No records yet", "Each one shows here as soon as it is committed.") : !isPaused && loading();
    patch(message, failure ? notice("warn", "The tail has stopped, and will try again", failure) : grid.isEmpty && waiting);
    grid.element.hidden = grid.isEmpty;
  }

  function toggle() {
    isPaused = !isPaused;
    failure = "";
    restart();
  }

  function restart() {
    connection.abort();
    connection = new AbortController();
    isLive = false;
    draw();
    if (isPaused || document.hidden || left.aborted) return;
    const signal = AbortSignal.any([left, connection.signal]);
    read(signal).catch((error) => {
      if (signal.aborted) return;
      isLive = false;
      failure = messageOf(error);
      draw();
      // Each try without a login would prompt for one.
      if (!(error instanceof ApiError && error.status === 401)) setTimeout(() => signal.aborted || restart(), retryDelay);
    });
  }

  /** @param {AbortSignal} signal */
  async function read(signal) {
    /** @type {KafkaRecord[]} */
    const backlog = [];
    for await (const lines of follow(topic, mostRows, signal)) {
      if (signal.aborted) return;
      /** @type {Entry[]} */
      const entries = [];
      for (const line of lines) {
        if (!("notice" in line)) {
          if (isLive) entries.push(take(line));
          else backlog.push(line);
        } else if (line.notice === "caught_up") {
          entries.push(...catchUp(backlog));
          [isLive, failure] = [true, ""];
        } else if (line.notice === "skipped") {
          entries.push(gap(`Skipped up to ${plural(line.offsets ?? 0, "record")} to keep up with the topic.`));
        } else if (line.notice === "failed") {
          throw new Error(line.message);
        }
      }
      if (entries.length > 0) grid.add(entries);
      draw();
    }
  }

  /** @param {KafkaRecord[]} backlog */
  function catchUp(backlog) {
    const unseen = inOrderOfTime(backlog).filter(isNew);
    if (unseen.length === mostRows) changes.forget();
    return unseen.map(take);
  }

  /**
   * Offsets alone do not tell, since they start again in a topic that is deleted and made anew.
   * @param {KafkaRecord} record
   */
  function isNew(record) {
    const last = shown.get(record.partition);
    return !last || record.offset > last.offset || timeOf(record) > last.time;
  }

  /** @param {KafkaRecord} record */
  function take(record) {
    shown.set(record.partition, { offset: record.offset, time: Math.max(timeOf(record), shown.get(record.partition)?.time ?? 0) });
    return changes.of(record);
  }

  /** @param {string} text */
  function gap(text) {
    changes.forget();
    return text;
  }

  document.addEventListener("visibilitychange", restart, { signal: left });
  restart();
  return card({ title: "Live tail", actions: controls }, message, grid.element);
}

/** @param {KafkaRecord} record */
function timeOf({ time }) {
  return Date.parse(time ?? "") || 0;
}

/**
 * Interleaves partitions, and keeps the order within each whatever its clocks did.
 * @param {KafkaRecord[]} records
 */
function inOrderOfTime(records) {
  /** @type {Map<number, number>} */
  const latest = new Map();
  const timed = records.map((record) => {
    const time = Math.max(timeOf(record), latest.get(record.partition) ?? 0);
    latest.set(record.partition, time);
    return { record, time };
  });
  return timed.sort((a, b) => a.time - b.time).map(({ record }) => record);
}
