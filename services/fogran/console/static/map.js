// The agents, the hub and their links by load. A problem's view may draw more on the same map.

import { page } from "./api.js";
import { h } from "./dom.js";
import { percent, si } from "./format.js";
import { supplied } from "./problem.js";

export const SIDE = 460; // of the drawing, in its own units
export const MARGIN = 18;
const HUB_CORNER = [SIDE - 30, 22]; // a hub has no place among agents that have one
const MAX_LABELLED_LINKS = 8;
const MAX_LINKS = 600; // the cut and the busiest; more would only be a blot

const withRole = (role) => page.status.nodes.filter((node) => node.role === role);

/** A link's end is an agent's number, or "hub". */
export const nameOf = (end) =>
  page.status.nodes.find((node) => (end === "hub" ? node.role === "hub" : node.index === end)).name;

/** One entry for each pair of nodes with a shaped link, with the load of its busier direction. */
export function pairs() {
  const loads = new Map();
  for (const { source, target, recent_utilisation: share } of page.figures.overhead.links) {
    loads.set(`${source} ${target}`, (loads.get(`${source} ${target}`) ?? 0) + share);
  }
  const names = new Map(withRole("agent").map(({ index, name }) => [index, name]));
  names.set("hub", withRole("hub")[0]?.name);
  const found = new Map();
  for (const { source, target, up } of page.status.links) {
    const [a, b] = source === "hub" || source > target ? [target, source] : [source, target];
    const pair = found.get(`${a}-${b}`) ?? { id: `${a}-${b}`, a, b, load: 0, cut: 0 };
    const load = up ? (loads.get(`${names.get(source)} ${names.get(target)}`) ?? 0) : 0;
    pair.title = `${names.get(a)} – ${names.get(b)}`;
    pair.load = Math.min(Math.max(pair.load, load), 1);
    pair.cut += !up;
    found.set(pair.id, pair);
  }
  return [...found.values()];
}

/** The nodes and links alone: at the problem's places, or else on a ring around the hub. */
export function linkMap(chosen) {
  const places = supplied("places");
  const { place, scale } = places ? projection(places, 3 * MARGIN) : {};
  const spots = places?.map(place) ??
    withRole("agent").map((_, index, all) => onRing(index / all.length, 2 * MARGIN));
  const hub = places ? HUB_CORNER : [SIDE / 2, SIDE / 2];
  return h(
    "div.mapped.stacked",
    null,
    drawing(scale, links(spots, { hub, chosen }), nodeMarks(spots, hub)),
    h("ul.legend", null, linkLegend(), legendItem(stroke("link wide full"), "over 90%")),
  );
}

/** `scale` is in units of the drawing for a metre. Each layer lies over those before it. */
export function drawing(scale, ...layers) {
  return h(
    "svg.map",
    { viewBox: `0 0 ${SIDE} ${SIDE}`, role: "group", "aria-label": "Map of the network" },
    h("rect.ground", { width: SIDE, height: SIDE, rx: 8 }),
    [scale && scaleBar(scale), ...layers].map((layer) => h("g", null, layer)),
  );
}

/** Fits points in metres into the drawing. */
export function projection(corners, margin) {
  const [xs, ys] = [0, 1].map((axis) => corners.map((point) => point[axis]));
  const [west, east, south, north] = [xs, ys].flatMap((
    all,
  ) => [Math.min(...all), Math.max(...all)]);
  const scale = (SIDE - 2 * margin) / (Math.max(east - west, north - south) || 1);
  const place = ([x, y]) => [
    SIDE / 2 + (x - (west + east) / 2) * scale,
    SIDE / 2 - (y - (south + north) / 2) * scale,
  ];
  return { place, scale };
}

export const onRing = (turns, margin) =>
  [Math.cos, Math.sin].map((part) => SIDE / 2 + part(2 * Math.PI * turns) * (SIDE / 2 - margin));

export const line = ([x1, y1], [x2, y2], kind, style) =>
  h("line", { x1, y1, x2, y2, class: kind, style });

