// The FAPs and their backhaul, with the UEs of one episode and where each one's file came from.

import { page } from "../static/api.js";
import { h } from "../static/dom.js";
import { si } from "../static/format.js";
import {
  drawing,
  line,
  links,
  MARGIN,
  nodeMarks,
  onRing,
  projection,
  SIDE,
} from "../static/map.js";
import { fate, legend, origin, REASONS, servers, shape } from "./symbols.js";

const MAX_LABELLED_UES = 60;

export function map(numbered) {
  const { layout, episode: { ues = [] } } = page.figures.world;
  const { place, scale } = projection(layout.bounds_m, MARGIN);
  const faps = layout.fap_xy_m.map(place);
  const spots = ues.map((ue, k) => (ue.xy_m ? place(ue.xy_m) : onRing(k / ues.length, MARGIN)));
  const roomy = ues.length <= MAX_LABELLED_UES;
  const serving = (ue, k) =>
    ue.served_by.map((pair) => line(faps[pair.fap], spots[k], `serves ${origin(pair)}`));
  return h(
    "div.mapped",
    null,
    drawing(
      scale,
      ues.map(serving),
      links(faps),
      ues.map((ue, k) => ueMark(ue, k, spots[k], roomy, roomy && numbered)),
      nodeMarks(faps),
    ),
    legend(ues),
  );
}

function ueMark(ue, index, [x, y], roomy, numbered) {
  const served = fate(ue) === "served";
  const said = served
    ? `${servers(ue)}; ${si(ue.rate_bps, "b/s")}, ${si(ue.delay_s, "s")}`
    : REASONS[fate(ue)];
  const peers = ue.served_by.filter((pair) => origin(pair) === "peer").map(({ source }) => source);
  const left = x > SIDE - 60;
  return h(
    "g",
    null,
    h("title", null, `UE ${index} wants file ${ue.file}: ${said}`),
    shape(fate(ue), `translate(${x} ${y})`),
    h(
      "text",
      { x: x + (left ? -8 : 8), y: y + 4, "text-anchor": left && "end" },
      numbered && `${index} `,
      roomy && peers.length > 0 && h("tspan.peer", null, `from ${peers.join(", ")}`),
    ),
  );
}
