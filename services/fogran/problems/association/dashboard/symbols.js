// The map's symbols and words for what became of a UE and its file.

import { h } from "../static/dom.js";
import { legendItem as item, linkLegend, stroke, swatch } from "../static/map.js";

const ORIGINS = { local: "own cache", peer: "from a peer", cloud: "from the cloud" };
// Each reason has its own shape, so colour is never needed.
const SHAPES = {
  served: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
  "no vote": "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  rate: "M-5.5-4.5h11L0 5.5z",
  delay: "M0-6L6 0L0 6L-6 0z",
  power: "M-4.5-4.5h9v9h-9z",
  evicted: "M-4-4L4 4M4-4L-4 4",
  released: "M-5 0H5M0-5V5",
};
export const REASONS = {
  served: "served",
  "no vote": "no FAP voted",
  rate: "refused: rate",
  delay: "refused: delay",
  power: "refused: power",
  evicted: "evicted",
  released: "released",
};

export const fate = (ue) => (ue.served_by.length ? "served" : (ue.refusal ?? "no vote"));
export const origin = (
  { fap, source },
) => (source === null ? "cloud" : source === fap ? "local" : "peer");
export const shape = (name, transform) =>
  h("path.ue", { d: SHAPES[name], class: name.replace(" ", "-"), transform });

export const outcome = (
  ue,
) => [swatch(shape(fate(ue))), ue.served_by.length ? servers(ue) : REASONS[fate(ue)]];

export function servers(ue) {
  const from = (
    pair,
  ) => (origin(pair) === "peer" ? `from fap-${pair.source}` : ORIGINS[origin(pair)]);
  return ue.served_by.map((pair) => `fap-${pair.fap}, ${from(pair)}`).join("; ");
}

export function legend(ues) {
  const unplaced = ues.some((ue) => !ue.xy_m);
  const having = (name) => ues.filter((ue) => fate(ue) === name).length;
  const fates = Object.keys(SHAPES).filter((name, index) => index < 5 || having(name));
  const served = ues.flatMap((ue) => ue.served_by);
  const heading = (text) => h("li.title", null, text);
  return h(
    "ul.legend.side",
    null,
    heading(unplaced ? "UEs (places unknown)" : "UEs"),
    fates.map((name) => item(swatch(shape(name)), REASONS[name], having(name))),
    heading("Files"),
    Object.entries(ORIGINS).map(([name, text]) =>
      item(stroke(`serves ${name}`), text, served.filter((pair) => origin(pair) === name).length)
    ),
    heading("Network"),
    item(
      swatch(h("g.node", null, h("rect", { x: -6, y: -6, width: 12, height: 12, rx: 3 }))),
      "FAP",
    ),
    linkLegend(),
  );
}
