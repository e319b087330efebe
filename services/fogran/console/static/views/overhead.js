// The ledger: in all, over the run, by topic and by link.

import { page, redraw } from "../api.js";
import { chart, points } from "../charts.js";
import { h } from "../dom.js";
import { count, percent, si, unit, words } from "../format.js";
import { supplied } from "../problem.js";
import { bytesOf, costChart, rateChart, trafficTiles } from "../traffic.js";
import { card, options, table, tiles } from "../widgets.js";

const MAX_ROWS = 300;
let chosenKind;

export function overhead() {
  const { overhead: traffic, history: { overhead: curve }, costs } = page.figures;
  const hasTuples = traffic.tuples_sent > 0;
  const tuples = [
    { label: "sent", points: points(curve, "tuples_sent_per_s") },
    {
      label: "dropped",
      points: points(curve, "tuples_dropped_per_s"),
      colour: "red",
      dash: [5, 2],
    },
  ];
  const age = [{ points: points(curve, "age_s") }];
  return [
    tiles([
      ...trafficTiles(),
      hasTuples &&
      ["Tuples sent", count(traffic.tuples_sent), `${count(traffic.tuples_in_flight)} in flight`],
      hasTuples &&
      [
        "Tuples dropped",
        count(traffic.tuples_dropped),
        causes(traffic.tuples_dropped_by_cause) || "none",
      ],
      ...(supplied("costTiles") ?? []),
    ]),
    h(
      "div.pairs",
      null,
      card("Bytes a second", "on the wire, by topic; log scale", rateChart()),
      card("Bytes a step", "the agents' topics on the wire; log scale", costChart()),
      card("By topic", "tuples as delivered; files are lane 0's alone", byKind(traffic.kinds)),
      byLink(traffic),
      costs.evaluation && trainingAndScoring(costs),
      traffic.messages_delivered > 0 &&
        card(
          "Age at delivery",
          "of the agents' messages, in model time",
          chart("Age at delivery", { lines: age, format: unit("s") }),
        ),
      hasTuples &&
        card(
          "Tuples a second",
          null,
          chart("Tuples a second", { lines: tuples, format: unit("") }),
        ),
    ),
  ];
}

function trainingAndScoring({ training, evaluation }) {
  const row = (label, bytesIn) => [
    label,
    ...[training, evaluation].flatMap((cost) =>
      [bytesIn(cost), bytesIn(cost) / cost.steps].map((bytes) => si(bytes, "B"))
    ),
  ];
  const ofTopic = (topic) =>
    row(topic, ({ topics }) => (Object.hasOwn(topics, topic) ? topics[topic] : 0));
  const topics = Object.keys({ ...training.topics, ...evaluation.topics });
  return card(
    "Training and scoring",
    "on the wire; the final evaluation is counted here alone",
    table(
      "Training and scoring",
      ["Topic", "In training", "A step", "While scored", "A step"],
      [...topics.map(ofTopic), row(h("b", null, "All topics"), bytesOf)],
    ),
  );
}

function causes(counts) {
  const seen = Object.entries(counts).filter(([, number]) => number);
  return seen.map(([cause, number]) => `${words(cause)} ${si(number)}`).join(", ");
}

function byKind(kinds) {
  const row = ([name, kind]) => [
    name,
    si(kind.wire_bytes_per_s, "B/s"),
    si(kind.wire_bytes, "B"),
    si(kind.tuples_delivered_per_s),
    count(kind.messages_sent),
    h("span", { title: causes(kind.messages_dropped_by_cause) }, count(kind.messages_dropped)),
  ];
  return table(
    "Traffic by topic",
    ["Topic", "Now", "In all", "Tuples/s", "Messages", "Dropped"],
    Object.entries(kinds).map(row),
  );
}

function byLink({ kinds, learning_kinds: own, links }) {
  const names = Object.keys(kinds);
  const kind = chosenKind ?? own[0] ?? names[0];
  const onchange = ({ target }) => {
    chosenKind = target.value;
    redraw();
  };
  let shown = links.filter((link) => link.kind === kind);
  const many = shown.length > MAX_ROWS && ` the busiest ${MAX_ROWS} of ${count(shown.length)}`;
  if (many) shown = shown.sort((a, b) => b.wire_bytes - a.wire_bytes).slice(0, MAX_ROWS);
  const row = (link) => [
    `${link.source} → ${link.target}`,
    si(link.wire_bytes_per_s, "B/s"),
    si(link.wire_bytes, "B"),
    si(link.tuples_delivered_per_s),
    percent(link.recent_utilisation),
    count(link.messages_dropped),
    si(link.age_s, "s"),
  ];
  return card(
    "By link",
    [
      h("select", { "aria-label": "Topic", onchange, draw: options(names, kind) }),
      many,
    ],
    table(
      "Traffic by link",
      ["Link", "Now", "In all", "Tuples/s", "Load", "Dropped", "Age"],
      shown.map(row),
    ),
  );
}
