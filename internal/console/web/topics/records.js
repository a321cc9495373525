// Reads a topic's stream of records.

import { ApiError, path, request } from "../api.js";
import { membersOf } from "../json.js";

/** @import { Json } from "../json.js" */
/** @import { BrowseNotice } from "../wire.js" */

/** @typedef {{ partition: number, offset: number, time?: string, op: string, key: Json, value: Json, headers: Json, cut?: true }} KafkaRecord */

// The worker speaks every 15 seconds even of a quiet topic, so this much silence is a connection that died unnoticed.
const longestSilence = 60_000;

/**
 * Yields the newest records and then follows, a few lines at a time. It throws an {@link ApiError} when the stream stops.
 * @param {string} topic
 * @param {number} last
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<(KafkaRecord | BrowseNotice)[]>}
 */
export async function* follow(topic, last, signal) {
  const response = await request("GET", path`topics/${topic}/records?follow=true&last=${last}&rate=50&cut=1000`, { signal });
  const reader = /** @type {ReadableStream<BufferSource>} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = ""; ;) {
    const silence = setTimeout(() => reader.cancel(), longestSilence);
    const { value: text } = await reader.read().catch(() => ({ value: undefined }));
    clearTimeout(silence);
    if (text === undefined) throw new ApiError(0, "The worker's answer broke off.");
    const lines = (unfinished + text).split("\n");
    unfinished = lines.pop() ?? "";
    yield lines.map(parse);
  }
}

/**
 * @param {string} line
 * @returns {KafkaRecord | BrowseNotice}
 */
function parse(line) {
  const members = [...membersOf(line) ?? []].map(([name, json]) => [name, ["key", "value", "headers"].includes(name) ? json : JSON.parse(json)]);
  return { headers: "[]", ...Object.fromEntries(members) };
}
