"""Allocations that need no learning. Each maps gains [B, N, C] to choices, bool [B, N, C]."""

from collections.abc import Callable

import numpy as np

from fogran.arrays import Array


def random(gain: Array, rng: np.random.Generator) -> Array:
    """Every one of a UE's 2^C actions is equally likely."""
    return rng.random(gain.shape) < 0.5


def one_each(gain: Array, rng: np.random.Generator) -> Array:
    """UE i sends on subchannel i, wrapping round if there are more UEs than subchannels."""
    _, ues, subchannels = gain.shape
    grid = np.arange(ues)[:, None] % subchannels == np.arange(subchannels)
    return np.broadcast_to(grid, gain.shape)


def matched(gain: Array, rng: np.random.Generator) -> Array:
    """One UE a subchannel, paired by a controller that knows all gains, for the most gain in dB."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and wanted only here

    on = np.zeros(gain.shape, bool)
    for grid, log_gain in zip(on, np.log(gain), strict=True):
        grid[linear_sum_assignment(log_gain, maximize=True)] = True
    return on


BASELINES: dict[str, Callable[[Array, np.random.Generator], Array]] = {
    "random": random,
    "one-each": one_each,
    "matched": matched,
}
