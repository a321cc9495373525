import { svg } from "./dom.js";

// Strokes on a grid of 16.
const drawings = {
  alert: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01",
  arrow: "M2.5 8h11M9.5 4l4 4-4 4",
  backfill: "M8 2.5v7.5M5 7l3 3 3-3M2.5 11v2.5h11V11",
  check: "m3 8.5 3.2 3.2L13 4.5",
  chevron: "m6 3.5 4.5 4.5L6 12.5",
  close: "m4 4 8 8M12 4l-8 8",
  copy: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
  database: "M3 4c0-2.7 10-2.7 10 0S3 6.7 3 4v8c0 2.7 10 2.7 10 0V4M3 8c0 2.7 10 2.7 10 0",
  edit: "m10.5 2.5 3 3-8 8h-3v-3zM9 4l3 3",
  folder: "M2 3.5h4l1.5 2H14v7H2z",
  info: "M8 1.75a6.25 6.25 0 1 0 .01 0zM8 7.5V11M8 5v.01",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M4.5 3v10L13 8z",
  plus: "M8 3v10M3 8h10",
  restart: "M13.3 9.5A5.5 5.5 0 1 1 12.5 4.8M13 2v3.2H9.8",
  resync: "M2.5 5h10M10 2.5 12.5 5 10 7.5M13.5 11h-10M6 8.5 3.5 11 6 13.5",
  stream: "M2 4q3-2.5 6 0t6 0M2 8q3-2.5 6 0t6 0M2 12q3-2.5 6 0t6 0",
  table: "M2 3h12v10H2zM2 6.5h12M6.5 6.5V13",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.5 9h7l.5-9",
};

/** @typedef {keyof typeof drawings} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: drawings[name] }));
}
