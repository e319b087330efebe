"""Means with their intervals."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fogran.arrays import Array, Scores

Estimate = dict[str, float | None]
BATCHES = 5  # few, so that each outlasts the dependence: ten cover 89% at a correlation of 0.98
QUANTILES = 500  # so a share of UEs that is read from them is right to 0.1%


@dataclass(frozen=True)
class Dependence:
    """Says of a series that neighbouring values depend on each other."""

    period: int | None = None  # values after which the series replays the same recording
    lasting: bool = False  # chance at the start sways every value, so the series is one batch
    block: int = 1  # values in a row that share a chance event, which a batch does not split

    def batches(self, count: int) -> Array:
        """The batch [count] of each value. A replayed value joins the batch of the original."""
        span = min(self.period or count, count)
        blocks = max(span // self.block, 1)  # a shorter one at the end joins the one before
        block = np.minimum(np.arange(count) % span // self.block, blocks - 1)
        return block * min(1 if self.lasting else BATCHES, blocks) // blocks


def in_blocks(dependence: Dependence | None, block: int) -> Dependence | None:
    """With `block` values in a row also sharing their luck, unless that is 0."""
    if not block:
        return dependence
    dependence = dependence or Dependence()
    return replace(dependence, block=max(dependence.block, block))


def estimate(values: ArrayLike, dependence: Dependence | None = None) -> Estimate:
    """The `mean`, and `ci95`: half the width of Student's 95% interval. NaNs are left out.

    For values by snapshot, pass `run.dependence()`. The interval is then that of batch means.
    """
    from scipy.special import stdtrit  # slow to import, and wanted only at a run's end

    series = np.asarray(values, np.float64).ravel()
    defined = np.isfinite(series)
    sample = series[defined]
    if not len(sample):
        return {"mean": None, "ci95": None}
    mean = float(sample.mean())
    batch = dependence.batches(len(series)) if dependence else np.arange(len(series))
    # Sums of deviations, and not means, since batches differ in size.
    sums = np.bincount(np.unique(batch[defined], return_inverse=True)[1], sample - mean)
    if len(sums) < 2:
        return {"mean": mean, "ci95": None}
    standard_error = math.sqrt(len(sums)) * sums.std(ddof=1) / len(sample)
    return {"mean": mean, "ci95": float(stdtrit(len(sums) - 1, 0.975) * standard_error)}


def estimates(scores: Scores, dependence: Dependence | None) -> dict[str, dict[str, Estimate]]:
    return {
        policy: {measure: estimate(values, dependence) for measure, values in measures.items()}
        for policy, measures in scores.items()
    }


def defined_mean(values: ArrayLike) -> float:
    """The mean of the finite values, or NaN if there is none."""
    sample = np.asarray(values, np.float64)
    sample = sample[np.isfinite(sample)]
    return float(sample.mean()) if len(sample) else math.nan


def quantiles(values: Array) -> Array:
    """float32 [QUANTILES]: the middle of each of that many equal parts of the sorted values."""
    middles = (np.arange(QUANTILES) + 0.5) * values.size / QUANTILES
    return np.sort(values, axis=None)[middles.astype(int)].astype(np.float32)
