"""What each FAP would do to every UE, for every set of UEs that it could serve.

Let γ[j, k] be the SINR that UE k needs for its rate and delay limits when FAP j serves it, and let
FAP j's *credit* to k be signal / γ[j, k] − leakage. If powers add, a UE meets its limits only if
its credits sum to the noise or more. That is linear in the FAPs, which lets a search prune.
"""

from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from fogran.arrays import Array
from fogran.model.radio.precoding import kernel
from fogran.problems.association.game.physics import Constants, Streams, precode, sinr_needed

LEVELS = 64  # a power of two
SLACK = 1e-9  # so that rounding never prunes what the physics would accept

# A call counts references to every array that it passes, which costs more than a small body.
inlined: Any = njit(inline="always", error_model="numpy")


class Subsets(NamedTuple):
    """The S sets of up to M UEs, the smallest first. A bitset has one bit for each, in W words."""

    members: Array  # [S, M]
    size: Array  # [S]
    with_ue: Array  # bitsets [K, W]: the sets that hold UE k
    up_to: Array  # bitsets [M + 1, W]: the sets of at most this size


class SubsetTables(NamedTuple):
    """Column K of the credits is minus the FAP's power, so that it is indexed like the others."""

    credit: Array  # [J, S, K + 1]
    steps: Array  # [J, K + 1, LEVELS]: credits at even ranks, falling, and last −inf
    above: Array  # bitsets [J, K + 1, LEVELS, W]: the sets whose credit is above that step
    rescue: Array  # [J + 1, K]: the most credit that FAPs j onwards can give
    cheapest_w: Array  # [J + 1, K + 1]: the least power with which they can serve n UEs


@lru_cache(maxsize=1)
def all_subsets(ues: int, most: int) -> Subsets:
    sets = [chosen for size in range(most + 1) for chosen in combinations(range(ues), size)]
    size = np.array([len(chosen) for chosen in sets])
    members = np.array([chosen + (ues,) * (most - len(chosen)) for chosen in sets], np.int64)
    holds = np.zeros((ues + 1, len(sets)), bool)
    holds[members.T, np.arange(len(sets))] = True
    return Subsets(
        members, size, _bitsets(holds[:ues]), _bitsets(size <= np.arange(most + 1)[:, None])
    )


def _bitsets(flags: Array) -> Array:
    padded = np.pad(flags, ((0, 0), (0, -flags.shape[1] % 64)))
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


def tabulate(world: Constants, subsets: Subsets, streams: Streams) -> SubsetTables:
    _, faps, ues, _ = world.channel.shape
    needed_sinr = sinr_needed(world)[0] * (1 - SLACK)
    credit = np.empty((faps, len(subsets.size), ues + 1))
    rescue, least_w = np.zeros((faps + 1, ues)), np.full((faps, len(subsets.up_to)), np.inf)
    _fill_credits(world, subsets, streams, needed_sinr, credit, rescue, least_w)

    sample = np.sort(credit[:, :: max(credit.shape[1] // (8 * LEVELS), 1)], axis=1)
    ranks = np.linspace(sample.shape[1] - 1, 0, LEVELS).astype(np.int64)
    steps = np.ascontiguousarray(sample[:, ranks].swapaxes(1, 2))
    steps[..., -1] = -np.inf
    above = np.zeros((faps, ues + 1, LEVELS, subsets.up_to.shape[1]), np.uint64)
    _index(credit, steps, above)

    cheapest_w = np.full((faps + 1, ues + 1), np.inf)
    cheapest_w[faps, 0] = 0
    for fap in reversed(range(faps)):
        rest = np.maximum(np.arange(ues + 1) - np.arange(least_w.shape[1])[:, None], 0)
        cheapest_w[fap] = (least_w[fap, :, None] + cheapest_w[fap + 1, rest]).min(axis=0)
    return SubsetTables(
        credit, steps, above, np.cumsum(rescue[::-1], axis=0)[::-1].copy(), cheapest_w
    )


@kernel
def take(world: Constants, subsets: Subsets, streams: Streams, fap: int, subset: int) -> None:
    """Make the FAP serve that set, in the first lane."""
    streams.load[0, fap] = subsets.size[subset]
    for slot in range(subsets.size[subset]):
        streams.members[0, fap, slot] = subsets.members[subset, slot]
    precode(world, streams, 0, fap)


@kernel
def _fill_credits(
    world: Constants,
    subsets: Subsets,
    streams: Streams,
    needed_sinr: Array,
    credit: Array,
    most_credit: Array,
    least_w: Array,
) -> None:
    faps, ues = needed_sinr.shape
    for fap in range(faps):
        for subset, size in enumerate(subsets.size):
            take(world, subsets, streams, fap, subset)
            power_w = world.transmit_w[fap] if size else 0.0
            for ue in range(ues):
                credit[fap, subset, ue] = -streams.leakage_w[0, fap, ue]
            for slot in range(size):
                ue = subsets.members[subset, slot]
                credit[fap, subset, ue] += streams.signal_w[0, fap, slot] / needed_sinr[fap, ue]
                power_w += world.fetch_power_w[0, fap, ue]
                if needed_sinr[fap, ue] == np.inf:
                    power_w = np.inf
            if world.coherent:  # beams may cancel or add, so no UE can be given up for lost
                for ue in range(ues):
                    credit[fap, subset, ue] = 2 * world.noise_w
            if size > world.antennas[fap] or power_w > world.power_limit_w * (1 + SLACK):
                power_w = np.inf
            credit[fap, subset, ues] = -power_w
            least_w[fap, size] = min(least_w[fap, size], power_w)
            for ue in range(ues if power_w < np.inf else 0):
                most_credit[fap, ue] = max(most_credit[fap, ue], credit[fap, subset, ue])


@inlined
def level(steps: Array, fap: int, column: int, credit: float) -> int:
    """The first step below this credit; the last step if there is none."""
    found, stride = 0, LEVELS // 2
    while stride:
        found += stride * (steps[fap, column, found + stride - 1] >= credit)
        stride //= 2
    return found


@kernel
def _index(credit: Array, steps: Array, above: Array) -> None:
    faps, count, columns = credit.shape
    for fap in range(faps):
        for subset in range(count):
            bit = np.uint64(1) << np.uint64(subset % 64)
            for column in range(columns):
                step = level(steps, fap, column, credit[fap, subset, column])
                above[fap, column, step, subset // 64] |= bit
        for column in range(columns):
            for step in range(1, LEVELS):
                for word in range(above.shape[3]):
                    above[fap, column, step, word] |= above[fap, column, step - 1, word]
