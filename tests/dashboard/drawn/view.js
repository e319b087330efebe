import { page } from "../static/api.js";
import { h } from "../static/dom.js";

export const picture = () => h("p.motto", null, page.figures.world.episode.motto);

export function network() {
  throw new Error("a slip");
}
