"""Means with their intervals."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fogran.arrays import Scores

Estimate = dict[str, float | None]


def estimate(values: ArrayLike) -> Estimate:
    """The `mean`, and `ci95`: half the width of Student's 95% interval. NaNs are left out."""
    from scipy.special import stdtrit  # slow to import, and wanted only at a run's end

    sample = np.asarray(values, np.float64)
    sample = sample[np.isfinite(sample)]
    count = len(sample)
    if count < 2:
        return {"mean": float(sample[0]) if count else None, "ci95": None}
    half_width = stdtrit(count - 1, 0.975) * sample.std(ddof=1) / math.sqrt(count)
    return {"mean": float(sample.mean()), "ci95": float(half_width)}


def estimates(scores: Scores) -> dict[str, dict[str, Estimate]]:
    return {
        policy: {measure: estimate(values) for measure, values in measures.items()}
        for policy, measures in scores.items()
    }


def defined_mean(values: ArrayLike) -> float:
    """The mean of the finite values, or NaN if there is none."""
    sample = np.asarray(values, np.float64)
    sample = sample[np.isfinite(sample)]
    return float(sample.mean()) if len(sample) else math.nan


def share_of_optimum(scores: Scores, policy: str) -> float | None:
    """On the snapshots that were solved exactly."""
    # The optimum of the subchannel problem maximises a rate, and not the share of successes.
    measure = "served" if "served" in scores["optimal"] else "mean_rate_bps"
    best, ours = scores["optimal"][measure], scores[policy][measure]
    paired = min(len(best), len(ours))
    total = best[:paired].sum()
    return float(ours[:paired].sum() / total) if total else None
