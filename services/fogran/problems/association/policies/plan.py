"""A FAP's plan: how many UEs it expects to end with, if it takes the presented one and if not.

A FAP knows its own channels to all K UEs, so it can work out what its beams would give any set of
them, and what they would leak. Of other FAPs' beams it knows only the mean, from reported
strengths, and what the SINRs show. A *rival* is a UE that another FAP serves or is likely to.

For each set S of its UEs, this one and some later ones, with powers in W and scores in UEs:

    slack_k   = signal_k / (interference_k + own leakage_k) / needed SINR_k     for k in S
    strain_r  = (interference_r + leakage_r) / tolerated interference_r         for a rival r
    risk      = Σ_k stake_k / (1 + (slack_k / BLOCKING_SLACK)³)
    harm      = Σ_r stake_r · strain_r / (1 + strain_r)
    score     = UE_WORTH |S| − risk − harm − price · fetch power
    1/chance  = Π_k (1 + (ADMITTED_SLACK / slack_k)^sharpness_k) · Π_r (1 + veto_r · strain_r²)

`_estimate_own` and `_estimate_rivals` give the terms, and `_look_ahead` turns scores into values.
"""

from typing import NamedTuple

import numpy as np

from fogran.arrays import Array
from fogran.model.radio.precoding import add_direction, inner, kernel, leakage, load_beams, radiate
from fogran.problems.association.game.view import View
from fogran.problems.association.policies.outlook import (
    Estimates,
    Outlook,
    link_estimates,
    take_best,
)

CANDIDATES = 6  # later UEs in a plan, so a plan scores at most 2^7 sets at any J, K and M
RIVALS = 6  # other FAPs' UEs on which leakage is counted
WEAKEST = 0.7  # of the power that a UE receives from its best FAP; a weaker FAP leaves it alone

# These weights were fitted on training snapshots of the reference network.
ADMITTED_SLACK = 0.92  # admission is an even chance at this share of the SINR that a UE needs
BLOCKING_SLACK = 0.84  # and so, at this share, is blocking other FAPs' later admissions
SHARPNESS, MEASURED_SHARPNESS = 4.3, 3.6
FORGETTING = 1.6  # how fast peers' admissions outdate the measured interference
BLOCK_BASE, BLOCK_EACH, BLOCK_SATURATION = 0.22, 0.72, 0.31  # UEs lost to a UE that blocks
SERVED_SHARE, CROWDING = 1.7, 0.88  # a rival's signal over its estimate, and per UE still to come
SERVED_HARM, SERVED_VETO = 0.18, 0.24
LIKELY_SHARE, LIKELY_HARM = 0.17, 0.39  # the first of P |h|², as the signal of a likely rival
PRICE_SHARE, BASE_PRICE = 0.61, 0.75  # the second in UEs for the whole power limit
UE_WORTH, BEST_CHANCE = 0.96, 0.87

# What a plan holds for each set. VALUE and SIZE include the later UEs that would be added to it.
VALUE, SIZE, SCORE, RISK, HARM, CHANCE = range(6)


class _Inputs(NamedTuple):
    """The parts of a view that the kernels read, under the view's names."""

    channel: Array  # complex [N, K, M]
    strength: Array  # [N, J, K]
    transmit_w: Array  # [J]
    sinr: Array  # [N, K]: in the trial, or else as it is now
    antennas: Array  # int [J]
    ue: Array  # int [N]
    load: Array  # int [N]
    members: Array  # int [N, M]
    served: Array  # bool [N, K]
    fap: int
    t: int
    noise_w: float
    zero_forcing: bool
    has_trial: bool


class _Scratch(NamedTuple):
    """For one plan. Its R rows are UEs: those kept, the presented one, candidates, then rivals."""

    ue: Array  # int [R]
    channel: Array  # complex [R, M]
    interference_w: Array  # [R]: noise, and the power expected from other FAPs' beams
    needed_sinr: Array  # [R], own UEs
    sharpness: Array  # [R], own UEs
    fetch_power_w: Array  # [R], own UEs
    tolerated_w: Array  # [R], rivals: the interference at which it just meets its limits
    veto: Array  # [R], rivals
    stake: Array  # [R]: UEs lost if it falls short
    leakage_w: Array  # [R]
    chosen: Array  # int [M]: the rows of a set
    beams: Array  # complex [M, M]
    directions: Array  # complex [subset, M, M]: a set's start from those of it less its last UE
    work: Array  # complex [M]
    signal_w: Array  # [M]
    worth: Array  # [K]
    sets: Array  # [subset, VALUE ... CHANCE]; bit 0 of a subset is the presented UE


