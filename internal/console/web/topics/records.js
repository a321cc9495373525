// Reads a topic's stream of records.

import { ApiError, path, request } from "../api.js";

/** @import { BrowseNotice } from "../wire.js" */

/** @typedef {null | boolean | number | string | Json[] | { [name: string]: Json }} Json */
/** @typedef {{ partition: number, offset: number, time?: string, op: string, key: Json, value: Json, headers?: Json[], cut?: true }} KafkaRecord */

// A number that JavaScript would round or respell, as it would 10.50 or a large id, is kept as its text.
const exact = /** @type {JSON & { rawJSON(text: string): Json, isRawJSON(value: Json | undefined): boolean }} */ (JSON);

/**
 * @param {string} _name
 * @param {Json} value
 * @param {{ source?: string }} [context]
 */
function keepDigits(_name, value, context) {
  return typeof value === "number" && context?.source && context.source !== String(value) ? exact.rawJSON(context.source) : value;
}

/**
 * Returns the members of an object, and nothing for any other value.
 * @param {Json | undefined} value
 */
export function membersOf(value) {
  if (typeof value !== "object" || value === null || Array.isArray(value) || exact.isRawJSON?.(value)) return undefined;
  return new Map(Object.entries(value));
}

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
    const { value: text } = await reader.read().catch(() => ({ value: undefined }));
    if (text === undefined) throw new ApiError(0, "The worker's answer broke off.");
    const lines = (unfinished + text).split("\n");
    unfinished = lines.pop() ?? "";
    yield lines.map((line) => JSON.parse(line, keepDigits));
  }
}
