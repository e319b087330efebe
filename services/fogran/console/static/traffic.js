// What the agents' messages cost: the charts and tiles that more than one view has.

import { page } from "./api.js";
import { chart, points } from "./charts.js";
import { percent, plain, si, sum, unit } from "./format.js";

const MAX_LINES = 8;
const COLOURS = ["blue", "purple", "red"]; // of the agents' topics; the rest are the testbed's
const DASHES = [[], [7, 2], [1, 2]];
const TESTBED_LINES = new Map([
  ["peer_content", { colour: "green" }],
  ["cloud_content", { colour: "orange" }],
  ["placement", { colour: "orange", dash: [2, 3] }],
  ["control", { colour: "level", dash: [6, 3] }],
]);

function topicLine(topic, suffix) {
  const curve = page.figures.history.overhead;
  return { label: topic, points: points(curve, `${topic}_wire_bytes_${suffix}`) };
}

/** The agents' heaviest topics, in the order of their names so that each keeps its colour. */
function learningLines(suffix) {
  const { kinds, learning_kinds: topics } = page.figures.overhead;
  const heaviest = topics.toSorted((a, b) => kinds[b].wire_bytes - kinds[a].wire_bytes);
  return heaviest.slice(0, MAX_LINES).sort().map((topic, index) => ({
    ...topicLine(topic, suffix),
    colour: COLOURS[index % COLOURS.length],
    dash: DASHES[Math.floor(index / COLOURS.length)],
  }));
}

export function rateChart() {
  // Files come a few at a time, so their lines are smoothed.
  const line = ([topic, style]) => ({ ...topicLine(topic, "per_s"), smooth: true, ...style });
  const lines = [...learningLines("per_s"), ...[...TESTBED_LINES].map(line)];
  return chart("Bytes a second", { lines, format: unit("B/s"), log: true });
}

export function costChart() {
  return chart("Bytes a step", {
    lines: learningLines("per_step"),
    format: unit("B"),
    log: true,
    nothing: page.figures.overhead.wire_bytes
      ? "No points yet."
      : "The agents have sent each other nothing.",
  });
}

export const bytesOf = ({ topics }) => sum(Object.values(topics));

/** Tiles on what learning traffic costs. Once the run is scored, a step's cost is training's. */
export function trafficTiles() {
  const { overhead: traffic, costs: { training, evaluation } } = page.figures;
  const { usable_tuples_sent_if_all: usable, messages_dropped: dropped } = traffic;
  const share = usable ? `; ${percent(traffic.tuples_sent / usable)} of the usable ones` : "";
  const flow = traffic.tuples_sent
    ? `${si(traffic.tuples_sent_per_s)} tuples/s`
    : `${si(traffic.messages_sent_per_s)} messages/s`;
  const perStep = (cost) => si(bytesOf(cost) / cost.steps, "B");
  return [
    [
      "Exchange now",
      si(traffic.wire_bytes_per_s, "B/s"),
      `${flow} · ${si(traffic.wire_bytes, "B")} in all`,
    ],
    training
      ? [
        "Cost of a training step",
        perStep(training),
        evaluation && `while scored: ${perStep(evaluation)} a step`,
      ]
      : [
        "Mean cost of a step",
        si(traffic.wire_bytes_per_step, "B"),
        traffic.tuples_sent ? `${plain(traffic.tuples_per_step)} tuples${share}` : "on the wire",
      ],
    [
      "Messages delivered",
      percent(traffic.messages_delivered / (traffic.messages_delivered + dropped)),
      `${si(dropped)} dropped · age ${si(traffic.age_s, "s")}`,
    ],
  ];
}
