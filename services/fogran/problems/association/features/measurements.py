"""From a FAP's view to its action mask, and to the row of measurements for each decision."""

from typing import NamedTuple

import numpy as np

from fogran.arrays import Array
from fogran.model.radio.precoding import inner, kernel, radiate
from fogran.problems.association.features import rows as at
from fogran.problems.association.features.rows import LATER, OUTSIDERS, RIVALS, SPAN_DB
from fogran.problems.association.game.view import View

SHORTLIST_MARGIN = 0.5  # a FAP considers the UEs that hear it within 3 dB of their strongest
TINY = 1e-30


class Tables(NamedTuple):
    """What follows from the part of a view that holds for an episode. Each starts with [N, K].

    Powers are over what the UE would receive if this FAP beamed all its power at it.
    """

    lasting: Array  # float32 [N, K, columns]: that part of the UE's slot
    step: Array
    shortlisted: Array  # bool: this FAP is strong enough there, and can fetch the file in time
    other: Array  # its strongest FAP but this one
    home: Array  # its strongest FAP, or −1 if that one cannot serve it
    home_fetch_w: Array
    clear: Array  # its home FAP's share of all that it hears
    own_w: Array  # the unit of these powers
    mean_w: Array  # [N, K, J]: what it receives of each other FAP's beams in random directions
    worth: Array  # its SINR alone at this FAP against mean interference, over what it needs
    other_need: Array  # the SINR that it needs at its other FAP


class Now(NamedTuple):
    """The rest of a view, as the kernel reads it."""

    fap: int
    t: int
    places: Array  # [J]: antennas, or 0 for a FAP that is down
    transmit_w: Array
    noise_w: float
    power_limit_w: float
    zero_forcing: bool
    channel: Array
    order: Array
    members: Array
    loads: Array
    served: Array
    sinr: Array
    trial_sinr: Array  # zeros without a trial
    power_w: Array


def has_choice(view: View) -> Array:
    """The action mask, bool [N]: whether a yes vote is open to the FAP. No always is."""
    shortlisted = view.presented(_tables(view).shortlisted)
    return shortlisted if view.trial is None else shortlisted & view.trial.feasible


def measure(view: View, lanes: Array) -> Array:
    """float32 [n, D]: the rows for the decisions in these lanes, int [n]."""
    now = Now(
        view.fap,
        view.t,
        _plain(view.antennas * view.up, np.int64),
        _plain(view.transmit_w, np.float64),
        float(view.noise_w),
        float(view.power_limit_w),
        bool(view.zero_forcing),
        _plain(view.channel, np.complex128),
        _plain(view.order, np.int64),
        _plain(view.members, np.int64),
        _plain(view.loads, np.int64),
        _plain(view.served, np.bool_),
        _plain(view.sinr, np.float64),
        _plain(view.trial.sinr if view.trial else np.zeros(view.sinr.shape), np.float64),
        _plain(view.power_w, np.float64),
    )
    antennas = view.channel.shape[2]
    rows = np.zeros((len(lanes), at.row_length(antennas)), np.float32)
    _fill(_tables(view), now, _plain(lanes, np.int64), rows)
    return rows


def _plain(values: Array, dtype: type) -> Array:
    """One memory layout and one type for each argument, so that the kernel is compiled once."""
    return np.require(values, dtype, ["C", "W"])


def _tables(view: View) -> Tables:
    if "measurements" not in view.memo:
        view.memo["measurements"] = _worked_out(view)
    tables: Tables = view.memo["measurements"]
    return tables


def _needs(view: View) -> Array:
    """[N, J, K]: the SINR that meets both limits at a rate of B log2(1 + SINR), or inf."""
    time_left_s = np.maximum(view.delay_limit_s[:, None] - view.fog_fetch_delay_s, 0)
    with np.errstate(divide="ignore", over="ignore"):
        rate_bps = np.maximum(view.size_bits[:, None] / time_left_s, view.min_rate_bps)
        return np.maximum(np.exp2(rate_bps / view.bandwidth_hz) - 1, TINY)