def within_reach(view: View) -> Array:
    """bool [N]: the presented UE receives this FAP nearly as well as its best one, or best."""
    links = link_estimates(view)
    return view.presented(links.own.received_w) > WEAKEST * view.presented(links.best.received_w)


def plan(view: View, ahead: Outlook, wanted: Array) -> Array:
    """[N, no or yes, VALUE ... CHANCE], and 0 in the lanes that are not `wanted`, bool [N].

    If the view has a trial, it must be feasible in those lanes.
    """
    sinr = view.trial.sinr if view.trial else view.sinr
    # One memory layout and one type for each field, so that the kernel is compiled once.
    fields = (
        (np.complex128, [view.channel]),
        (np.float64, [view.strength, view.transmit_w, sinr]),
        (np.int64, [view.antennas, view.ue, view.load, view.members]),
        (np.bool_, [view.served]),
    )
    arrays = [np.require(array, dtype, ["C", "W"]) for dtype, group in fields for array in group]
    scalars = view.fap, view.t, float(view.noise_w), view.zero_forcing, view.trial is not None
    if "plan_scratch" not in view.memo:
        view.memo["plan_scratch"] = _scratch(view)
    result = np.zeros((view.lanes, 2, CHANCE + 1))
    _plan_lanes(
        _Inputs._make((*arrays, *scalars)),
        link_estimates(view),
        ahead,
        view.memo["plan_scratch"],
        wanted,
        BASE_PRICE / view.power_limit_w,
        result,
    )
    return result


def _scratch(view: View) -> _Scratch:
    slots, antennas = view.members.shape[1], view.channel.shape[2]
    rows = slots + 1 + CANDIDATES + RIVALS
    return _Scratch._make(
        (
            np.zeros(rows, np.int64),
            np.zeros((rows, antennas), np.complex128),
            *np.zeros((8, rows)),
            np.zeros(slots, np.int64),
            np.zeros((slots, antennas), np.complex128),
            np.empty((2 << CANDIDATES, slots, antennas), np.complex128),
            np.zeros(slots, np.complex128),
            np.zeros(slots),
            np.zeros(view.ues),
            np.zeros((2 << CANDIDATES, CHANCE + 1)),
        )
    )


@kernel
def _plan_lanes(
    now: _Inputs,
    links: Estimates,
    ahead: Outlook,
    scratch: _Scratch,
    wanted: Array,
    base_price_per_w: float,
    result: Array,
) -> None:
    for lane in range(len(wanted)):
        if wanted[lane]:
            full = now.load[lane] == now.antennas[now.fap]
            kept, price_per_w = now.load[lane] - full, PRICE_SHARE * ahead.price_per_w[lane]
            own, rows = _list_ues(now, links, ahead, scratch, lane, kept, price_per_w)
            _measured_beams(now, scratch, lane, kept, rows)
            _estimate_own(now, links, ahead, scratch, lane, kept, own)
            _estimate_rivals(now, links, ahead, scratch, lane, own, rows)
            budget_w = np.inf if full else ahead.budget_w[lane]
            _score_sets(now, scratch, kept, own, rows, price_per_w + base_price_per_w, budget_w)
            _look_ahead(scratch.sets, 0 if full else own - kept - 1)
            for column in range(CHANCE + 1):
                result[lane, 0, column] = scratch.sets[2 * full, column]
                result[lane, 1, column] = scratch.sets[1, column]


@inner
def _list_ues(
    now: _Inputs,
    links: Estimates,
    ahead: Outlook,
    scratch: _Scratch,
    lane: int,
    kept: int,
    price_per_w: float,
) -> tuple[int, int]:
    """Fill `scratch.ue`, with the candidates in their order of arrival. Counts own and all rows.

    A full FAP's one candidate is the UE that it would drop.
    """
    own_w, best_w = links.own.received_w[lane], links.best.received_w[lane]
    step, worth, listed = links.step[lane], scratch.worth, scratch.ue
    rows = now.load[lane] + 1
    for slot in range(rows - 1):
        listed[slot + (slot == kept)] = now.members[lane, slot]
    listed[kept] = now.ue[lane]
    for ue in range(len(worth)):
        net = links.own.quality[lane, ue] - price_per_w * links.own.fetch_power_w[lane, ue]
        worth[ue] = net if own_w[ue] > WEAKEST * best_w[ue] and step[ue] > now.t else 0.0
    for _ in range(CANDIDATES if rows == kept + 1 else 0):
        ue, row = take_best(worth), rows
        if ue >= 0:
            while step[listed[row - 1]] > step[ue]:
                listed[row] = listed[row - 1]
                row -= 1
            listed[row] = ue
            rows += 1
    own = rows
    for ue in range(len(worth)):
        taken = now.served[lane, ue] or ahead.likely[lane, ue]
        worth[ue] = own_w[ue] / best_w[ue] if taken and links.best_fap[lane, ue] != now.fap else 0.0
    for row in range(own):
        worth[listed[row]] = 0.0
    for _ in range(RIVALS):
        listed[rows] = take_best(worth)
        rows += listed[rows] >= 0
    return own, rows


