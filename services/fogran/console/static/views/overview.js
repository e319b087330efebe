// At a glance: what the network does, whether the agents learn, and what that costs.

import { page } from "../api.js";
import { count, percent, si, sum } from "../format.js";
import { h } from "../dom.js";
import { card, tiles } from "../widgets.js";
import { allocation } from "./cell.js";
import { map } from "./map.js";
import {
  costChart,
  headline,
  isAssociation,
  learningChart,
  measure,
  optimumNote,
  policyName,
  references,
  trafficName,
  trafficTiles,
} from "./measures.js";

const RECENT_POINTS = 10;
const STRONGEST_RULE = "planner";
const SEARCHES = ["optimal", "local-search", "beam-search"]; // yardsticks, and not baselines

export function overview() {
  const { latest, lanes, exchange } = page.status;
  const { layout } = page.figures.world;
  const { title, format } = measure(headline());
  const association = isAssociation();
  const size = association
    ? `${layout.fap_xy_m.length} FAPs vote on ${layout.ues} UEs`
    : `${layout.ues} UEs choose among ${layout.subchannels} subchannels`;
  const third = association
    ? [
      measure("request_hit_share").title,
      percent(latest.request_hit_share),
      `of served UEs: ${percent(latest.cache_hit_share)}`,
    ]
    : [
      "Mean rate",
      si(latest.mean_rate_bps, "b/s"),
      `each UE needs ${si(layout.required_rate_bps, "b/s")}`,
    ];
  const strategy = exchange ? `; strategy ${exchange.strategy}, ${exchange.codec}` : "";
  return [
    tiles([
      [
        title,
        format(latest[headline()]),
        `latest episode${lanes > 1 ? `, ${count(lanes)} lanes` : ""}`,
      ],
      standing(),
      third,
      ...trafficTiles(),
    ]),
    h(
      "div.split",
      null,
      card("Network", `${size}; latest episode of lane 0`, association ? map() : allocation()),
      h(
        "div.stack",
        null,
        card(
          "Learning",
          `${association ? "UEs served" : "share of successes"} per episode, beside the baselines`,
          learningChart(headline()),
          optimumNote(),
        ),
        card(trafficName(), `bytes on the wire for each step${strategy}`, costChart()),
      ),
    ),
  ];
}

/** The agents against the best baseline: by the final evaluation, or else by recent episodes. */
function standing() {
  const { policies, history } = page.figures;
  const key = headline();
  const { format } = measure(key);
  const recent = (history.episodes[key] ?? []).slice(-RECENT_POINTS);
  const { learner = sum(recent) / recent.length, ...others } = policies
    ? Object.fromEntries(Object.entries(policies).map(([name, scores]) => [name, scores[key].mean]))
    : references();
  const baselines = Object.entries(others).filter(([name]) => !SEARCHES.includes(name));
  const [name, best] = baselines.sort((a, b) => b[1] - a[1])[0] ?? [];
  if (!isAssociation()) {
    const greedy = policies ? learner : history.checks[key]?.at(-1);
    return [
      policies ? "Final success" : "Greedy success",
      format(greedy),
      name ? `${policyName(name)}: ${format(best)}` : "",
    ];
  }
  const gain = learner / best - 1;
  const signed = Number.isFinite(gain) ? (gain < 0 ? "−" : "+") + percent(Math.abs(gain)) : "–";
  // An older run may lack the strongest rule, and then none of its rows is the best.
  const rival = !name || STRONGEST_RULE in others ? "best baseline" : name;
  return [
    policies ? `Final, against ${rival}` : `Against ${rival}`,
    signed,
    name ? `${format(learner)} to ${policyName(name)}'s ${format(best)}` : "scoring the baselines…",
  ];
}