function scaleBar(scale) {
  const most_m = 90 / scale;
  const decade = 10 ** Math.floor(Math.log10(most_m));
  const length_m = decade * [5, 2, 1].find((times) => times * decade <= most_m * 1.001);
  return [
    h("path.ruler", { d: `M10 ${SIDE - 13}v4h${length_m * scale}v-4` }),
    h("text", { x: 16 + length_m * scale, y: SIDE - 8 }, si(length_m, "m")),
  ];
}

/** `spots` has each agent's place in the drawing. */
export function links(spots, { hub = HUB_CORNER, chosen } = {}) {
  const all = pairs();
  const ideal = withRole("hub").length > 0 && !all.some(({ b }) => b === "hub");
  const shown = all.length > MAX_LINKS
    ? all.sort((p, q) => q.cut - p.cut || q.load - p.load).slice(0, MAX_LINKS)
    : all;
  const thickest = Math.max(10 / Math.sqrt(Math.max(shown.length / spots.length, 1)) ** 1.6, 1.2);
  const shaped = shown.map(({ id, title, a, b, load, cut }) => {
    const [from, to] = [spots[a], b === "hub" ? hub : spots[b]];
    const weight = Math.max(1 + Math.log10(load) / 4, 0); // 0 at 0.01%, 1 at full load
    const width = Math.max(cut ? 2 : 0.5 + weight * thickest, id === chosen ? 3.5 : 0);
    const state = cut ? (cut > 1 ? "cut" : "cut one way") : `${percent(load)} load`;
    const kind = `link${cut ? " cut" : load >= 0.9 ? " full" : ""}${
      id === chosen ? " chosen" : ""
    }`;
    const [x, y] = [0, 1].map((axis) => (from[axis] + to[axis]) / 2);
    const roomy = Math.hypot(from[0] - to[0], from[1] - to[1]) > 80;
    return h(
      "a",
      { href: `#controls/${id}`, tabindex: -1, "data-link": id },
      h("title", null, `${title}: ${state}`),
      line(from, to, kind, `stroke-width:${width.toFixed(1)}`),
      shown.length <= MAX_LABELLED_LINKS && roomy && [
        h("rect.plate", { x: x - 21, y: y - 8, width: 42, height: 16, rx: 8 }),
        h("text.load", { x, y: y + 4 }, cut ? "cut" : percent(load)),
      ],
    );
  });
  return [ideal && spots.map((spot) => line(spot, hub, "link")), shaped];
}

export function nodeMarks(spots, hub = HUB_CORNER) {
  const radius = spots.length <= 8 ? 13 : spots.length <= 40 ? 10 : 5;
  return [
    withRole("agent").map((node) =>
      nodeMark(node, spots[node.index], radius > 5 && String(node.index), radius, radius)
    ),
    hubMark(hub),
  ];
}

/** Nothing, in a run without a hub. */
export const hubMark = (spot) =>
  withRole("hub").map((node) => nodeMark(node, spot, node.name, 6 + 3.2 * node.name.length, 11));

function nodeMark(node, [x, y], text, halfWidth, halfHeight) {
  const { name, alive } = node;
  const label = supplied("label", node);
  const said = [name, label !== name && label, !alive && "down"].filter(Boolean).join(", ");
  return h(
    "a.node",
    { href: `#agents/${name}`, class: !alive && "down", "aria-label": said },
    h("title", null, said),
    h("rect", {
      x: x - halfWidth,
      y: y - halfHeight,
      width: 2 * halfWidth,
      height: 2 * halfHeight,
      rx: halfHeight / 2.5,
    }),
    text && h("text", { x, y: y + 4 }, text),
  );
}

export const swatch = (content) =>
  h("svg.swatch", { viewBox: "-9 -7 18 14", "aria-hidden": "true" }, content);
export const stroke = (kind) => swatch(h("line", { class: kind, x1: -9, x2: 9 }));
export const legendItem = (symbol, text, number) =>
  h("li", null, symbol, text, number !== undefined && h("b", null, number));
export const linkLegend = () => [
  legendItem(stroke("link wide"), "link, by load"),
  legendItem(stroke("link cut"), "cut"),
];