def _worked_out(view: View) -> Tables:
    def of(values: Array, fap: Array) -> Array:
        return np.take_along_axis(values, fap[:, None], axis=1)[:, 0]

    heard_w, needs = view.strength * view.transmit_w[:, None], _needs(view)
    own_w, need = np.maximum(heard_w[:, view.fap], TINY), needs[:, view.fap]
    others_w = heard_w * (np.arange(view.faps) != view.fap)[:, None]
    other, home = others_w.argmax(axis=1), heard_w.argmax(axis=1)
    mean_w = others_w / view.antennas[:, None]
    interference_w = mean_w.sum(axis=1) + view.noise_w
    other_w, other_need = of(mean_w, other), of(needs, other)
    rest_w = np.maximum(interference_w - other_w, view.noise_w)
    ratios = view.noise_w, need * own_w, interference_w, other_w / other_need, rest_w
    decibels = 10 * np.log10(np.stack([ratio / own_w for ratio in ratios], axis=2) + TINY)
    step = np.argsort(view.order, axis=1)
    direction = view.channel / np.maximum(np.linalg.norm(view.channel, axis=2), TINY)[..., None]
    lasting = np.dstack(
        [
            decibels / SPAN_DB,
            np.sqrt(view.fetch_power_w / view.power_limit_w),
            step / view.ues,
            direction.real,
            direction.imag,
        ]
    )
    strong = heard_w[:, view.fap] > SHORTLIST_MARGIN * of(others_w, other)
    return Tables(
        _plain(lasting.clip(-1, 1), np.float32),
        step,
        strong & np.isfinite(need),
        other,
        np.where(np.isfinite(of(needs, home)) & (of(heard_w, home) > 0), home, -1),
        of(view.fog_fetch_power_w, home),
        of(heard_w, home) / (heard_w.sum(axis=1) + view.noise_w),
        own_w,
        _plain(mean_w.transpose(0, 2, 1), np.float64),
        own_w / interference_w / need,
        other_need,
    )


@inner
def _level(ratio: float) -> float:
    return min(max(np.log(ratio + TINY) * (10 / np.log(10.0) / SPAN_DB), -1.0), 1.0)


@inner
def _keep_best(merit: Array, most: int) -> None:
    """Set to 0 all but the `most` largest values."""
    count = 0
    for value in merit:
        count += value > 0
    for _ in range(count - most):
        worst = -1
        for ue in range(len(merit)):
            if merit[ue] > 0 and (worst < 0 or merit[ue] < merit[worst]):
                worst = ue
        merit[worst] = 0.0


@inner
def _describe_fog(tables: Tables, now: Now, lane: int, by_fap: Array, row: Array) -> None:
    """Fill the row's first part, and leave in `by_fap[0]` each FAP's `wanted`."""
    waiting, clear, fetch_w = by_fap[0], by_fap[1], by_fap[2]
    for fap in range(len(now.places)):
        waiting[fap] = clear[fap] = fetch_w[fap] = 0.0
    served = own_waiting = 0
    for ue in range(now.served.shape[1]):
        served += now.served[lane, ue]
        own_waiting += tables.shortlisted[lane, ue] and tables.step[lane, ue] > now.t
        home = tables.home[lane, ue]
        if tables.step[lane, ue] >= now.t and home >= 0:
            waiting[home] += 1
            clear[home] += tables.clear[lane, ue] ** 2
            fetch_w[home] += tables.home_fetch_w[lane, ue]
    places = running = idle = fillable = promising = demand_w = 0.0
    spare_w = now.power_limit_w - now.power_w[lane]
    for fap in range(len(now.places)):
        free = max(now.places[fap] - now.loads[lane, fap], 0)
        places += now.places[fap]
        running += now.places[fap] > 0
        if now.places[fap] and not now.loads[lane, fap]:
            idle += 1
            spare_w -= now.transmit_w[fap]
        fillable += min(free, waiting[fap])
        promising += min(free, clear[fap])
        waiting[fap] = min(free / max(waiting[fap], 1), 1)
        demand_w += waiting[fap] * fetch_w[fap]
    places, spare_w, own_places = max(places, 1), max(spare_w, 0), now.places[now.fap]
    own_free = max(own_places - now.loads[lane, now.fap], 1)
    values = (
        now.t / now.served.shape[1],
        served / places,
        fillable / places,
        promising / places,
        idle / max(running, 1),
        own_waiting / max(own_waiting + own_places, 1),
        np.sqrt(spare_w / now.power_limit_w),
        demand_w / (demand_w + spare_w + TINY),
        np.sqrt(own_free / max(fillable, own_free)),
        1 / np.sqrt(places),
        1.0 * now.zero_forcing,
    )
    for column in range(len(values)):
        row[column] = values[column]


@inner
def _open_slot(tables: Tables, now: Now, lane: int, ue: int, wanted: Array, slot: Array) -> None:
    """All that is known of a UE without an SINR."""
    for column in range(tables.lasting.shape[2]):
        slot[at.NOISE + column] = tables.lasting[lane, ue, column]
    other = tables.other[lane, ue]
    slot[at.ROLE], slot[at.INTERFERENCE] = at.PRESENT, slot[at.MEAN_INTERFERENCE]
    slot[at.OTHER_LOAD] = now.loads[lane, other] / max(now.places[other], 1) * (other != now.fap)
    if tables.step[lane, ue] >= now.t and tables.home[lane, ue] == other != now.fap:
        slot[at.WANTED] = wanted[other]


@inner
def _measure_own(
    tables: Tables, now: Now, lane: int, ue: int, total_w: float, leakage_w: float, slot: Array
) -> None:
    """`total_w` is signal / SINR. FAPs that are idle will not stay so, and count at their mean."""
    outside_w = max(total_w - leakage_w, now.noise_w)
    for fap in range(len(now.places)):
        if not now.loads[lane, fap]:
            outside_w += tables.mean_w[lane, ue, fap]
    slot[at.INTERFERENCE] = _level(outside_w / tables.own_w[lane, ue])


