// One pipeline: how it is doing, what is wrong with it, and what can be done to it.

import { path, poll } from "../api.js";
import { empty, explanation, link, loading, notice } from "../components.js";
import { h, patch, replace } from "../dom.js";
import { ago, count } from "../format.js";
import { icon } from "../icons.js";
import { heading } from "../page.js";
import { retentionCard } from "../slots/slot.js";
import { actionsOf, toolbar } from "./actions.js";
import { chart, lag, throughput } from "./chart.js";
import { copiesCard } from "./copies.js";
import { healthBadge, isResting, productOf } from "./health.js";
import { problemNotice } from "./problem.js";
import { tablesCard } from "./tables.js";
import { verificationCard } from "./verification.js";

/** @import { ApiError } from "../api.js" */
/** @import { Page } from "../page.js" */
/** @import { End, History, PipelineDetail, SnapshotStatus, Verifications } from "../wire.js" */

/** @type {[string, string][]} */
const trail = [["Pipelines", "#/"]];

/** @param {Page} page */
export function show({ root, segments: [name], signal, worker }) {
  if (!name) return location.replace("#/");
  const [top, copies, side] = [h("div", { class: "stack" }, heading(name, { trail }), loading()), h("div"), h("div", { class: "stack" })];
  const [rates, lags, tables] = [chart(throughput), chart(lag), tablesCard()];
  const body = h("div", { class: "stack", hidden: true },
    h("div", { class: "halves" }, rates.element, lags.element), copies, h("div", { class: "details" }, tables.element, side));

  /** @type {{ pipeline?: PipelineDetail, snapshot?: SnapshotStatus, verifications?: Verifications }} */
  const known = {};

  /** @param {typeof known} news */
  function learn(news) {
    const hadPipeline = known.pipeline !== undefined;
    const { pipeline, snapshot, verifications } = Object.assign(known, news);
    body.hidden = !pipeline;
    if (!pipeline) return;
    if (!hadPipeline) extras.forEach((ask) => ask());

    const { now, history } = pipeline;
    const actions = worker.isAdmin ? actionsOf(pipeline, refresh) : undefined;
    patch(top,
      heading(name, { trail, beside: healthBadge(pipeline), actions: actions && toolbar(pipeline, actions) }),
      problemNotice(pipeline, actions),
      pipeline.warnings.length > 0 && notice("warn", "Warnings", pipeline.warnings.map(explanation)),
      route(pipeline));
    const start = -stepsToShow(history);
    rates.update({ now, step: history.step_ms, series: history.rate.slice(start), current: pipeline.rate });
    lags.update({ now, step: history.step_ms, series: history.lag_ms.slice(start), current: pipeline.lag_ms });
    tables.update(pipeline);
    patch(copies, canCopy(pipeline) && snapshot && copiesCard(snapshot, actions));
    patch(side,
      pipeline.retention && retentionCard(pipeline.retention),
      canVerify(pipeline) && verifications && verificationCard(verifications, now, actions));
  }

  /** @param {ApiError} error */
  function fail(error) {
    learn({ pipeline: undefined });
    patch(top, heading(name, { trail }), error.status === 404
      ? empty("There is no such pipeline", "It may have been deleted.", link("See all pipelines", "#/"))
      : notice("bad", "The pipeline cannot be shown", error.message));
  }

  function refresh() {
    for (const ask of [askPipeline, ...extras]) ask();
  }

  replace(root, top, body);
  const askPipeline = poll(path`pipelines/${name}`, { signal, show: (/** @type {PipelineDetail} */ pipeline) => learn({ pipeline }), fail });
  // These fail when the pipeline has no worker or has just stopped, which the rest of the page tells.
  const extras = [
    poll(path`connectors/${name}/snapshot`, {
      signal,
      when: () => known.pipeline !== undefined && canCopy(known.pipeline),
      show: (/** @type {SnapshotStatus} */ snapshot) => learn({ snapshot }),
      fail: () => learn({ snapshot: undefined }),
    }),
    poll(path`connectors/${name}/verify`, {
      signal,
      when: () => known.pipeline !== undefined && canVerify(known.pipeline),
      show: (/** @type {Verifications} */ verifications) => learn({ verifications }),
      fail: () => learn({ verifications: undefined }),
    }),
  ];
}

/** @param {PipelineDetail} pipeline */
function canCopy(pipeline) {
  return pipeline.kind !== "sink" && !isResting(pipeline) && !pipeline.problem;
}

/** @param {PipelineDetail} pipeline */
function canVerify({ sink }) {
  return sink.kind !== "kafka" && sink.kind !== "";
}

/**
 * Picks two, five or ten minutes, so that a young pipeline is not squeezed into a corner.
 * @param {History} history
 */
function stepsToShow({ step_ms, rate, lag_ms }) {
  const quiet = rate.findIndex((value, i) => value > 0 || lag_ms[i] !== null);
  const spans = [2, 5].map((minutes) => (minutes * 60_000) / step_ms);
  return spans.find((steps) => steps >= rate.length - quiet) ?? rate.length;
}

/** @param {PipelineDetail} pipeline */
function route({ source, sink, health, events, last_commit, now, workers }) {
  return h("section", { class: "card journey", "aria-label": "Route" },
    end("Source", source),
    h("div", { class: "passage" },
      h("span", {}, h("strong", {}, count(events)), events === 1 ? " event" : " events", last_commit && ` · latest ${ago(last_commit, now)}`),
      h("span", { class: `wire ${health}` }),
      h("span", {}, workers.length > 0 ? `on ${workers.join(", ")}` : "on no worker")),
    end("Destination", sink));
}

/**
 * @param {string} role
 * @param {End} place
 */
function end(role, place) {
  return h("div", { class: "end", role: "group", "aria-label": role },
    icon(place.kind === "kafka" ? "stream" : "database"),
    h("div", {}, h("strong", {}, productOf(place)), h("div", { class: "mono muted prose" }, place.address)));
}
