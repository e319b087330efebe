"""One FAP's beams for a set of its UEs, and the power that they put on every UE.

The kernels allocate nothing, so that other compiled code can call them in tight loops.
`channel` is one FAP's complex [K, M], and `members[:count]` are the UEs that it serves.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from fogran.arrays import Array

# A channel whose part outside the others' span has less than this share of its energy lies in it.
DEPENDENT = 1e-18

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
kernel: Any = njit(cache=True, **_OPTIONS)
# For what only kernels call. It cannot allocate, so it counts no references and compiles sooner.
inner: Any = register_jitable(_nrt=False, forceinline=True, **_OPTIONS)


@inner
def energy(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@inner
def amplitude(channel: Array, ue: int, beams: Array, slot: int) -> complex:
    """h^H w: what a UE receives of one beam."""
    total = 0j
    for m in range(channel.shape[1]):
        total += channel[ue, m].conjugate() * beams[slot, m]
    return total


@inner
def extend_inverse(channel: Array, members: Array, last: int, beams: Array, work: Array) -> None:
    """Greville's recursion: add `members[last]` to the pseudo-inverse of the rows h^H before it.

    Row i of `beams` is column i of the pseudo-inverse. It holds at any rank, so zero, parallel
    and too many channels need no second path.
    """
    antennas, ue = channel.shape[1], members[last]
    overlap = 1.0
    for slot in range(last):
        work[slot] = amplitude(channel, ue, beams, slot)
        overlap += energy(work[slot])
    whole = outside = 0.0
    for m in range(antennas):
        rest = channel[ue, m]
        whole += energy(rest)
        for slot in range(last):
            rest -= work[slot].conjugate() * channel[members[slot], m]
        beams[last, m] = rest
        outside += energy(rest)
    independent = outside > DEPENDENT * whole
    scale = 1 / (outside if independent else overlap)
    for m in range(antennas):
        column = beams[last, m]
        if not independent:
            column = 0j
            for slot in range(last):
                column += beams[slot, m] * work[slot].conjugate()
        column *= scale
        beams[last, m] = column
        for slot in range(last):
            beams[slot, m] -= column * work[slot]


@inner
def water_fill(floors: Array, count: int, power_w: float) -> float:
    """The water level over `floors[:count]` (noise / gain). Each gets max(level − floor, 0) W."""
    level, active = np.inf, count + 1
    while True:
        total, below = power_w, 0
        for slot in range(count):
            if floors[slot] < level:
                total += floors[slot]
                below += 1
        if below == 0:
            return 0.0
        if below >= active:
            return level
        level, active = total / below, below


@inner
def load_beams(
    channel: Array,
    members: Array,
    count: int,
    power_w: float,
    noise_w: float,
    beams: Array,
    signal_w: Array,
) -> None:
    """Scale the directions in `beams` to their water-filled powers, and give each one's signal."""
    for slot in range(count):
        length = 0.0
        for m in range(channel.shape[1]):
            length += energy(beams[slot, m])
        gain = energy(amplitude(channel, members[slot], beams, slot))
        signal_w[slot] = noise_w * length / gain if gain > 0 else np.inf
    level = water_fill(signal_w, count, power_w)
    for slot in range(count):
        floor, scale, length = signal_w[slot], 0.0, 0.0
        signal_w[slot] = 0.0
        if floor < level:
            for m in range(channel.shape[1]):
                length += energy(beams[slot, m])
            signal_w[slot] = (level - floor) * noise_w / floor
            scale = np.sqrt((level - floor) / length)
        for m in range(channel.shape[1]):
            beams[slot, m] *= scale


@inner
def add_direction(
    channel: Array, members: Array, last: int, zero_forcing: bool, beams: Array, work: Array
) -> None:
    """Turn the directions for `members[:last]` into those for `members[: last + 1]`."""
    if zero_forcing:
        extend_inverse(channel, members, last, beams, work)
    else:
        for m in range(channel.shape[1]):
            beams[last, m] = channel[members[last], m]


@inner
def leakage(channel: Array, members: Array, count: int, beams: Array, ue: int) -> float:
    """The power, in W, that a UE receives of the beams meant for others."""
    total = 0.0
    for slot in range(count):
        if members[slot] != ue:
            total += energy(amplitude(channel, ue, beams, slot))
    return total


@inner
def radiate(
    channel: Array,
    members: Array,
    count: int,
    power_w: float,
    noise_w: float,
    zero_forcing: bool,
    beams: Array,
    work: Array,
    signal_w: Array,
    leakage_w: Array,
) -> None:
    """Precode for `members[:count]` and water-fill the FAP's whole power over them.

    Fills `beams` (complex [≥count, M], power included), `signal_w` ([≥count], by slot) and
    `leakage_w` ([K]: what each UE receives of the beams meant for others).
    `work` is complex [≥count] scratch.
    """
    for slot in range(count):
        add_direction(channel, members, slot, zero_forcing, beams, work)
    load_beams(channel, members, count, power_w, noise_w, beams, signal_w)
    for ue in range(len(leakage_w)):
        leakage_w[ue] = leakage(channel, members, count, beams, ue)
