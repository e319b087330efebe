// The problem's measures and policies, as its scoreboard names and shows them.

import { page } from "./api.js";
import { chart, points } from "./charts.js";
import { h } from "./dom.js";
import { count, percent, plain } from "./format.js";

const OF_EVERY_RUN = new Map([
  ["loss", { title: "Loss" }],
  ["reward", { title: "Reward" }],
  ["exploration", { title: "Exploration", format: percent }],
]);

export const headline = () => page.figures.problem.measures[0].key;

/** A name that the scoreboard does not know is a user's, and is shown as it was written. */
export function measure(key) {
  const column = page.figures.problem.measures.find((each) => each.key === key);
  if (!column) return { title: key, format: plain, ...OF_EVERY_RUN.get(key) };
  const { heading, factor, decimals, least, most } = column;
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return {
    title: heading === key ? key : heading[0].toUpperCase() + heading.slice(1),
    format: (value) =>
      Number.isFinite(value) ? (value * factor).toLocaleString("en-US", digits) : "–",
    axis: (value) => plain(value * factor),
    least: least ?? -Infinity,
    most: most ?? Infinity,
  };
}

export function policyLabel(name) {
  const central = page.figures.problem.central.includes(name);
  return (name === "learner" ? "agents" : name) + (central ? " (central)" : "");
}

/** Each baseline's headline measure on the starting network, as [name, value]. */
export const references = () =>
  Object.entries(page.figures.history.references).filter(([name, value]) =>
    name !== "optimal" && value !== null
  );

export const networkChanged = () => page.figures.history.network_changed_tick !== null;

/** A mean of the headline with its 95% interval, which stops where the measure's range does. */
export function withInterval({ mean, ci95 }) {
  const { format, least, most } = measure(headline());
  if (!ci95) return format(mean);
  const [low, high] = [mean - ci95, mean + ci95];
  if (low >= least && high <= most) return `${format(mean)} ± ${format(ci95)}`;
  return `${format(mean)} (${format(Math.max(low, least))} to ${format(Math.min(high, most))})`;
}

const note = (sentences) => {
  const text = sentences.filter(Boolean).join(" ");
  return text && h("p.muted", null, text);
};

/** What a reader must know of these policies. */
export function policyNotes(names) {
  const { central, policy_notes: about, optimum_note: optimum } = page.figures.problem;
  const described = Object.entries(about).filter(([name]) => names.includes(name));
  return note([
    ...described.map(([name, text]) => `${name} is ${text}.`),
    names.includes("optimal") && optimum,
    names.some((name) => page.figures.problem.searches.includes(name)) && page.figures.policies &&
    "A search may cover only the first of the snapshots.",
    names.some((name) => central.includes(name)) &&
    "A central policy reads the whole network's state.",
  ]);
}

/** What a reader must know of the level lines in the headline's chart. */
export function levelNotes() {
  const { history, policies } = page.figures;
  return note([
    networkChanged() && references().length > 0 &&
    `An event changed the network at tick ${count(history.network_changed_tick)}. ` +
      "The baselines' lines are for the starting network.",
    policies?.optimal &&
    "The optimum covers only the evaluation snapshots that were solved, on the network as " +
      "training left it.",
  ]);
}

function levels() {
  const when = networkChanged() ? " at start" : "";
  const optimal = page.figures.policies?.optimal?.[headline()].mean;
  return [
    ...references().map(([name, value]) => ({ label: policyLabel(name) + when, value })),
    optimal != null && { label: policyLabel("optimal"), value: optimal, colour: "green" },
  ].filter(Boolean);
}

/** One column of a table by tick: of the whole run, or of one node's own curves. */
export function curveChart(table, key) {
  const { title, format, axis } = measure(key);
  const known = points(table, key).filter(({ y }) => !isNaN(y)); // an agent need not log each time
  const values = known.map(({ y }) => y);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const log = key === "loss" && least > 0 && most > 100 * least;
  const lines = [{ points: known, smooth: key !== "exploration" }];
  return chart(title, { format, axis, log, lines });
}

export function headlineChart() {
  const { episodes, checks } = page.figures.history;
  const key = headline();
  const { title, format, axis } = measure(key);
  const greedy = points(checks, key);
  const lines = [
    { label: greedy.length ? "exploring" : "agents", points: points(episodes, key), smooth: true },
    { label: "greedy", points: greedy, colour: "orange", dash: [5, 2] },
  ];
  return chart(title, { format, axis, close: true, lines, levels: levels() });
}
