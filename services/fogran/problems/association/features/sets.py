"""The sets of UEs that a FAP could end an episode with, each described by physics alone.

A set is the FAP's UEs, with or without the presented one, and any of the later ones that fit. A
full FAP has two: it keeps its newest UE, or swaps it for the presented one. For each set the FAP
precodes as it would in earnest, and works out what its beams give its own UEs and cost others'.

*Slack* is a UE's SINR over the SINR that it needs. A rival's *room* is the interference that it
can still bear, over what the set's beams put on it; below 1, admission would refuse the set.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from fogran.arrays import Array
from fogran.model.radio.precoding import add_direction, inner, kernel, leakage, load_beams
from fogran.problems.association.features import rows as at
from fogran.problems.association.features.rows import LATER, OUTSIDERS, SPAN_DB

OF_SET = (
    *(f"expected_slack_{rank}" for rank in (1, 2, 3)),  # its three lowest, once the fog has filled
    *(f"measured_slack_{rank}" for rank in (1, 2, 3)),  # and against today's interference
    "later_slack",  # the lowest that is expected of a later UE
    "room_1",  # the two lowest among the rivals that are served
    "room_2",
    "slack_on_the_way",  # the lowest of each, as the set's UEs are admitted one by one
    "room_on_the_way",
    "own_risk",  # Σ 1 / (1 + slack) over its UEs
    "blocking",  # the same over those admitted by now, each times its other FAP's free share
    "contested",  # Σ `wanted` over its UEs
    "later_ues",
    "first_wait",  # until its first later UE is presented, over K
    "last_wait",
    # Harm is the fall in Σ slack / (slack + c) that the beams cause, for c of 0, 6 or 12 dB.
    "served_harm",  # to served rivals
    "crowded_harm",  # to the same at their mean signal, each times its FAP's free share
    *(f"waiting_harm_{db}" for db in (0, 6, 12)),  # to waiting UEs, each times `wanted`
    "has_presented",
    "free_places",
    "full",
    "power_share",  # p / (p + the FAP's share of the spare power), for its new fetch power p
    "over_power",  # whether p is more than all the spare power
)
_EXPECTED, _MEASURED, _LATER_SLACK, _ROOM, _ON_THE_WAY, _OWN, _HARM, _SIZE = map(
    OF_SET.index,
    (
        *("expected_slack_1", "measured_slack_1", "later_slack", "room_1", "slack_on_the_way"),
        *("own_risk", "served_harm", "has_presented"),
    ),
)
OF_DECISION = (*at.FOG[: at.OWN_SHARE], "load", "swaps", "margin", "other_load")
MOST_SETS = 2 << LATER
REACH = 0.5  # a set is left out, with all that contain it, if a later UE falls over 3 dB short
AMPLE = 1e4  # stands for the slack or room of a UE that is not there

# Sums over the slots may be taken in any order, which lets them run as vector instructions.
_vector: Any = register_jitable(_nrt=False, error_model="numpy", fastmath=True)
_F = np.float32
# Rows of `Scratch.table`.
_SERVED, _SIGNAL, _REST, _CROWDED, _WANTED, _MEAN_SIGNAL, _MEAN_REST = range(7)


class Sets(NamedTuple):
    """The sets of n decisions, one after another."""

    features: Array  # float32 [sets, len(OF_SET) + len(OF_DECISION)]
    side: Array  # int [sets]: 2 × its decision, plus 1 if it has the presented UE
    decisions: Array  # float32 [n, len(OF_DECISION)]


class Scratch(NamedTuple):
    """Working memory for one decision. A *subset* has a bit for each slot in `optional`."""

    channel: Array  # complex [slots, M], for unit power and unit noise
    directions: Array  # [2M, OUTSIDERS]: real parts, then imaginary ones
    table: Array  # [7, OUTSIDERS]
    leak: Array  # [3, OUTSIDERS]: the level that the beams put on each, and two spare rows
    optional: Array  # the presented UE's slot, then the later UEs' or a full FAP's newest
    chosen: Array  # the slots of the set at hand, in order of admission
    listed: Array  # bool, by subset
    unscaled: Array  # by subset: the directions of its beams
    on_the_way: Array  # by subset: the lowest slack and the lowest room
    beams: Array
    work: Array
    signal: Array


def sets_of(rows: Array) -> Sets:
    """`rows` is [n, D], as `measurements.measure` gives them. Any finite values are safe."""
    fog, slots = at.split(np.clip(rows, -1, 1, dtype=np.float32))
    slots, antennas = np.ascontiguousarray(slots), slots.shape[1] - OUTSIDERS
    powers = np.exp(slots * _F(SPAN_DB / 10 * np.log(10)))  # of the columns that hold levels
    most = len(rows) * MOST_SETS
    sets = Sets(
        np.empty((most, len(OF_SET) + len(OF_DECISION)), np.float32),
        np.empty(most, np.int64),
        np.empty((len(rows), len(OF_DECISION)), np.float32),
    )
    scratch = Scratch._make(
        (
            np.empty((OUTSIDERS + antennas, antennas), complex),
            *(np.empty((count, OUTSIDERS), np.float32) for count in (2 * antennas, 7, 3)),
            np.empty(1 + LATER, np.int64),
            np.empty(antennas + 1 + LATER, np.int64),
            np.ones(MOST_SETS, bool),
            np.empty((MOST_SETS, antennas, antennas), complex),
            np.empty((MOST_SETS, 2)),
            np.empty((antennas, antennas), complex),
            np.empty(antennas, complex),
            np.empty(antennas),
        )
    )
    count = _describe_all(fog.copy(), slots, powers, scratch, sets)
    return Sets(sets.features[:count], sets.side[:count], sets.decisions)


@inner
def _squashed(ratio: float) -> float:
    """2 tanh(ln(ratio) / 4): 0 at 1, about ±1 at ±10 dB, and never beyond ±2."""
    return _F(2) - _F(4) / (np.sqrt(ratio) + _F(1))


@inner
def _put(row: Array, first: int, values: Any) -> None:
    for column in range(len(values)):
        row[first + column] = values[column]


@inner
def _three_lowest(lowest: tuple[float, float, float], value: float) -> tuple[float, float, float]:
    first, second, third = lowest
    return min(first, value), min(second, max(first, value)), min(third, max(second, value))


@_vector
def _spill(directions: Array, beams: Array, count: int, leak: Array) -> None:
    """Leave in `leak[0]` each outsider's Σ |h^H w|² over the beams."""
    antennas, outsiders = beams.shape[1], directions.shape[1]
    for slot in range(outsiders):
        leak[0, slot] = 0
    for beam in range(count):
        for slot in range(outsiders):
            leak[1, slot] = leak[2, slot] = 0
        for m in range(antennas):
            real, imag = _F(beams[beam, m].real), _F(beams[beam, m].imag)
            for slot in range(outsiders):
                x, y = directions[m, slot], directions[antennas + m, slot]
                leak[1, slot] += x * real + y * imag
                leak[2, slot] += x * imag - y * real
        for slot in range(outsiders):
            leak[0, slot] += leak[1, slot] ** 2 + leak[2, slot] ** 2


