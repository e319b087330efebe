// The ledger: in all, over the run, by kind and by link.

import { page, redraw } from "../api.js";
import { chart, points } from "../charts.js";
import { h } from "../dom.js";
import { count, percent, si, unit, words } from "../format.js";
import { card, options, table, tiles } from "../widgets.js";
import { costChart, isAssociation, kindLines, trafficTiles } from "./measures.js";

const MAX_ROWS = 300;
let chosenKind;

export function overhead() {
  const { overhead: traffic, history: { overhead: curve } } = page.figures;
  const association = isAssociation();
  const { paper } = traffic;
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
      association &&
      ["Tuples sent", count(traffic.tuples_sent), `${count(traffic.tuples_in_flight)} in flight`],
      association &&
      [
        "Tuples dropped",
        count(traffic.tuples_dropped),
        causes(traffic.tuples_dropped_by_cause) || "none",
      ],
      paper &&
      [
        "The paper's reference",
        si(paper.bytes_per_step, "B"),
        `J(J−1) tuples of ${si(paper.tuple_bytes, "B")} a step, usable or not`,
      ],
    ]),
    h(
      "div.pairs",
      null,
      card(
        "Bytes a second",
        "on the wire, by kind",
        chart("Bytes a second", { lines: kindLines("per_s"), format: unit("B/s") }),
      ),
      card("Bytes a step", "learning traffic on the wire", costChart()),
      card("By kind", "tuples as delivered; files are lane 0's alone", byKind(traffic.kinds)),
      byLink(traffic),
      association &&
        card(
          "Tuples a second",
          null,
          chart("Tuples a second", { lines: tuples, format: unit("") }),
        ),
      association &&
        card(
          "Age at delivery",
          "of learning traffic, in model time",
          chart("Age at delivery", { lines: age, format: unit("s") }),
        ),
    ),
  ];
}

function causes(counts) {
  const seen = Object.entries(counts).filter(([, number]) => number);
  return seen.map(([cause, number]) => `${words(cause)} ${si(number)}`).join(", ");
}

function byKind(kinds) {
  const row = ([name, kind]) => [
    words(name),
    si(kind.wire_bytes_per_s, "B/s"),
    si(kind.wire_bytes, "B"),
    si(kind.tuples_delivered_per_s),
    count(kind.messages_sent),
    h("span", { title: causes(kind.messages_dropped_by_cause) }, count(kind.messages_dropped)),
  ];
  return table(
    "Traffic by kind",
    ["Kind", "Now", "In all", "Tuples/s", "Messages", "Dropped"],
    Object.entries(kinds).map(row),
  );
}

function byLink({ kinds, links }) {
  const names = Object.keys(kinds);
  const likely = ["experience", "weights", "features"].find((name) => name in kinds);
  const kind = chosenKind ?? likely ?? names[0];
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
      h("select", { "aria-label": "Kind of traffic", onchange, draw: options(names, kind, words) }),
      many,
    ],
    table(
      "Traffic by link",
      ["Link", "Now", "In all", "Tuples/s", "Load", "Dropped", "Age"],
      shown.map(row),
    ),
  );
}
