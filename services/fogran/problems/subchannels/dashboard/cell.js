// The subchannel problem's cell: who sends where, and the rate that each UE gets.

import { page } from "../static/api.js";
import { h } from "../static/dom.js";
import { si } from "../static/format.js";
import { hubMark } from "../static/map.js";
import { empty } from "../static/widgets.js";

export function allocation() {
  const { layout, episode: { ues } } = page.figures.world;
  if (!ues) return empty("No episode yet.");
  const required = layout.required_rate_bps;
  const top = Math.max(2.5 * required, ...ues.map((ue) => ue.rate_bps)) || 1;
  const senders = ues[0].on.map((_, channel) => ues.filter((ue) => ue.on[channel]).length);
  const mark = `left:${(100 * required) / top}%`;
  const cell = (on, channel) => {
    const [kind, symbol] = !on
      ? ["off", ""]
      : senders[channel] > 1
      ? ["shared", "×"]
      : ["alone", "●"];
    return h("td.slot", { class: kind, "aria-label": kind }, symbol);
  };
  const row = ({ on, rate_bps: rate }, index) =>
    h(
      "tr",
      { class: rate < required && "short" },
      h("th", { scope: "row" }, h("a", { href: `#agents/ue-${index}` }, `ue-${index}`)),
      on.map(cell),
      h(
        "td.rate",
        null,
        h("span", { style: `width:${(100 * rate) / top}%` }),
        h("i", { style: mark }),
      ),
      h("td.number", null, si(rate, "b/s")),
    );
  const heads = h(
    "tr",
    null,
    h("td"),
    senders.map((_, channel) =>
      h("th", { scope: "col", "aria-label": `subchannel ${channel}` }, channel)
    ),
    h("th.rate", { scope: "col" }, h("em", { style: mark }, `needs ${si(required, "b/s")}`)),
    h("td.number"),
  );
  const short = ues.filter((ue) => ue.rate_bps < required).length;
  return [
    h(
      "div.scroll",
      { tabindex: 0 },
      h(
        "table.allocation",
        { class: senders.length > 12 && "dense", style: `max-height:${24 + 56 * ues.length}px` },
        h("thead", null, heads),
        h("tbody", null, ues.map(row)),
      ),
    ),
    h(
      "ul.legend",
      null,
      h("li", null, h("span.slot.alone", null, "●"), "alone on the subchannel"),
      h("li", null, h("span.slot.shared", null, "×"), "shared"),
      h(
        "li.verdict",
        null,
        short
          ? `Failed: ${short} of ${ues.length} below the line`
          : "Success: every UE has its rate",
      ),
    ),
  ];
}

export function placement() {
  const { layout, episode: { ues = [] } } = page.figures.world;
  const reach = 200;
  const mark = ({ xy_m, rate_bps: rate }, index) => {
    const [x, y] = [xy_m[0], -xy_m[1]].map((metres) => (metres * reach) / layout.radius_m);
    const met = rate >= layout.required_rate_bps;
    return h(
      "g",
      null,
      h("line.uplink", { x2: x, y2: y, class: !met && "short" }),
      h("circle.ue", { cx: x, cy: y, r: 5, class: !met && "short" }),
      h("text", { x: x + 8, y: y + 4 }, index),
    );
  };
  return h(
    "svg.map",
    { viewBox: "-220 -220 440 440", role: "group", "aria-label": "The UEs around the base station" },
    h("circle.ground", { r: reach }),
    h("text", { y: reach + 15, "text-anchor": "middle" }, `radius ${si(layout.radius_m, "m")}`),
    ues.map(mark),
    h(
      "g.node",
      null,
      h("rect", { x: -13, y: -11, width: 26, height: 22, rx: 5 }),
      h("text", { y: 4 }, "BS"),
    ),
    hubMark([0, 0]), // covers the mark above, where the station trains the UEs
  );
}