@inner
def _measured_beams(now: _Inputs, scratch: _Scratch, lane: int, kept: int, rows: int) -> None:
    """The FAP's own signals and leakage while `now.sinr` was measured."""
    for row in range(rows):
        for m in range(scratch.channel.shape[1]):
            scratch.channel[row, m] = now.channel[lane, scratch.ue[row], m]
    count = kept + 1 if now.has_trial else now.load[lane]
    for slot in range(count):
        scratch.chosen[slot] = slot + (slot == kept and not now.has_trial)
    settings = now.transmit_w[now.fap], now.noise_w, now.zero_forcing
    results = scratch.beams, scratch.work, scratch.signal_w, scratch.leakage_w[:rows]
    radiate(scratch.channel, scratch.chosen, count, *(settings + results))


@inner
def _received_w(now: _Inputs, lane: int, fap: int, ue: int) -> float:
    return now.strength[lane, fap, ue] * (now.transmit_w[fap] / now.antennas[fap])


@inner
def _mean_interference_w(
    now: _Inputs, ahead: Outlook, lane: int, ue: int, server: int
) -> tuple[float, float]:
    """From all but this FAP and the UE's server: the active FAPs with the noise, and the idle."""
    active_w, idle_w = now.noise_w, 0.0
    for peer in range(len(now.antennas)):
        if peer != now.fap and peer != server:
            if ahead.free[lane, peer] < now.antennas[peer]:
                active_w += _received_w(now, lane, peer, ue)
            else:
                idle_w += _received_w(now, lane, peer, ue)
    return active_w, idle_w


@inner
def _estimate_own(
    now: _Inputs,
    links: Estimates,
    ahead: Outlook,
    scratch: _Scratch,
    lane: int,
    kept: int,
    own: int,
) -> None:
    """For each of the FAP's own rows, with c the peers' likely later admissions:

    trust        = 1 / (1 + FORGETTING c) where its SINR was measured, and otherwise 0
    interference = mean^(1 − trust) · measured^trust
    sharpness    = SHARPNESS + MEASURED_SHARPNESS · trust
    stake        = BLOCK_BASE + BLOCK_EACH c / (1 + BLOCK_SATURATION c)
    """
    step = links.step[lane]
    for row in range(own):
        ue = scratch.ue[row]
        active_w, idle_w = _mean_interference_w(now, ahead, lane, ue, now.fap)
        interference_w, sharpness = active_w + idle_w, SHARPNESS
        changes = 0.0  # c: each admission counts by its quality and its FAP's share of the mean
        for other in range(len(step)):
            peer = links.best_fap[lane, other]
            if ahead.likely[lane, other] and peer != now.fap and step[other] > max(now.t, step[ue]):
                share = _received_w(now, lane, peer, ue) / interference_w
                changes += share * links.best.quality[lane, other]
        if row < kept + now.has_trial:
            trust = 1 / (1 + FORGETTING * changes)
            measured_w = max(scratch.signal_w[row] / now.sinr[lane, ue] + idle_w, now.noise_w)
            interference_w *= (measured_w / interference_w) ** trust
            sharpness += MEASURED_SHARPNESS * trust
        scratch.interference_w[row], scratch.sharpness[row] = interference_w, sharpness
        scratch.stake[row] = BLOCK_BASE + BLOCK_EACH * changes / (1 + BLOCK_SATURATION * changes)
        scratch.needed_sinr[row] = links.own.needed_sinr[lane, ue]
        scratch.fetch_power_w[row] = links.own.fetch_power_w[lane, ue]


