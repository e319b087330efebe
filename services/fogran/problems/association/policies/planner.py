"""Each FAP's own plan: how many UEs it expects to end with, if it takes this one and if not.

A FAP knows its own channels to all K UEs, so it can work out what its beams would give any set of
them, and what they would leak. Of other FAPs' beams it knows only the mean, from reported
strengths, and what the trial shows. docs/learning.md gives the method.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fogran.arrays import Array
from fogran.model.radio.precoding import add_direction, inner, kernel, leakage, load_beams, radiate
from fogran.problems.association.policies.outlook import Outlook, Reports, take_best

if TYPE_CHECKING:
    from fogran.problems.association.game.episode import Episode, Trial

CANDIDATES = 6  # later UEs in a plan, so a plan scores at most 2^7 sets at any J, K and M
RIVALS = 6  # other FAPs' UEs on which leakage is counted
WEAKEST = 0.7  # a UE that hears a FAP at under this share of its best one is no candidate

# These weights were fitted on training snapshots of the reference network.
ADMITTED_SLACK = 0.92  # admission is an even chance at this share of the SINR that a UE needs
BLOCKING_SLACK = 0.84  # and so, at this share, is blocking other FAPs' later admissions
SHARPNESS, SURE_SHARPNESS = 4.3, 3.6  # of the first chance; the second adds what the trial saw
FORGETTING = 1.6  # how fast peers' admissions outdate the interference seen in the trial
BLOCK_BASE, BLOCK_EACH, BLOCK_SATURATION = 0.22, 0.72, 0.31  # UEs lost to a UE that blocks
SERVED_SHARE, CROWDING = 1.7, 0.88  # a rival's signal over its estimate, and per UE still to come
SERVED_HARM, SERVED_VETO = 0.18, 0.24
LIKELY_SHARE, LIKELY_HARM = 0.17, 0.39  # the first of P |h|², as the signal of a rival's later UE
PRICE_SHARE, BASE_PRICE = 0.61, 0.75  # the second in UEs for the whole power limit
UE_WORTH, BEST_CHANCE = 0.96, 0.87

# What a plan holds for each set. VALUE and SIZE include the later UEs that would be added to it.
VALUE, SIZE, SCORE, RISK, HARM, CHANCE = range(6)


class Situation(NamedTuple):
    channel: Array  # [N, J, K, M]; a plan reads its own FAP's alone
    antennas: Array  # [J]
    transmit_w: Array  # [J]
    noise_w: float
    zero_forcing: bool
    t: int
    ue: Array  # [N]
    served: Array  # [N, K]
    load: Array  # [N, J]
    members: Array  # [N, J, M]
    trial_sinr: Array  # [N, J, K]


class Desk(NamedTuple):
    """Scratch for one plan. Rows are UEs: kept, presented, candidates, and then rivals'."""

    ue: Array
    channel: Array
    level: Array  # own: the SINR that it needs. A rival's: the interference in W that it bears
    floor_w: Array  # noise, and what it is expected to get of other FAPs' beams
    sharpness: Array  # own: of its chance of admission. A rival's: the weight of its veto
    stake: Array  # UEs lost if it falls short
    cost_w: Array
    leakage_w: Array
    chosen: Array  # [M] rows
    beams: Array
    directions: Array  # [subset, M, M]: each set's start from those of the set without its last UE
    work: Array
    signal_w: Array  # [M]
    worth: Array  # [K]
    sets: Array  # [subset, VALUE ... CHANCE]; bit 0 of a subset is the presented UE


def audible(episode: "Episode", known: Reports) -> Array:
    """bool [N, J]: the presented UE hears the FAP nearly as well as its best one, or best."""
    heard_w = episode.presented(known.heard_w)
    return heard_w > WEAKEST * heard_w.max(axis=1, keepdims=True)


def plan(episode: "Episode", trial: "Trial", known: Reports, view: Outlook, plans: Array) -> Array:
    """[N, J, no or yes, column] for the FAPs in `plans` [N, J], whose trials must be feasible."""
    scenario, channel = episode.scenario, episode.snapshots.channel
    now = Situation(
        np.require(channel, np.complex128, ["C", "W"]),
        episode.antennas,
        episode.transmit_w,
        float(scenario.radio.noise_w),
        scenario.radio.precoder == "zf",
        episode.t,
        episode.ue,
        episode.served,
        episode.load,
        episode.members,
        trial.sinr,
    )
    slots, antennas = episode.members.shape[2], channel.shape[3]
    rows = slots + 1 + CANDIDATES + RIVALS
    desk = Desk._make(
        (
            np.zeros(rows, np.int64),
            np.zeros((rows, antennas), np.complex128),
            *np.zeros((6, rows)),
            np.zeros(slots, np.int64),
            np.zeros((slots, antennas), np.complex128),
            np.empty((2 << CANDIDATES, slots, antennas), np.complex128),
            np.zeros(slots, np.complex128),
            np.zeros(slots),
            np.zeros(episode.ues),
            np.zeros((2 << CANDIDATES, CHANCE + 1)),
        )
    )
    report = np.zeros((episode.lanes, episode.faps, 2, CHANCE + 1))
    base_price = BASE_PRICE / scenario.network.power_limit_w
    _plan_all(now, known, view, desk, np.ascontiguousarray(plans), base_price, report)
    return report


