"""The allocation with the highest global reward, by branch and bound.

A *column* is the set of UEs that use one subchannel, and it alone decides what that subchannel
adds to each rate. Without fading the subchannels are interchangeable, so only multisets of
columns are searched.
"""

import numpy as np
from numba import njit

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.problems.subchannels.cell import subchannel_rates_bps
from fogran.problems.subchannels.settings import SubchannelScenario

MAX_UES = 12
MAX_BRANCHES = 200_000_000  # for one placement: a few seconds
_BLOCK_VALUES = 2**18


def optimum(scenario: SubchannelScenario, gain: Array) -> Array:
    """Choices, bool [B, N, C], for gains [B, N, C]."""
    count, ues, subchannels = gain.shape
    if ues > MAX_UES:
        raise InputError(f"the exact optimum takes up to {MAX_UES} UEs, not {ues}")
    columns = (np.arange(2**ues)[:, None] >> np.arange(ues) & 1).astype(bool)  # [2^N, N]
    if (gain == gain[..., :1]).all():
        gain = gain[..., :1]
    weights = float(scenario.reward.mean_weight), float(scenario.reward.spread_weight)
    chosen = np.empty((count, subchannels), np.int64)
    block = max(1, _BLOCK_VALUES // (columns.size * gain.shape[-1]))
    for first in range(0, count, block):
        gains = gain[first : first + block, None]
        rates = subchannel_rates_bps(scenario.radio, gains, columns[..., None])
        tables = rates.transpose(0, 3, 1, 2).copy()
        totals = tables.sum(-1)
        order = np.argsort(-totals, kind="stable")
        for index, each in enumerate(zip(tables, totals, order, strict=True), first):
            if not _search(*each, *weights, MAX_BRANCHES, chosen[index]):
                raise InputError(
                    f"the exact optimum of {ues} UEs on {subchannels} subchannels needs more than "
                    f"the limit of {MAX_BRANCHES:,} branches for one placement"
                )
    return columns[chosen].transpose(0, 2, 1)


@njit(cache=True)
def _ceiling(rates: Array, spare: float, alpha: float, beta: float) -> float:
    """No reward is higher, once at most `spare` is added to the rates. Exact if `spare` is 0.

    The mean can reach `top` at most. Rates above `top` stay at least that far above the mean,
    and the others must fall short of it by as much in all, at best evenly.
    """
    ues = len(rates)
    top = (rates.sum() + spare) / ues
    squares, excess, others = 0.0, 0.0, 0
    for rate in rates:
        if rate > top or spare == 0:
            squares += (rate - top) ** 2
            excess += rate - top
        else:
            others += 1
    if others:
        squares += excess**2 / others
    return alpha * top - beta * np.sqrt(squares / ues)


@njit(cache=True)
def _search(
    table: Array, totals: Array, order: Array, alpha: float, beta: float, budget: int, best: Array
) -> bool:
    """Fill `best` [C] with columns; False if the budget ran out first.

    `table` [C, 2^N, N] holds each column's rates, or [1, 2^N, N] if subchannels are alike.
    `order` lists columns by falling `totals`, so the first that cannot win ends its level.
    """
    subchannels, columns, ues = len(best), table.shape[1], table.shape[2]
    alike = len(table) == 1
    later = np.zeros(subchannels)  # the most that the subchannels after this one can add
    for layer in range(len(table) - 1, 0, -1):
        later[layer - 1] = later[layer] + totals[layer, order[layer, 0]]
    rates = np.zeros((subchannels + 1, ues))  # of the columns above each depth
    rank = np.full(subchannels, -1)
    record, depth = -np.inf, 0
    for _ in range(budget):
        layer = 0 if alike else depth
        rank[depth] += 1
        column = order[layer, min(rank[depth], columns - 1)]
        total = totals[layer, column]
        spare = total * (subchannels - depth) if alike else total + later[depth]
        if rank[depth] == columns or _ceiling(rates[depth], spare, alpha, beta) <= record:
            if depth == 0:
                return True
            depth -= 1
            continue
        for ue in range(ues):
            rates[depth + 1, ue] = rates[depth, ue] + table[layer, column, ue]
        if depth + 1 < subchannels:
            rank[depth + 1] = rank[depth] - 1 if alike else -1
            depth += 1
            continue
        reward = _ceiling(rates[subchannels], 0.0, alpha, beta)
        if reward > record:
            record = reward
            for each in range(subchannels):
                best[each] = order[0 if alike else each, rank[each]]
    return False