@inner
def _loss(signal: float, rest: float, leak: float, c: float) -> float:
    """The fall in slack / (slack + c), with slack = signal / (rest + leak), that `leak` causes."""
    return signal * c * leak / ((signal + c * rest) * (signal + c * (rest + leak)))


@_vector
def _harms(table: Array, leak: Array) -> tuple[np.float32, ...]:
    """Also leaves each slot's room in `leak[1]`."""
    served = crowded = low = middle = high = _F(0)
    for slot in range(table.shape[1]):
        signal, rest, spilt = table[_SIGNAL, slot], table[_REST, slot], leak[0, slot]
        room = max(signal - rest, _F(0)) / (spilt + _F(1e-12))
        leak[1, slot] = room if table[_SERVED, slot] else _F(AMPLE)
        served += table[_SERVED, slot] * _loss(signal, rest, spilt, _F(1))
        signal, rest = table[_MEAN_SIGNAL, slot], table[_MEAN_REST, slot]
        at_6_db = _loss(signal, rest, spilt, _F(4))
        crowded += table[_CROWDED, slot] * at_6_db
        low += table[_WANTED, slot] * _loss(signal, rest, spilt, _F(1))
        middle += table[_WANTED, slot] * at_6_db
        high += table[_WANTED, slot] * _loss(signal, rest, spilt, _F(16))
    return served, crowded, low, middle, high


