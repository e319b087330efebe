"""One decision of one FAP as a row of measurements, and such rows as the arrays of a message.

A row is `FOG` followed by one slot for each UE that matters to the decision:

    the presented UE | LATER UEs that the FAP could take | RIVALS that it could harm | its own M

Its length depends on M alone, and every value is within ±1. A power is a *level*: its ratio to
what the UE would receive if this FAP beamed all its power at it, in dB, over `SPAN_DB`.
"""

from bisect import bisect_left
from collections.abc import Mapping

import numpy as np

from fogran.arrays import Array

LATER, RIVALS = 5, 10
OUTSIDERS = 1 + LATER + RIVALS  # the slots before the FAP's own UEs
SPAN_DB = 60.0

# A *place* is an antenna of a running FAP, since a FAP serves at most one UE for each.
FOG = (
    "time",  # t / K
    "served",  # UEs served, over places
    "fillable",  # free places for which a waiting UE is strongest at that FAP, over places
    "promising",  # the same, with each UE counted by how clear of interference it is
    "idle",  # share of the running FAPs that serve nobody
    "own_waiting",  # n / (n + antennas), for n later UEs on this FAP's shortlist
    "spare_power",  # √(share of the power limit left once every running FAP transmits)
    "power_demand",  # d / (d + spare), for the power d that filling those places would take
    "own_share",  # √(this FAP's share of the fillable places)
    "size",  # 1 / √places
    "zero_forcing",  # 1, or 0 for the matched filter
)
TIME, _, _, PROMISING, _, _, SPARE_POWER, _, OWN_SHARE, SIZE, ZERO_FORCING = range(len(FOG))

# A UE's *other FAP* is the strongest one but this.
PASSING = (
    "role",  # one of the four below
    "interference",  # level of noise and other FAPs' beams: as measured, where it can be
    "rival_signal",  # level of its signal over the SINR that it needs, if another FAP serves it
    "other_load",  # share of its other FAP's places that are taken
    "wanted",  # if it waits and is strongest at another FAP: free places there for each such UE
)
LASTING = (  # these hold for an episode, as does the direction of its channel, which follows them
    "noise",  # level
    "need",  # the SINR that its rate and delay limits ask of this FAP, in dB over `SPAN_DB`
    "mean_interference",  # level of noise and all other FAPs, with their beams in random directions
    "mean_signal",  # level of its other FAP's power spread so, over the SINR that it needs there
    "mean_rest",  # level of noise and the remaining FAPs, likewise
    "fetch_power",  # √(share of the power limit that fetching its file to this FAP takes)
    "step",  # at which it is presented, over K
)
ROLE, INTERFERENCE, RIVAL_SIGNAL, OTHER_LOAD, WANTED = range(len(PASSING))
DIRECTION = len(PASSING) + len(LASTING)  # M real parts, then M imaginary parts
NOISE, NEED, MEAN_INTERFERENCE, MEAN_SIGNAL, MEAN_REST, FETCH_POWER, STEP = range(
    len(PASSING), DIRECTION
)
EMPTY, PRESENT = 0.0, 1.0
SERVED_ELSEWHERE = NO_ANTENNA = -1.0  # among the rivals, and among the FAP's own slots


def row_length(antennas: int) -> int:
    return len(FOG) + (OUTSIDERS + antennas) * (DIRECTION + 2 * antennas)


def column_names(antennas: int) -> tuple[str, ...]:
    counts = {"later": LATER, "rival": RIVALS, "own": antennas}
    slots = ["presented", *(f"{kind}_{i}" for kind, count in counts.items() for i in range(count))]
    direction = [f"{part}_{m}" for part in ("real", "imag") for m in range(antennas)]
    return *FOG, *(f"{slot}.{name}" for slot in slots for name in (*PASSING, *LASTING, *direction))


def antennas_of(length: int) -> int:
    return bisect_left(range(length), length, key=row_length)


def split(rows: Array) -> tuple[Array, Array]:
    """[n, D] -> the fog's part [n, len(FOG)] and the slots [n, slots, columns], as views."""
    antennas = antennas_of(rows.shape[1])
    shape = len(rows), OUTSIDERS + antennas, DIRECTION + 2 * antennas
    return rows[:, : len(FOG)], rows[:, len(FOG) :].reshape(shape)


def pack(rows: Array) -> dict[str, Array]:
    """Arrays for `Agent.send`, in which what lasts of a UE appears once, however many rows name it.

    `ues` is that table. `filled` marks the slots that hold a UE, and for each of those `back`
    says where it is: 0 for the table's next new row, or else that many rows before that one.
    """
    fog, slots = split(rows)
    filled = slots[..., ROLE] != EMPTY
    used = slots[filled]
    lasting = np.ascontiguousarray(used[:, len(PASSING) :])
    whole_rows = lasting.view(f"V{lasting.shape[1] * lasting.itemsize}").ravel()
    _, first, which = np.unique(whole_rows, return_index=True, return_inverse=True)
    new = first[which] == np.arange(len(used))
    known = np.cumsum(new)
    back = np.where(new, 0, known + 1 - known[first[which]])
    return {
        "fog": fog,
        "filled": np.packbits(filled),
        "back": back.astype(np.min_scalar_type(back.max(initial=0))),
        "passing": used[:, : len(PASSING)],
        "ues": lasting[new],
    }


def unpack(arrays: Mapping[str, Array], antennas: int) -> Array:
    """The rows that `pack` was given, as float32. Raises ValueError if the arrays do not fit."""
    try:
        if arrays["fog"].shape[1:] != (len(FOG),) or arrays["fog"].size > 8 * arrays["filled"].size:
            raise ValueError("the fog's part has the wrong shape")
        rows = np.zeros((len(arrays["fog"]), row_length(antennas)), np.float32)
        fog, slots = split(rows)
        filled = np.unpackbits(arrays["filled"], count=slots[..., ROLE].size).view(bool)
        back = arrays["back"].astype(np.int64)
        which = np.cumsum(back == 0) - np.maximum(back, 1)
        if which.min(initial=0) < 0 or len(back) != np.count_nonzero(filled):
            raise ValueError("a slot names no UE")
        fog[:] = arrays["fog"]
        slots[filled.reshape(slots.shape[:2])] = np.hstack(
            [arrays["passing"], arrays["ues"][which]]
        )
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"the arrays are not rows of measurements: {error}") from error
    return rows
