"""The figures by which policies are compared, one value per snapshot."""

import numpy as np

from fogran.arrays import Array
from fogran.problems.association.game.episode import Episode
from fogran.problems.association.game.physics import REFUSALS, Outcome


def measures(result: Episode | Outcome) -> dict[str, Array]:
    """Each measure as float [N], NaN where it is undefined.

    Delay and fairness cover the served UEs, and `cache_hit_share` the served FAP-UE pairs, which a
    policy can pick for their hits. `request_hit_share` covers every UE, at its strongest FAP. An
    `Outcome` had no votes, so its refusals are NaN.
    """
    outcome = result.outcome() if isinstance(result, Episode) else result
    association, rate_bps = outcome.association, outcome.rate_bps
    served = association.any(axis=1).sum(axis=1).astype(float)
    local = outcome.source == np.arange(association.shape[1])[:, None]
    figures = {
        "served": served,
        "power_w": outcome.power_w,
        "power_per_ue_w": _ratio(outcome.power_w, served),  # eq. 21, summed over FAPs
        "delay_s": _ratio(outcome.delay_s.sum(axis=1), served),
        "sum_rate_bps": rate_bps.sum(axis=1),
        "fairness": _ratio(rate_bps.sum(axis=1) ** 2, served * (rate_bps**2).sum(axis=1)),  # Jain
        "cache_hit_share": _ratio((association & local).sum((1, 2)), association.sum((1, 2))),
        "request_hit_share": np.take_along_axis(local, outcome.strongest[:, None], 1).mean((1, 2)),
    }
    for code, cause in enumerate(REFUSALS[1:], start=1):
        figures[f"refused_{cause.replace(' ', '_')}"] = (
            (result.refusal == code).sum(axis=1).astype(float)
            if isinstance(result, Episode)
            else np.full(len(served), np.nan)
        )
    return figures


def per_ue(result: Outcome) -> dict[str, Array]:
    """What each UE gets, as float32 [N, K]. One that is not served waits for ever."""
    served = result.association.any(axis=1)
    return {
        "ue_rate_bps": result.rate_bps.astype(np.float32),
        "ue_delay_s": np.where(served, result.delay_s, np.inf).astype(np.float32),
    }


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)