@inner
def _measure_rival(
    tables: Tables, now: Now, lane: int, ue: int, before_w: float, after_w: float, slot: Array
) -> None:
    """Two SINRs under two known leakages give a UE's signal S and its other interference I:

    1 / SINR = (I + leakage) / S, before the trial and in it. Without a trial, S is the mean.
    """
    sinr, trial_sinr = now.sinr[lane, ue], now.trial_sinr[lane, ue]
    signal_w = (after_w - before_w) / (1 / trial_sinr - 1 / sinr)
    if not 0 < signal_w < np.inf:
        signal_w = tables.mean_w[lane, ue, tables.other[lane, ue]]
    rest_w = max(signal_w / (sinr + TINY) - before_w, now.noise_w)
    signal_w, own_w = sinr * (rest_w + before_w), tables.own_w[lane, ue]
    slot[at.ROLE], slot[at.INTERFERENCE] = at.SERVED_ELSEWHERE, _level(rest_w / own_w)
    slot[at.RIVAL_SIGNAL] = _level(signal_w / tables.other_need[lane, ue] / own_w)


@kernel
def _fill(tables: Tables, now: Now, lanes: Array, rows: Array) -> None:
    _, ues, antennas = now.channel.shape
    beams, work = np.empty((antennas, antennas), np.complex128), np.empty(antennas, np.complex128)
    signal_w, leakage_w = np.empty((2, antennas)), np.empty((2, ues))  # before the trial, and in it
    merit, by_fap = np.empty((2, ues)), np.empty((3, len(now.places)))
    chosen, ue_in = np.empty(antennas, np.int64), np.empty(OUTSIDERS + antennas, np.int64)
    own_places, width = max(now.places[now.fap], 1), at.DIRECTION + 2 * antennas
    for index, lane in enumerate(lanes):
        row, presented, load = rows[index], now.order[lane, now.t], now.loads[lane, now.fap]
        _describe_fog(tables, now, lane, by_fap, row)
        wanted, kept = by_fap[0], min(load, own_places - 1)
        for place in range(len(ue_in)):
            ue_in[place] = -1
        ue_in[0] = presented
        for place in range(load):
            chosen[place] = ue_in[OUTSIDERS + place] = now.members[lane, place]
        for trial in range(2):
            if trial:
                chosen[kept] = presented
            radiate(
                now.channel[lane],
                chosen,
                kept + 1 if trial else load,
                now.transmit_w[now.fap],
                now.noise_w,
                now.zero_forcing,
                beams,
                work,
                signal_w[trial],
                leakage_w[trial],
            )

        # Both are indexed by step, so that the slots fill in order of presentation.
        later, rivals = merit[0], merit[1]
        for ue in range(ues):
            step, other = tables.step[lane, ue], tables.other[lane, ue]
            open_to_it = step > now.t and load < own_places and tables.shortlisted[lane, ue]
            later[step] = tables.worth[lane, ue] * open_to_it
            at_stake = 1.0 * now.served[lane, ue]
            if step > now.t and tables.home[lane, ue] == other != now.fap:
                at_stake = wanted[other]
            leak_w = tables.own_w[lane, ue] / own_places
            rivals[step] = at_stake * leak_w / (leak_w + tables.mean_w[lane, ue, other])
        _keep_best(later, LATER)
        for place in range(load):
            rivals[tables.step[lane, now.members[lane, place]]] = 0.0
        for step in range(ues):
            rivals[step] *= later[step] == 0
        _keep_best(rivals, RIVALS)
        next_later, next_rival = 1, 1 + LATER
        for step in range(ues):
            if later[step] > 0:
                ue_in[next_later], next_later = now.order[lane, step], next_later + 1
            elif rivals[step] > 0:
                ue_in[next_rival], next_rival = now.order[lane, step], next_rival + 1

        for place, ue in enumerate(ue_in):
            slot, member = row[len(at.FOG) + place * width :], place - OUTSIDERS
            if ue < 0:
                slot[at.ROLE] = at.NO_ANTENNA if member >= own_places else at.EMPTY
                continue
            _open_slot(tables, now, lane, ue, wanted, slot)
            if place == 0 and now.trial_sinr[lane, ue] > 0:
                total_w = signal_w[1, kept] / now.trial_sinr[lane, ue]
                _measure_own(tables, now, lane, ue, total_w, leakage_w[1, ue], slot)
            elif member >= 0 and now.sinr[lane, ue] > 0:
                total_w = signal_w[0, member] / now.sinr[lane, ue]
                _measure_own(tables, now, lane, ue, total_w, leakage_w[0, ue], slot)
            elif member < 0 and now.served[lane, ue]:
                _measure_rival(tables, now, lane, ue, leakage_w[0, ue], leakage_w[1, ue], slot)