@kernel
def _plan_all(
    now: Situation,
    known: Reports,
    view: Outlook,
    desk: Desk,
    plans: Array,
    base_price: float,
    report: Array,
) -> None:
    for lane in range(plans.shape[0]):
        for fap in range(plans.shape[1]):
            if plans[lane, fap]:
                full = now.load[lane, fap] == now.antennas[fap]
                kept, price = now.load[lane, fap] - full, PRICE_SHARE * view.price[lane]
                own, rows = _list_ues(now, known, view, desk, lane, fap, kept, price)
                _expect(now, known, view, desk, lane, fap, kept, own, rows)
                budget_w = np.inf if full else view.budget_w[lane]
                _score_sets(now, desk, fap, kept, own, rows, price + base_price, budget_w)
                _look_ahead(desk.sets, 0 if full else own - kept - 1)
                for column in range(CHANCE + 1):
                    report[lane, fap, 0, column] = desk.sets[2 * full, column]
                    report[lane, fap, 1, column] = desk.sets[1, column]


@inner
def _list_ues(
    now: Situation,
    known: Reports,
    view: Outlook,
    desk: Desk,
    lane: int,
    fap: int,
    kept: int,
    price: float,
) -> tuple[int, int]:
    """Fill `desk.ue`, with the candidates in the order of their coming. Counts own and all rows.

    A full FAP's one candidate is the UE that it would drop.
    """
    heard_w, step, owner, worth = (
        known.heard_w[lane],
        known.step[lane],
        known.owner[lane],
        desk.worth,
    )
    rows = now.load[lane, fap] + 1
    for slot in range(rows - 1):
        desk.ue[slot + (slot == kept)] = now.members[lane, fap, slot]
    desk.ue[kept] = now.ue[lane]
    for ue in range(len(worth)):
        heard = heard_w[fap, ue] > WEAKEST * heard_w[owner[ue], ue]
        net = known.promise[lane, fap, ue] - price * known.fetch_w[lane, fap, ue]
        worth[ue] = net if heard and step[ue] > now.t else 0.0
    for _ in range(CANDIDATES if rows == kept + 1 else 0):
        ue, row = take_best(worth), rows
        if ue >= 0:
            while step[desk.ue[row - 1]] > step[ue]:
                desk.ue[row] = desk.ue[row - 1]
                row -= 1
            desk.ue[row] = ue
            rows += 1
    own = rows
    for ue in range(len(worth)):
        rival = owner[ue] != fap and (now.served[lane, ue] or view.likely[lane, ue])
        worth[ue] = heard_w[fap, ue] / heard_w[owner[ue], ue] if rival else 0.0
    for row in range(own):
        worth[desk.ue[row]] = 0.0
    for _ in range(RIVALS):
        desk.ue[rows] = take_best(worth)
        rows += desk.ue[rows] >= 0
    return own, rows


@inner
def _expect(
    now: Situation,
    known: Reports,
    view: Outlook,
    desk: Desk,
    lane: int,
    fap: int,
    kept: int,
    own: int,
    rows: int,
) -> None:
    """Estimate what each row's UE gets from other FAPs, and what is at stake with it."""
    heard_w, step, owner = known.heard_w[lane], known.step[lane], known.owner[lane]
    for row in range(rows):
        for m in range(desk.channel.shape[1]):
            desk.channel[row, m] = now.channel[lane, fap, desk.ue[row], m]
    for row in range(kept + 1):
        desk.chosen[row] = row
    settings = now.transmit_w[fap], now.noise_w, now.zero_forcing
    results = desk.beams, desk.work, desk.signal_w, desk.leakage_w[:rows]
    radiate(desk.channel, desk.chosen, kept + 1, *(settings + results))  # its part in the trial
    for row in range(rows):
        ue = desk.ue[row]
        server = fap if row < own else owner[ue]
        active_w, idle_w = now.noise_w, 0.0
        for peer in range(len(heard_w)):
            if peer != fap and peer != server:
                if view.free[lane, peer] < now.antennas[peer]:
                    active_w += heard_w[peer, ue]
                else:
                    idle_w += heard_w[peer, ue]
        floor_w, sinr = active_w + idle_w, now.trial_sinr[lane, fap, ue]
        needed, more = known.needed_sinr[lane, server, ue], view.more[lane, server]
        if row < own:
            changes = 0.0  # peers' likely later admissions, by their share of the interference
            for other in range(len(step)):
                peer = owner[other]
                if view.likely[lane, other] and peer != fap and step[other] > max(now.t, step[ue]):
                    changes += heard_w[peer, ue] / floor_w * known.promise[lane, peer, other]
            level, sharpness = needed, SHARPNESS
            stake = BLOCK_BASE + BLOCK_EACH * changes / (1 + BLOCK_SATURATION * changes)
            if row <= kept:
                trust = 1 / (1 + FORGETTING * changes)
                met_w = max(desk.signal_w[row] / sinr + idle_w, now.noise_w)
                floor_w *= (met_w / floor_w) ** trust
                sharpness += SURE_SHARPNESS * trust
        elif now.served[lane, ue]:
            signal_w = SERVED_SHARE * sinr * (desk.leakage_w[row] + active_w)
            level = signal_w * CROWDING ** float(more) / needed
            sharpness, stake = SERVED_VETO, SERVED_HARM * more
        else:
            level = LIKELY_SHARE * now.antennas[server] * heard_w[server, ue] / needed
            sharpness, stake = 0.0, LIKELY_HARM
        desk.level[row], desk.sharpness[row], desk.stake[row] = level, sharpness, stake
        desk.floor_w[row], desk.cost_w[row] = floor_w, known.fetch_w[lane, fap, ue]


