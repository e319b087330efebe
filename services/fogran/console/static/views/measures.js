// How each measure is named and shown, and the charts that more than one view has.

import { page } from "../api.js";
import { chart, points } from "../charts.js";
import { h } from "../dom.js";
import { fixed, percent, plain, si, unit, words } from "../format.js";

const MEASURES = {
  served: { title: "UEs served", format: fixed, axis: plain, close: true },
  success: { title: "Success", format: percent, max: 1 },
  exploration: { title: "Exploration", format: percent },
  power_w: { title: "Network power", format: unit("W") },
  power_per_ue_w: { title: "Power per served UE", format: unit("W") },
  delay_s: { title: "Delay of a served UE", format: unit("s") },
  sum_rate_bps: { title: "Sum rate", format: unit("b/s") },
  mean_rate_bps: { title: "Mean rate", format: unit("b/s") },
  min_rate_bps: { title: "Lowest rate", format: unit("b/s") },
  cache_hit_share: { title: "Cache hits of served UEs", format: percent },
  request_hit_share: { title: "Cache hits of all requests", format: percent },
  fairness: { title: "Fairness (Jain)" },
  global_reward_bps: { title: "Global reward" },
  subchannels_per_ue: { title: "Subchannels per UE" },
};
const KINDS = {
  experience: { colour: "blue" },
  weights: { colour: "purple" },
  features: { colour: "blue" },
  gradients: { colour: "purple" },
  peer_content: { colour: "green" },
  cloud_content: { colour: "orange" },
  placement: { colour: "orange", dash: [2, 3] },
  control: { colour: "level", dash: [6, 3] },
};
const LEARNING = ["experience", "weights", "features", "gradients"];

export const isAssociation = () => page.status.problem !== "subchannels";
export const headline = () => page.figures.world.layout.headline;
export const trafficName = () => (isAssociation() ? "Exchange" : "Signalling");

export function measure(key) {
  const title = key[0].toUpperCase() + words(key).slice(1);
  return { title, format: key.endsWith("_bps") ? unit("b/s") : plain, ...MEASURES[key] };
}

/** A policy as tables name it. A central one sees more than any agent can. */
export const policyName = (name) =>
  (name === "learner" ? "agents" : name) + (page.figures.central.includes(name) ? " (central)" : "");

/** Each baseline's headline measure, and the optimum's where it is known. */
export function references() {
  const { history, policies } = page.figures;
  const optimal = policies?.optimal?.[headline()]?.mean;
  return { ...history.references, ...(optimal != null && { optimal }) };
}

/** A mean of the headline with its 95% interval, which stops where the measure's range does. */
export function withInterval({ mean, ci95 }) {
  const { format, max = page.figures.world.layout.ues ?? Infinity } = measure(headline());
  if (ci95 === null) return format(mean);
  const [low, high] = [mean - ci95, mean + ci95];
  if (low >= 0 && high <= max) return `${format(mean)} ± ${format(ci95)}`;
  return `${format(mean)} (${format(Math.max(low, 0))} to ${format(Math.min(high, max))})`;
}

/** On other snapshots a policy can lie above the optimum. */
export const optimumNote = () =>
  page.figures.policies?.optimal &&
  h(
    "p.muted",
    null,
    "The optimum covers only the evaluation snapshots that were solved.",
    isAssociation() && " It is chosen with no votes, and is not a score that voters can reach.",
  );

export function learningChart(key) {
  const { episodes, checks } = page.figures.history;
  const { title, ...shown } = measure(key);
  const main = key === headline();
  const greedy = main ? points(checks, key) : [];
  const label = greedy.length ? "exploring" : main ? "agents" : undefined;
  const lines = [
    { label, points: points(episodes, key), smooth: key !== "exploration" },
    { label: "greedy", points: greedy, colour: "orange", dash: [5, 2] },
  ];
  const level = ([name, value]) => ({
    label: name,
    value,
    colour: name === "optimal" ? "green" : "level",
  });
  const values = (episodes[key] ?? []).filter((value) => value > 0);
  const log = key === "loss" && Math.max(...values) > 100 * Math.min(...values);
  return chart(title, {
    ...shown,
    log,
    lines,
    levels: main ? Object.entries(references()).map(level) : [],
  });
}

export const kindLines = (suffix, kinds = Object.keys(KINDS)) =>
  kinds.map((kind) => ({
    label: words(kind),
    points: points(page.figures.history.overhead, `${kind}_wire_bytes_${suffix}`),
    smooth: !LEARNING.includes(kind), // files come a few at a time
    ...KINDS[kind],
  }));

export function costChart() {
  return chart("Bytes a step", {
    lines: kindLines("per_step", LEARNING),
    format: unit("B"),
    nothing: "The agents have sent each other nothing.",
  });
}

/** Tiles on what learning traffic costs. */
export function trafficTiles() {
  const traffic = page.figures.overhead;
  const { usable_tuples_sent_if_all: usable, messages_dropped: dropped } = traffic;
  const settled = traffic.messages_delivered + dropped;
  const trainedSteps = Math.min(traffic.step, page.status.planned_ticks) * page.status.lanes;
  const share = usable ? `; ${percent(traffic.tuples_sent / usable)} of the usable ones` : "";
  const flow = isAssociation()
    ? `${si(traffic.tuples_sent_per_s)} tuples/s`
    : `${si(traffic.messages_sent_per_s)} messages/s`;
  return [
    [
      `${trafficName()} now`,
      si(traffic.wire_bytes_per_s, "B/s"),
      `${flow} · ${si(traffic.wire_bytes, "B")} in all`,
    ],
    [
      "Mean cost of a step",
      si(isAssociation() ? traffic.wire_bytes_per_step : traffic.wire_bytes / trainedSteps, "B"),
      isAssociation()
        ? `${plain(traffic.tuples_per_step)} tuples${share}`
        : "in training; none after",
    ],
    [
      "Messages delivered",
      percent(traffic.messages_delivered / settled),
      `${si(dropped)} dropped · age ${si(traffic.age_s, "s")}`,
    ],
  ];
}
