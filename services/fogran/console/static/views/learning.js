// Every measure of training, and the policies side by side.

import { page } from "../api.js";
import { h } from "../dom.js";
import {
  curveChart,
  headline,
  headlineChart,
  levelNotes,
  measure,
  policyLabel,
  policyNotes,
  references,
  withInterval,
} from "../measures.js";
import { supplied } from "../problem.js";
import { bars, card, empty } from "../widgets.js";

const FIRST = ["loss", "exploration"];

export function learning() {
  const { episodes } = page.figures.history;
  const apart = ["tick", "step", headline(), ...(supplied("charted") ?? [])];
  const keys = [...new Set([...FIRST, ...Object.keys(episodes)])].filter((key) =>
    episodes[key]?.some((value) => value !== null) && !apart.includes(key)
  );
  return [
    h(
      "div.lead",
      null,
      card(
        measure(headline()).title,
        "mean over lanes in each episode, and its moving mean",
        headlineChart(),
        levelNotes(),
      ),
      comparison(),
    ),
    h(
      "div.multiples",
      null,
      supplied("charts"),
      keys.map((key) => card(measure(key).title, null, curveChart(episodes, key))),
    ),
  ];
}

function comparison() {
  const { policies } = page.figures;
  const key = headline();
  const { format } = measure(key);
  const scored = policies
    ? Object.entries(policies).map(([name, { [key]: score }]) => [name, score.mean, score])
    : references();
  const rows = scored.map(([name, value, score]) => [
    policyLabel(name),
    value,
    score ? withInterval(score) : format(value),
    name === "learner",
  ]);
  const [title, about] = policies
    ? ["Final evaluation", "unseen snapshots, 95% intervals"]
    : ["Baselines", "on the starting network"];
  return card(
    title,
    about,
    rows.length ? bars(rows.sort((a, b) => b[1] - a[1])) : empty("None has been scored yet."),
    policyNotes(scored.map(([name]) => name)),
  );
}