@inner
def _score_sets(
    now: Situation,
    desk: Desk,
    fap: int,
    kept: int,
    own: int,
    rows: int,
    price: float,
    budget_w: float,
) -> None:
    """Score the kept UEs with each subset of the other own rows, as if the episode ended there."""
    sets, channel, chosen, beams = desk.sets, desk.channel, desk.chosen, desk.beams
    power_w, signal_w = now.transmit_w[fap], desk.signal_w
    for subset in range(1 << (own - kept)):
        count, spent_w, last_bit = kept, 0.0, 0
        for row in range(kept, own):
            if subset >> (row - kept) & 1:
                if count < now.antennas[fap]:
                    desk.chosen[count] = row
                count, last_bit = count + 1, 1 << (row - kept)
                spent_w += desk.cost_w[row]
        sets[subset, CHANCE] = 0.0
        if count > now.antennas[fap] or (subset > 1 and spent_w > budget_w):
            continue
        # No cost is negative, so the set without its last UE has been scored.
        known = count - 1 if subset else 0
        for slot in range(known):
            for m in range(beams.shape[1]):
                beams[slot, m] = desk.directions[subset - last_bit, slot, m]
        for slot in range(known, count):
            add_direction(channel, chosen, slot, now.zero_forcing, beams, desk.work)
        for slot in range(count):
            for m in range(beams.shape[1]):
                desk.directions[subset, slot, m] = beams[slot, m]
        load_beams(channel, chosen, count, power_w, now.noise_w, beams, signal_w)
        odds, risk, harm = 1.0, 0.0, 0.0
        for slot in range(count):
            row = desk.chosen[slot]
            leaked_w = 0.0 if now.zero_forcing else leakage(channel, chosen, count, beams, row)
            slack = signal_w[slot] / (desk.floor_w[row] + leaked_w) / desk.level[row]
            odds *= 1 + (ADMITTED_SLACK / slack) ** desk.sharpness[row]
            slack /= BLOCKING_SLACK
            risk += desk.stake[row] / (1 + slack * slack * slack)
        for row in range(own, rows):
            leaked_w = leakage(channel, chosen, count, beams, row)
            strain = (desk.floor_w[row] + leaked_w) / desk.level[row]
            odds *= 1 + desk.sharpness[row] * strain * strain
            harm += desk.stake[row] / (1 + 1 / strain)
        sets[subset, VALUE] = sets[subset, SCORE] = UE_WORTH * count - risk - harm - price * spent_w
        sets[subset, SIZE], sets[subset, CHANCE] = count, 1 / odds
        sets[subset, RISK], sets[subset, HARM] = risk, harm


@inner
def _look_ahead(sets: Array, candidates: int) -> None:
    """Backward induction: a later UE is tried if it would help, and a refusal costs nothing."""
    for bit in range(candidates, 0, -1):
        for subset in range(1 << bit):
            larger = subset + (1 << bit)
            if sets[larger, CHANCE] > 0 and sets[subset, CHANCE] > 0:
                chance = BEST_CHANCE * min(sets[larger, CHANCE] / sets[subset, CHANCE], 1.0)
                if sets[larger, VALUE] > sets[subset, VALUE]:
                    sets[subset, VALUE] += chance * (sets[larger, VALUE] - sets[subset, VALUE])
                    sets[subset, SIZE] += chance * (sets[larger, SIZE] - sets[subset, SIZE])