@inner
def _tabulate(slots: Array, powers: Array, scratch: Scratch) -> None:
    channel, directions, table = scratch.channel, scratch.directions, scratch.table
    antennas = channel.shape[1]
    for slot in range(len(slots)):
        gain = 1 / np.sqrt(powers[slot, at.NOISE])
        for m in range(antennas):
            real, imag = slots[slot, at.DIRECTION + m], slots[slot, at.DIRECTION + antennas + m]
            channel[slot, m] = complex(gain * real, gain * imag)
    for slot in range(OUTSIDERS):
        for m in range(2 * antennas):
            directions[m, slot] = slots[slot, at.DIRECTION + m]
        served = slots[slot, at.ROLE] < -0.5
        table[_SERVED, slot], table[_WANTED, slot] = served, slots[slot, at.WANTED]
        table[_CROWDED, slot] = served * (1 - slots[slot, at.OTHER_LOAD])
        table[_SIGNAL, slot] = powers[slot, at.RIVAL_SIGNAL]
        table[_REST, slot] = powers[slot, at.INTERFERENCE]
        table[_MEAN_SIGNAL, slot] = powers[slot, at.MEAN_SIGNAL]
        table[_MEAN_REST, slot] = powers[slot, at.MEAN_REST]


@inner
def _precode(subset: int, parent: int, size: int, zero_forcing: bool, scratch: Scratch) -> None:
    """A set's beams follow from those of its `parent`, which lacks its last UE."""
    channel, chosen, beams = scratch.channel, scratch.chosen, scratch.beams
    unscaled = scratch.unscaled
    if subset:
        for place in range(size - 1):
            for m in range(channel.shape[1]):
                unscaled[subset, place, m] = unscaled[parent, place, m]
        add_direction(channel, chosen, size - 1, zero_forcing, unscaled[subset], scratch.work)
    for place in range(size):
        for m in range(channel.shape[1]):
            beams[place, m] = unscaled[subset, place, m]
    load_beams(channel, chosen, size, 1.0, 1.0, beams, scratch.signal)


@inner
def _describe_own(
    fog: Array, slots: Array, powers: Array, size: int, scratch: Scratch, row: Array
) -> None:
    """The features that concern the set's own UEs. Slacks are left as ratios."""
    expected = measured = AMPLE, AMPLE, AMPLE
    later_slack, later, first_wait, last_wait = AMPLE, 0, 0.0, 0.0
    risk = blocking = contested = 0.0
    for place in range(size):
        slot, own = scratch.chosen[place], 0.0
        noise, settled = powers[slot, at.NOISE], abs(slots[slot, at.OTHER_LOAD])
        if fog[at.ZERO_FORCING] < 0.5:
            own = noise * leakage(scratch.channel, scratch.chosen, size, scratch.beams, slot)
        bearable = scratch.signal[place] * noise / powers[slot, at.NEED]
        # A peer's beams change with each UE that it admits, and stand once it is full.
        today, mean = powers[slot, at.INTERFERENCE], powers[slot, at.MEAN_INTERFERENCE]
        slack = bearable / (own + settled * today + (1 - settled) * mean)
        expected = _three_lowest(expected, slack)
        measured = _three_lowest(measured, bearable / (own + today))
        risk += 1 / (1 + slack)
        contested += slots[slot, at.WANTED]
        if 0 < slot <= LATER:
            later_slack, later = min(later_slack, slack), later + 1
            last_wait = slots[slot, at.STEP] - fog[at.TIME]
            first_wait = last_wait if later == 1 else first_wait
        else:
            blocking += (1 - settled) / (1 + slack)
    for rank in range(3):
        row[_EXPECTED + rank], row[_MEASURED + rank] = expected[rank], measured[rank]
    row[_LATER_SLACK] = later_slack
    _put(row, _OWN, (2 * risk - 1, 2 * blocking, contested, later - 1.0))
    _put(row, _OWN + 4, (2 * first_wait, 2 * last_wait))


