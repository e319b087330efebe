// The subchannel problem's part of the dashboard. docs/dashboard.md lists these functions.

import { page } from "../static/api.js";
import { chart, points } from "../static/charts.js";
import { h } from "../static/dom.js";
import { si, unit } from "../static/format.js";
import { card } from "../static/widgets.js";
import { allocation, placement } from "./cell.js";

const layout = () => page.figures.world.layout;

export const picture = allocation;
export const caption = () =>
  `${layout().ues} UEs choose among ${layout().subchannels} subchannels; latest episode of lane 0`;

export const tiles = () => [[
  "Mean rate",
  si(page.status.latest.mean_rate_bps, "b/s"),
  `each UE needs ${si(layout().required_rate_bps, "b/s")}`,
]];

export const charted = () => Array.from({ length: layout().ues }, (_, ue) => `ue${ue}_rate_bps`);

export function charts() {
  const { episodes } = page.figures.history;
  const lines = charted().map((key) => ({
    points: points(episodes, key),
    smooth: true,
    unnamed: true,
  }));
  const levels = [{ value: layout().required_rate_bps }];
  const title = "Rate of each UE";
  return card(title, "mean over lanes", chart(title, { lines, levels, format: unit("b/s") }));
}

export const network = () =>
  h(
    "div.split",
    null,
    card("Subchannels", "latest episode of lane 0; pause to hold it", allocation()),
    card("Cell", "where the UEs are", placement()),
  );
