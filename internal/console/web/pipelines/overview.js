// Every pipeline at a glance, with those in trouble first.

import { poll } from "../api.js";
import { card, empty, facts, link, loading, notice, search, table } from "../components.js";
import { h, patch, replace } from "../dom.js";
import { ago, count, plural } from "../format.js";
import { icon } from "../icons.js";
import { heading, pipelineHref } from "../page.js";
import { isEndangered, retained, slotBadge } from "../slots/slot.js";
import { chart, figure, lag, sparkline, throughput } from "./chart.js";
import { healthBadge, healths, isResting, productOf } from "./health.js";

/** @import { Page } from "../page.js" */
/** @import { Overview, Pipeline } from "../wire.js" */

/** @param {Page} page */
export function show({ root, signal, worker }) {
  const [top, summary, list] = [h("div", {}, heading("Pipelines")), h("section", { class: "card", "aria-label": "Health" }), h("div", {}, loading())];
  const [rates, lags] = [chart({ ...throughput, title: "Total throughput" }), chart({ ...lag, title: "Greatest lag" })];
  const glance = h("div", { class: "glance", hidden: true }, summary, rates.element, lags.element);
  let filter = "";

  /** @param {Overview} overview */
  function draw(overview) {
    const { pipelines, now } = overview;
    glance.hidden = pipelines.length === 0;
    patch(top, heading("Pipelines", { actions: worker.isAdmin && !glance.hidden && link("New pipeline", "#/new", { kind: "primary", icon: "plus" }) }));
    if (glance.hidden) return patch(list, welcome(worker.isAdmin));

    const { history } = pipelines[0];
    const moment = { now, step: history.step_ms };
    const rate = history.rate.map((_, i) => sum(pipelines.map((each) => each.history.rate[i])));
    const worst = history.lag_ms.map((_, i) => greatest(pipelines.map((each) => each.history.lag_ms[i])));
    rates.update({ ...moment, series: rate, current: sum(pipelines.map((each) => each.rate)) });
    lags.update({ ...moment, series: worst, current: greatest(pipelines.map((each) => each.lag_ms)) });
    patch(summary, tally(pipelines));

    const shown = pipelines.filter((each) => matches(each, filter)).sort((a, b) => urgency(b) - urgency(a));
    const filtering = search("Filter pipelines", (text) => {
      filter = text;
      draw(overview);
    });
    patch(list, card({ title: "All pipelines", actions: filtering },
      shown.length > 0 ? listing(shown, now) : empty("No pipeline matches", "The filter looks at names, states, databases and addresses.")));
  }

  replace(root, top, glance, list);
  poll("pipelines", { signal, show: draw, fail: (error) => patch(list, notice("bad", "The pipelines cannot be listed", error.message)) });
}

/** @param {boolean} isAdmin */
function welcome(isAdmin) {
  return h("div", { class: "card welcome" },
    h("div", { class: "sketch" }, icon("database"), h("span", { class: "wire flowing" }), icon("table")),
    empty("No pipelines yet", "A pipeline copies a database's tables, then delivers each change as it is committed.",
      isAdmin ? link("Create a pipeline", "#/new", { kind: "primary", icon: "plus" }) : "An admin can create one."));
}

/** @param {Pipeline[]} pipelines */
function tally(pipelines) {
  const troubled = pipelines.filter(needsAttention).length;
  const running = pipelines.filter((each) => !isResting(each)).length;
  const byHealth = Map.groupBy(pipelines, (each) => each.health);
  const present = Object.entries(healths).flatMap(([health, look]) => (byHealth.has(health) ? { health, ...look } : []));
  return [
    h("header", {}, h("div", {},
      h("h2", {}, "Health"),
      troubled > 0
        ? h("p", { class: "figure toned bad" }, count(troubled), " ", h("small", {}, `of ${count(pipelines.length)} ${troubled === 1 ? "needs" : "need"} attention`))
        : h("p", { class: "figure" }, running > 0 ? "All is well" : "At rest", " ", h("small", {}, plural(pipelines.length, "pipeline"))))),
    h("div", { class: "spectrum", "aria-hidden": true }, present.map(({ health, tone }) => byHealth.get(health)?.map(() => h("span", { class: `${tone} ${health}` })))),
    h("ul", { class: "legend" }, present.map(({ health, label, tone }) =>
      h("li", { class: `${tone} ${health}` }, h("strong", {}, count(byHealth.get(health)?.length ?? 0)), " ", label.toLowerCase()))),
    facts({ "Events delivered": count(sum(pipelines.map((each) => each.events))) }),
  ];
}

/**
 * @param {Pipeline[]} pipelines
 * @param {string} now
 */
function listing(pipelines, now) {
  return table("Pipelines", [
    { title: "Name", class: "name", cell: introduce },
    { title: "State", cell: healthBadge },
    {
      title: "Events/s", class: "number",
      cell: (each) => h("div", { class: "trend" }, sparkline(throughput, each.history.rate), h("span", {}, figure(throughput, each.rate))),
    },
    {
      title: "Lag", class: "number wide",
      cell: (each) => h("div", { class: "trend" }, sparkline(lag, each.history.lag_ms), h("span", {}, figure(lag, each.lag_ms))),
    },
    { title: "Retained log", class: "number wide", cell: ({ retention }) => (retention && isEndangered(retention) ? slotBadge(retention) : retained(retention)) },
    { title: "Last change", class: "number wide muted", cell: (each) => (each.last_commit ? ago(each.last_commit, now) : "–") },
  ], pipelines, (each) => ({ "data-key": each.name, class: "linked" }));
}

/** @param {Pipeline} pipeline */
function introduce({ name, health, source, sink, problem, warnings, retention }) {
  return [
    h("a", { href: pipelineHref(name) }, name),
    h("div", { class: "route clipped muted small" },
      `${productOf(source)} → ${productOf(sink)}`, warnings.length > 0 && h("span", { class: "toned warn" }, ` · ${plural(warnings.length, "warning")}`)),
    problem
      ? h("div", { class: `trouble small toned ${healths[health].tone}` }, problem.message)
      : retention && isEndangered(retention) && h("div", { class: "trouble small toned bad" }, retention.advice),
  ];
}

/** @param {Pipeline} pipeline */
function needsAttention({ problem, retention }) {
  return problem !== null || (retention !== null && isEndangered(retention));
}

/**
 * It is the same for all that run well, so that rows stay put as they go from flowing to idle and back.
 * @param {Pipeline} pipeline
 */
function urgency(pipeline) {
  if (needsAttention(pipeline)) return healths[pipeline.health].tone === "bad" ? 3 : 2;
  return isResting(pipeline) ? 0 : 1;
}

/**
 * @param {Pipeline} pipeline
 * @param {string} filter
 */
function matches({ name, health, source, sink }, filter) {
  const text = [name, health, productOf(source), productOf(sink), source.address, sink.address].join(" ").toLowerCase();
  return filter.split(" ").every((word) => text.includes(word));
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** @param {(number | null)[]} values */
function greatest(values) {
  const known = values.filter((value) => value !== null);
  return known.length > 0 ? Math.max(...known) : null;
}
