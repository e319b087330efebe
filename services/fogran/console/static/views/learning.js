// Every measure of training, and the policies side by side.

import { page } from "../api.js";
import { chart, points } from "../charts.js";
import { h } from "../dom.js";
import { fixed, plain, unit, words } from "../format.js";
import { bars, card, empty } from "../widgets.js";
import {
  headline,
  learningChart,
  measure,
  optimumNote,
  policyName,
  references,
  withInterval,
} from "./measures.js";

const FIRST = ["loss", "exploration", "power_w", "delay_s"];
const REFUSALS = {
  no_vote: { colour: "level", dash: [6, 3] },
  rate: { colour: "red" },
  delay: { colour: "purple" },
  power: { colour: "orange" },
  evicted: { colour: "blue", dash: [2, 3] },
  released: { colour: "green", dash: [2, 3] },
};

export function learning() {
  const { episodes } = page.figures.history;
  const apart = (key) =>
    ["tick", "step", headline()].includes(key) || /^(refused|ue\d+)_/.test(key);
  const keys = [...new Set([...FIRST, ...Object.keys(episodes)])].filter((key) =>
    key in episodes && !apart(key)
  );
  return [
    h(
      "div.lead",
      null,
      card(
        measure(headline()).title,
        "mean over lanes in each episode, and its moving mean",
        learningChart(headline()),
      ),
      comparison(),
    ),
    h(
      "div.multiples",
      null,
      "ue0_rate_bps" in episodes && card("Rate of each UE", "mean over lanes", ueRates(episodes)),
      keys.map((key) => card(measure(key).title, null, learningChart(key))),
      "refused_rate" in episodes && card("UEs not served", "by reason", refusals(episodes)),
    ),
  ];
}

function ueRates(episodes) {
  const { ues, required_rate_bps: value } = page.figures.world.layout;
  const line = (_, ue) => ({
    points: points(episodes, `ue${ue}_rate_bps`),
    smooth: true,
    unnamed: true,
  });
  const lines = Array.from({ length: ues }, line);
  return chart("Rate of each UE", { lines, levels: [{ value }], format: unit("b/s") });
}

function refusals(episodes) {
  const line = ([cause, style]) => ({
    label: words(cause),
    points: points(episodes, `refused_${cause}`),
    smooth: true,
    ...style,
  });
  const lines = Object.entries(REFUSALS).map(line).filter(({ points }) =>
    points.some(({ y }) => y > 0)
  );
  return chart("UEs not served", { lines, format: fixed, axis: plain });
}

function comparison() {
  const { policies } = page.figures;
  const key = headline();
  const { format } = measure(key);
  const final = ([name, scores]) => [
    policyName(name),
    scores[key].mean,
    withInterval(scores[key]),
    name === "learner",
  ];
  const rows = policies
    ? Object.entries(policies).map(final)
    : Object.entries(references()).map(([name, value]) => [policyName(name), value, format(value)]);
  const [title, about] = policies
    ? ["Final evaluation", "unseen snapshots, 95% intervals"]
    : ["Baselines", "the agents join them after training"];
  return card(
    title,
    about,
    rows.length ? bars(rows.sort((a, b) => b[1] - a[1])) : empty("Scoring the baselines…"),
    optimumNote(),
  );
}
