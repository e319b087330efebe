"""How the association problem's measures are shown. docs/model.md defines them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fogran.columns import NOT_NEGATIVE, SHARE, Column
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.scoreboard import Scoreboard

_REFUSED = {
    f"refused_{cause}": f"UEs refused: {cause.replace('_', ' ')}"
    for cause in ("no_vote", "rate", "delay", "power", "evicted", "released")
}


def _from_summary(summary: Mapping[str, Any]) -> dict[str, float | None]:
    return {"peer_queueing_s": summary["deliveries"]["peer_queueing_s"]}


def _ceilings(scenario: AssociationScenario) -> dict[str, float]:
    network = scenario.network
    antennas = int(np.broadcast_to(network.antennas, network.faps).sum())
    return {"served": min(network.ues, antennas), **dict.fromkeys(_REFUSED, network.ues)}


SCOREBOARD = Scoreboard(
    main=(
        Column("served", "UEs served", bounds=NOT_NEGATIVE),
        Column("power_per_ue_w", "power per UE, W", decimals=1, bounds=NOT_NEGATIVE),
        Column("delay_s", "delay, ms", 1e3, 1, bounds=NOT_NEGATIVE),
        Column("sum_rate_bps", "sum rate, Mb/s", 1e-6, 0, bounds=NOT_NEGATIVE),
        Column("fairness", "Jain's index", bounds=SHARE),
        Column("cache_hit_share", "hits, % of served", 100, 1, bounds=SHARE),
        Column("request_hit_share", "hits, % of all requests", 100, 1, bounds=SHARE),
    ),
    others=(
        Column("power_w", "network power, W", decimals=0, bounds=NOT_NEGATIVE),
        *(Column(key, heading, bounds=NOT_NEGATIVE) for key, heading in _REFUSED.items()),
        Column("peer_queueing_s", "a file's wait in queues, ms", 1e3, bounds=NOT_NEGATIVE),
    ),
    from_summary=_from_summary,
    ceilings=_ceilings,
    per_ue=(
        Column("ue_rate_bps", "rate of a UE, Mb/s", 1e-6, 1),
        Column("ue_delay_s", "delay of a UE, ms", 1e3, 1),
    ),
    strongest_rule="planner",
    central=("optimal", "local-search", "beam-search"),
    policy_notes={
        "local-search": "a heuristic: a lower bound on the optimum",
        "beam-search": "a search over votes: a lower bound on the best that voters can reach",
    },
    optimum_note=(
        "The optimum is the best final association, chosen with no votes. It is not a score that "
        "voters can reach, since a proposal on the way to it can be infeasible."
    ),
)
