// Charts of throughput and lag. Each is drawn in a box that is stretched to fit, so that nothing has to be measured.

import { h, patch, svg } from "../dom.js";
import { clock, compact, duration } from "../format.js";

/** @import { Child, Listeners } from "../dom.js" */

/** @typedef {(number | null)[]} Series Oldest first, with null where there is no value. */

/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {string} unit follows the figure in a chart's readout.
 * @property {string} class
 * @property {number} least is the lowest top of the scale, so that noise stays small.
 * @property {number[]} multiples are its larger units that are not powers of ten, from the largest.
 * @property {(value: number) => string} spell
 */

/** @type {Measure} */
export const throughput = { title: "Throughput", unit: "events/s", class: "throughput", least: 2, multiples: [], spell: compact };

/** @type {Measure} */
export const lag = { title: "Lag", unit: "behind the source", class: "lag", least: 20, multiples: [86_400_000, 3_600_000, 60_000], spell: duration };

const height = 100;

/**
 * @param {Measure} measure
 * @param {number | null} value
 */
export function figure(measure, value) {
  return value === null ? "–" : measure.spell(value);
}

/**
 * @param {Measure} measure
 * @param {Series} series
 */
export function sparkline(measure, series) {
  return plot(`sparkline wide ${measure.class}`, series, topOf(measure, series));
}

/**
 * A card with axes, whose readout follows the pointer or the arrow keys.
 * @param {Measure} measure
 */
export function chart(measure) {
  const element = h("section", { class: `card chart ${measure.class}`, "aria-label": measure.title });
  let data = { series: /** @type {Series} */ ([]), current: /** @type {number | null} */ (null), now: "", step: 0 };
  /** @type {number | undefined} */
  let chosen;

  /** @param {number | undefined} index */
  function choose(index) {
    chosen = index === undefined ? index : Math.min(Math.max(Math.round(index), 0), data.series.length - 1);
    draw();
  }

  /** @type {Listeners} */
  const on = {
    pointermove(event) {
      const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
      choose(((event.clientX - box.left) / box.width) * (data.series.length - 1));
    },
    keydown(event) {
      const stride = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
      if (!stride) return;
      event.preventDefault();
      choose((chosen ?? data.series.length) + stride);
    },
    pointerleave: () => choose(undefined),
    blur: () => choose(undefined),
  };

  function draw() {
    const { series, current, now, step } = data;
    const [top, last] = [topOf(measure, series), series.length - 1];
    const index = Math.min(chosen ?? last, last);
    const value = chosen === undefined ? current : series[index];
    const [reading, unit] = [figure(measure, value), value === null ? "nothing to measure" : measure.unit];
    const time = chosen === undefined ? "" : clock(Date.parse(now) - (last - index) * step);
    const slider = {
      role: "slider", tabindex: 0, "aria-label": `${measure.title} over time`,
      "aria-valuemin": 0, "aria-valuemax": last, "aria-valuenow": index, "aria-valuetext": `${reading} ${unit} ${time}`,
    };
    patch(element,
      h("header", {},
        h("div", {}, h("h2", {}, measure.title), h("p", { class: "figure" }, reading, " ", h("small", {}, unit))),
        h("span", { class: "muted small" }, time)),
      h("div", { class: "axes" },
        h("div", { class: "values", "aria-hidden": true }, [measure.spell(top), measure.spell(top / 2), "0"].map((label) => h("span", {}, label))),
        h("div", { class: "canvas", ...slider, on },
          plot("plot", series, top,
            svg("path", { class: "grid", d: `M0 0H${last}M0 ${height / 2}H${last}M0 ${height}H${last}` }),
            chosen !== undefined && svg("path", { class: "cursor", d: `M${index} 0V${height}` }),
            series[index] !== null && svg("path", { class: "dot", d: `M${index} ${place(series[index], top)}h0` }))),
        h("div", { class: "times", "aria-hidden": true },
          [1, 0.5].map((part) => h("span", {}, `${compact((series.length * step * part) / 60_000)} min ago`)), h("span", {}, "now"))));
  }

  return {
    element,
    /** @param {typeof data} latest */
    update(latest) {
      data = latest;
      draw();
    },
  };
}

/**
 * @param {string} className
 * @param {Series} series
 * @param {number} top
 * @param {...Child} marks
 */
function plot(className, series, top, ...marks) {
  let [line, area, lone] = ["", "", ""];
  series.forEach((value, i) => {
    if (value === null) return;
    const point = `${i} ${place(value, top)}`;
    const [opens, closes] = [(series[i - 1] ?? null) === null, (series[i + 1] ?? null) === null];
    if (opens && closes) lone += `M${point}h0`; // With h0, it shows as a dot.
    else line += `${opens ? "M" : "L"}${point}`;
    area += `${opens ? `M${i} ${height}` : ""}L${point}${closes ? `V${height}z` : ""}`;
  });
  return svg("svg", { class: className, viewBox: `0 0 ${series.length - 1} ${height}`, preserveAspectRatio: "none", "aria-hidden": true },
    svg("path", { class: "area", d: area }), marks, svg("path", { class: "line", d: line }), svg("path", { class: "lone", d: lone }));
}

/**
 * @param {number} value
 * @param {number} top
 */
function place(value, top) {
  return (height * (1 - value / top)).toFixed(1);
}

/**
 * A round number that no value exceeds, and whose half is round too.
 * @param {Measure} measure
 * @param {Series} series
 */
function topOf(measure, series) {
  const greatest = Math.max(measure.least, ...series.map(Number));
  const unit = measure.multiples.find((size) => greatest >= 2 * size) ?? 1;
  const decade = unit * 10 ** Math.floor(Math.log10(greatest / unit));
  return decade * ([1, 2, 3, 4, 6, 8].find((multiple) => multiple * decade >= greatest) ?? 10);
}