@inner
def _estimate_rivals(
    now: _Inputs,
    links: Estimates,
    ahead: Outlook,
    scratch: _Scratch,
    lane: int,
    own: int,
    rows: int,
) -> None:
    """A rival tolerates its signal over its needed SINR. With n likely UEs at its FAP, signal is

    served: SERVED_SHARE · CROWDING^n · SINR · (this FAP's leakage + the active FAPs' mean)
    likely: LIKELY_SHARE · P |h|²
    """
    for row in range(own, rows):
        ue = scratch.ue[row]
        server = links.best_fap[lane, ue]
        active_w, idle_w = _mean_interference_w(now, ahead, lane, ue, server)
        if now.served[lane, ue]:
            coming = ahead.likely_per_fap[lane, server]
            signal_w = SERVED_SHARE * now.sinr[lane, ue] * (scratch.leakage_w[row] + active_w)
            signal_w *= CROWDING ** float(coming)
            scratch.veto[row], scratch.stake[row] = SERVED_VETO, SERVED_HARM * coming
        else:
            signal_w = LIKELY_SHARE * now.antennas[server] * links.best.received_w[lane, ue]
            scratch.veto[row], scratch.stake[row] = 0.0, LIKELY_HARM
        scratch.tolerated_w[row] = signal_w / links.best.needed_sinr[lane, ue]
        scratch.interference_w[row] = active_w + idle_w


@inner
def _score_sets(
    now: _Inputs,
    scratch: _Scratch,
    kept: int,
    own: int,
    rows: int,
    price_per_w: float,
    budget_w: float,
) -> None:
    """Score the kept UEs with each subset of the other own rows, as if the episode ended there."""
    sets, channel, chosen, beams = scratch.sets, scratch.channel, scratch.chosen, scratch.beams
    antennas, signal_w = now.antennas[now.fap], scratch.signal_w
    for subset in range(1 << (own - kept)):
        count, spent_w, last_bit = kept, 0.0, 0
        for row in range(kept, own):
            if subset >> (row - kept) & 1:
                if count < antennas:
                    chosen[count] = row
                count, last_bit = count + 1, 1 << (row - kept)
                spent_w += scratch.fetch_power_w[row]
        sets[subset, CHANCE] = 0.0
        if count > antennas or (subset > 1 and spent_w > budget_w):
            continue
        # No cost is negative, so the set without its last UE has been scored.
        known = count - 1 if subset else 0
        for slot in range(known):
            for m in range(beams.shape[1]):
                beams[slot, m] = scratch.directions[subset - last_bit, slot, m]
        for slot in range(known, count):
            add_direction(channel, chosen, slot, now.zero_forcing, beams, scratch.work)
        for slot in range(count):
            for m in range(beams.shape[1]):
                scratch.directions[subset, slot, m] = beams[slot, m]
        load_beams(channel, chosen, count, now.transmit_w[now.fap], now.noise_w, beams, signal_w)
        odds, risk, harm = 1.0, 0.0, 0.0
        for slot in range(count):
            row = chosen[slot]
            leaked_w = 0.0 if now.zero_forcing else leakage(channel, chosen, count, beams, row)
            sinr = signal_w[slot] / (scratch.interference_w[row] + leaked_w)
            slack = sinr / scratch.needed_sinr[row]
            odds *= 1 + (ADMITTED_SLACK / slack) ** scratch.sharpness[row]
            slack /= BLOCKING_SLACK
            risk += scratch.stake[row] / (1 + slack * slack * slack)
        for row in range(own, rows):
            leaked_w = leakage(channel, chosen, count, beams, row)
            strain = (scratch.interference_w[row] + leaked_w) / scratch.tolerated_w[row]
            odds *= 1 + scratch.veto[row] * strain * strain
            harm += scratch.stake[row] / (1 + 1 / strain)
        score = UE_WORTH * count - risk - harm - price_per_w * spent_w
        sets[subset, VALUE] = sets[subset, SCORE] = score
        sets[subset, SIZE], sets[subset, CHANCE] = count, 1 / odds
        sets[subset, RISK], sets[subset, HARM] = risk, harm


@inner
def _look_ahead(sets: Array, candidates: int) -> None:
    """Backward induction: a later UE k is tried if it would help, and a refusal costs nothing.

    value(S) += BEST_CHANCE · min(chance(S + k) / chance(S), 1) · max(value(S + k) − value(S), 0)
    """
    for bit in range(candidates, 0, -1):
        for subset in range(1 << bit):
            larger = subset + (1 << bit)
            if sets[larger, CHANCE] > 0 and sets[subset, CHANCE] > 0:
                chance = BEST_CHANCE * min(sets[larger, CHANCE] / sets[subset, CHANCE], 1.0)
                if sets[larger, VALUE] > sets[subset, VALUE]:
                    sets[subset, VALUE] += chance * (sets[larger, VALUE] - sets[subset, VALUE])
                    sets[subset, SIZE] += chance * (sets[larger, SIZE] - sets[subset, SIZE])
