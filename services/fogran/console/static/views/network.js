// One episode in full, as the problem draws it; or else the links, and what the world reports.

import { page } from "../api.js";
import { h } from "../dom.js";
import { linkMap } from "../map.js";
import { measure } from "../measures.js";
import { notes, supplied } from "../problem.js";
import { card, empty, table } from "../widgets.js";

const MAX_CHARACTERS = 400;

export const network = () =>
  supplied("network") ?? h(
    "div.split",
    null,
    card("Map", "the agents and their links", supplied("picture") ?? linkMap(), notes()),
    card("Latest episode", "means over lanes, then what the world shows of lane 0", episode()),
  );

function episode() {
  const measured = Object.entries(page.status.latest).map(([key, value]) => {
    const { title, format } = measure(key);
    return [title, format(value)];
  });
  const shown = Object.entries(page.figures.world.episode).map(([key, value]) => {
    const text = JSON.stringify(value);
    return [key, text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}…` : text];
  });
  const rows = [...measured, ...shown];
  return rows.length ? table("Latest episode", ["Name", "Value"], rows, 2) : empty("None yet.");
}