@inner
def _describe_rivals(size: int, scratch: Scratch, row: Array) -> None:
    """The features that concern other FAPs' UEs. Rooms are left as ratios."""
    _spill(scratch.directions, scratch.beams, size, scratch.leak)
    for slot in scratch.chosen[:size]:
        if slot < OUTSIDERS:  # a UE that the set serves is not harmed, but contested
            scratch.leak[0, slot] = 0
    served, crowded, low, middle, high = _harms(scratch.table, scratch.leak)
    _put(row, _HARM, (2 * served, 2 * crowded, 2 * low - 1, 2 * middle - 1, 2 * high - 1))
    rooms = AMPLE, AMPLE, AMPLE
    for slot in range(1 + LATER, OUTSIDERS):
        rooms = _three_lowest(rooms, scratch.leak[1, slot])
    _put(row, _ROOM, rooms[:2])


@inner
def _describe_decision(
    fog: Array, slots: Array, powers: Array, scratch: Scratch, decision: Array
) -> tuple[int, int]:
    """Puts the FAP's UEs in `scratch.chosen`, and gives their number and that of its places."""
    load = places = 0
    for slot in range(OUTSIDERS, len(slots)):
        places += slots[slot, at.ROLE] > -0.5
        if slots[slot, at.ROLE] > 0.5:
            scratch.chosen[load], load = slot, load + 1
    places = max(places, 1)
    for column in range(at.OWN_SHARE):
        decision[column] = 2 * fog[column] - 1
    margin = _squashed(1 / (places * powers[0, at.MEAN_INTERFERENCE]))
    rest = 2 * load / places - 1, 1.0 * (load == places), margin, 2.0 * slots[0, at.OTHER_LOAD] - 1
    _put(decision, at.OWN_SHARE, rest)
    return load, places


@inner
def _describe(
    fog: Array, slots: Array, powers: Array, scratch: Scratch, sets: Sets, index: int, made: int
) -> int:
    """Write decision `index`'s sets after the `made` before them, and give the new count."""
    chosen, optional, listed = scratch.chosen, scratch.optional, scratch.listed
    zero_forcing, spare = fog[at.ZERO_FORCING] >= 0.5, fog[at.SPARE_POWER] ** 2
    _tabulate(slots, powers, scratch)
    load, places = _describe_decision(fog, slots, powers, scratch, sets.decisions[index])
    swaps, kept = load == places, min(load, places - 1)
    optional[0], optional[1], options = 0, chosen[kept], 1 + swaps
    for slot in range(1, 1 + LATER * (not swaps)):
        if slots[slot, at.ROLE] > 0.5:
            optional[options], options = slot, options + 1
    for place in range(kept):
        add_direction(
            scratch.channel, chosen, place, zero_forcing, scratch.unscaled[0], scratch.work
        )

    listed[0] = True
    for subset in range(swaps, 1 << options):
        size, parent, within_reach, fetch = kept, 0, True, 0.0
        for bit in range(options):
            if subset >> bit & 1:
                chosen[size], size, parent = optional[bit], size + 1, subset ^ 1 << bit
                fetch += slots[optional[bit], at.FETCH_POWER] ** 2
                within_reach &= listed[parent]
        listed[subset], row = False, sets.features[made]
        if size > places or not within_reach:
            continue
        _precode(subset, parent, size, zero_forcing, scratch)
        _describe_own(fog, slots, powers, size, scratch, row)
        if row[_LATER_SLACK] < REACH:
            continue
        _describe_rivals(size, scratch, row)
        for column, lowest in enumerate((row[_MEASURED], row[_ROOM])):
            before = scratch.on_the_way[parent, column] if parent else AMPLE
            row[_ON_THE_WAY + column] = scratch.on_the_way[subset, column] = min(lowest, before)
        for column in range(_OWN):
            row[column] = _squashed(row[column])
        share = 2 * fetch / (fetch + spare * fog[at.OWN_SHARE] ** 2 + 1e-12)
        _put(
            row,
            _SIZE,
            (1.0 * (subset & 1), min(places - size, LATER) - 1.0, 1.0 * (size == places)),
        )
        _put(row, _SIZE + 3, (share, 1.0 * (fetch > spare)))
        _put(row, len(OF_SET), sets.decisions[index])
        listed[subset], sets.side[made], made = True, 2 * index + (subset & 1), made + 1
    return made


@kernel
def _describe_all(fog: Array, slots: Array, powers: Array, scratch: Scratch, sets: Sets) -> int:
    made = 0
    for index in range(len(fog)):
        made = _describe(fog[index], slots[index], powers[index], scratch, sets, index, made)
    return made
