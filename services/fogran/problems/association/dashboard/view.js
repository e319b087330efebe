// The association problem's part of the dashboard. docs/dashboard.md lists these functions.

import { page } from "../static/api.js";
import { chart, points } from "../static/charts.js";
import { h } from "../static/dom.js";
import { count, fixed, percent, plain, si, words } from "../static/format.js";
import { notes } from "../static/problem.js";
import { card, empty, table } from "../static/widgets.js";
import { map } from "./map.js";
import { outcome } from "./symbols.js";

const REFUSALS = {
  no_vote: { colour: "level", dash: [6, 3] },
  rate: { colour: "red" },
  delay: { colour: "purple" },
  power: { colour: "orange" },
  evicted: { colour: "blue", dash: [2, 3] },
  released: { colour: "green", dash: [2, 3] },
};

const layout = () => page.figures.world.layout;

export const places = () => layout().fap_xy_m;
export const label = ({ index }) => layout().fap_labels[index];
export const picture = () => map(false);
export const caption = () =>
  `${places().length} FAPs vote on ${layout().ues} UEs; latest episode of lane 0`;

export function tiles() {
  const { request_hit_share: ofAll, cache_hit_share: ofServed } = page.status.latest;
  return [["Cache hits of all requests", percent(ofAll), `of served UEs: ${percent(ofServed)}`]];
}

export function costTiles() {
  const { paper, usable_tuples_sent_if_all: usable } = page.figures.overhead;
  const about = `J(J−1) tuples of ${si(paper.tuple_bytes, "B")} a step, usable or not`;
  return usable ? [["The paper's reference", si(paper.bytes_per_step, "B"), about]] : [];
}

export const charted = () => Object.keys(REFUSALS).map((cause) => `refused_${cause}`);

export function charts() {
  const line = ([cause, style]) => ({
    label: words(cause),
    points: points(page.figures.history.episodes, `refused_${cause}`),
    smooth: true,
    ...style,
  });
  const lines = Object.entries(REFUSALS).map(line).filter(({ points }) =>
    points.some(({ y }) => y > 0)
  );
  const title = "UEs not served";
  return card(title, "by reason", chart(title, { lines, format: fixed, axis: plain }));
}

export function network() {
  const { ues, deliveries: moved } = page.figures.world.episode;
  const row = (ue, index) => {
    const served = ue.served_by.length > 0;
    return [
      index,
      ue.file,
      outcome(ue),
      served && si(ue.rate_bps, "b/s"),
      served && si(ue.delay_s, "s"),
    ];
  };
  const failed = moved && moved.corrupt + moved.unavailable + moved.dropped;
  return h(
    "div.split.wide",
    null,
    card("Map", "latest episode of lane 0; pause to hold it", map(true), notes()),
    card(
      "UEs",
      "who serves each, and where its file came from",
      ues
        ? table("UEs", ["UE", "File", "Outcome", "Rate", "Delay"], ues.map(row), 3)
        : empty("No episode yet."),
      moved &&
        h(
          "p.muted",
          null,
          `Lane 0's files so far: ${count(moved.local)} local, ${count(moved.peer)} from peers, ` +
            `${count(moved.cloud)} from the cloud, ${count(failed)} failed.`,
        ),
    ),
  );
}
