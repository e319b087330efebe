// At a glance: what the network does, whether the agents learn, and what that costs.

import { page } from "../api.js";
import { h } from "../dom.js";
import { count, sum } from "../format.js";
import { linkMap } from "../map.js";
import {
  headline,
  headlineChart,
  levelNotes,
  measure,
  networkChanged,
  policyLabel,
  references,
} from "../measures.js";
import { supplied } from "../problem.js";
import { costChart, trafficTiles } from "../traffic.js";
import { card, tiles } from "../widgets.js";

const RECENT_POINTS = 10;

export function overview() {
  const { latest, lanes, exchange } = page.status;
  const { title, format } = measure(headline());
  // Agents that have no tuples to share do not follow the exchange settings.
  const follow = exchange && page.figures.overhead.usable_tuples_sent_if_all > 0;
  const strategy = follow ? `; strategy ${exchange.strategy}, ${exchange.codec}` : "";
  return [
    tiles([
      [
        title,
        format(latest[headline()]),
        `latest episode${lanes > 1 ? `, ${count(lanes)} lanes` : ""}`,
      ],
      standing(),
      ...(supplied("tiles") ?? []),
      ...trafficTiles(),
    ]),
    h(
      "div.split",
      null,
      card("Network", supplied("caption"), supplied("picture") ?? linkMap()),
      h(
        "div.stack",
        null,
        card("Learning", `${title}, by episode`, headlineChart(), levelNotes()),
        card("Exchange", `bytes on the wire for each step, log scale${strategy}`, costChart()),
      ),
    ),
  ];
}

/** The agents less the best baseline: in the final evaluation, or else as they now play. */
function standing() {
  const { policies, history, problem } = page.figures;
  const key = headline();
  const { format } = measure(key);
  const scored = policies
    ? Object.entries(policies).map(([name, scores]) => [name, scores[key].mean])
    : references();
  const rules = scored.filter(([name]) => name !== "learner" && !problem.searches.includes(name));
  const [name, best] = rules.sort((a, b) => b[1] - a[1])[0] ?? [];
  const recent = (history.episodes[key] ?? []).slice(-RECENT_POINTS).filter((y) => y !== null);
  const ours = policies
    ? policies.learner[key].mean
    : history.checks[key]?.at(-1) ?? sum(recent) / recent.length;
  if (!name) return [policies ? "Final score" : "Recent score", format(ours), "no baseline scored"];
  // An older run may lack the strongest rule, and then none of its rows is the best.
  const { strongest_rule: strongest } = problem;
  const lacking = strongest && !rules.some(([rule]) => rule === strongest);
  const title = `Against ${lacking ? name : "best baseline"}`;
  if (!policies && networkChanged()) {
    return [title, "–", `${policyLabel(name)} had ${format(best)} on the starting network`];
  }
  const lead = ours - best;
  const signed = Number.isFinite(lead) ? (lead < 0 ? "−" : "+") + format(Math.abs(lead)) : "–";
  const scores = `${format(ours)} to ${policyLabel(name)}'s ${format(best)}`;
  return [title, signed, policies ? `final: ${scores}` : scores];
}
