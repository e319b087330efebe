"""A central heuristic for networks of any size. What it serves is a lower bound on the optimum."""

import numpy as np

from fogran.arrays import Array
from fogran.model.backhaul import Backhaul
from fogran.model.radio.precoding import kernel
from fogran.problems.association.game.admission import copy_fap
from fogran.problems.association.game.fetches import fetches
from fogran.problems.association.game.physics import (
    NONE,
    Constants,
    Service,
    Streams,
    add_leakage,
    constants,
    judge,
    no_service,
    no_streams,
    precode,
)
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots

MOVES_PER_UE = 1000  # for each UE that the antennas could serve
MAX_MOVES = 200_000
CHUNK = 1000  # moves between returns to Python, where Ctrl-C is noticed
HOT, COLD = 0.25, 0.06  # temperatures, in UEs
WATTS_PER_UE = 100  # power past the limit that costs as much as one UE
CURRENT, SPARE = np.int64(0), np.int64(1)  # lanes; plain ints would compile a kernel for each


def local_search(
    scenario: AssociationScenario,
    snapshots: Snapshots,
    backhaul: Backhaul,
    rng: np.random.Generator,
) -> Array:
    """The largest feasible association [N, J, K] that simulated annealing meets."""
    association = np.zeros(snapshots.holds.shape, bool)
    for row in range(len(snapshots)):
        world = one_snapshot(scenario, snapshots, backhaul, row)
        association[row] = anneal(world, MOVES_PER_UE, rng)
    return association


def one_snapshot(
    scenario: AssociationScenario, snapshots: Snapshots, backhaul: Backhaul, row: int
) -> Constants:
    """The kernels' inputs, in which `antennas` is the most UEs that each FAP can take."""
    snapshot = snapshots[row : row + 1]
    world = constants(scenario, snapshot, fetches(scenario, snapshot, backhaul))
    return world._replace(
        antennas=np.minimum(world.antennas, snapshot.holds.shape[2]) * backhaul.up
    )


def anneal(world: Constants, moves_per_ue: int, rng: np.random.Generator) -> Array:
    """[J, K]."""
    _, faps, ues, antennas = world.channel.shape
    moves = min(moves_per_ue * min(ues, int(world.antennas.sum())), MAX_MOVES)
    streams, service = no_streams(2, faps, ues, antennas, antennas), no_service(1, ues)
    # Each FAP mostly tries the UEs for which it has the largest share of the received power.
    strength = (abs(world.channel[0]) ** 2).sum(axis=2) * (world.transmit_w * (world.antennas > 0))[
        :, None
    ]
    favourites = np.argsort(-strength / (strength.sum(axis=0) + 1e-300), axis=1, kind="stable")
    best, score = np.zeros((faps, ues), bool), 0.0
    temperatures = np.geomspace(HOT, COLD, moves)
    for first in range(0, moves, CHUNK):
        chunk = temperatures[first : first + CHUNK]
        uniform = rng.random((len(chunk), 5))
        score = _walk(world, streams, service, favourites, chunk, uniform, score, best)
    return best


@kernel
def _walk(
    world: Constants,
    streams: Streams,
    service: Service,
    favourites: Array,
    temperatures: Array,
    uniform: Array,
    score: float,
    best: Array,
) -> float:
    """Add, replace, drop or take over one UE at a time. The walk may cross infeasible ground."""
    faps, ues = favourites.shape
    load, members = streams.load[CURRENT], streams.members[CURRENT]
    interference_w = np.zeros(ues)
    most = int(np.count_nonzero(best.sum(axis=0)))
    for move in range(len(temperatures)):
        fap = int(uniform[move, 0] * faps)
        slot = min(int(uniform[move, 1] * world.antennas[fap]), load[fap])
        ue = favourites[fap, int(uniform[move, 2] ** 2 * ues)]
        if world.antennas[fap] == 0:
            continue
        own = _slot_of(streams, fap, ue)
        dropping = own >= 0 or (slot < load[fap] and uniform[move, 3] < 0.1)
        copy_fap(streams, fap, CURRENT, SPARE)
        loser = -1
        if dropping:
            _drop(world, streams, fap, own if own >= 0 else slot)
        else:
            if uniform[move, 3] < 0.8:
                loser = _take_away(world, streams, ue)
            members[fap, slot] = ue
            load[fap] = max(load[fap], slot + 1)
            precode(world, streams, CURRENT, fap)
        add_leakage(streams.leakage_w, CURRENT, interference_w)
        judge(world, streams, CURRENT, interference_w, service, 0)

        proposed = _score(world, service)
        if service.broken[0] == NONE and proposed > most:
            most = int(proposed)
            write_association(streams, best)
        if proposed >= score + temperatures[move] * np.log(uniform[move, 4]):
            score = proposed
        else:
            copy_fap(streams, fap, SPARE, CURRENT)
            if loser >= 0:
                copy_fap(streams, loser, SPARE, CURRENT)
    return score


@kernel
def _score(world: Constants, service: Service) -> float:
    """The UEs served, if feasible. The more a UE misses a limit by, the less it counts."""
    score = -max(service.power_w[0] - world.power_limit_w, 0.0) / WATTS_PER_UE
    if score < 0:
        score -= 0.5
    for ue in range(service.servers.shape[1]):
        if service.servers[0, ue]:
            met = world.delay_limit_s[0, ue] / service.delay_s[0, ue]
            if service.rate_bps[0, ue] < world.min_rate_bps:
                met = min(met, service.rate_bps[0, ue] / world.min_rate_bps)
            score += 1.0 if met >= 1 else 1.5 * met - 1.0
    return score


@kernel
def _slot_of(streams: Streams, fap: int, ue: int) -> int:
    for slot in range(streams.load[CURRENT, fap]):
        if streams.members[CURRENT, fap, slot] == ue:
            return slot
    return -1


@kernel
def _take_away(world: Constants, streams: Streams, ue: int) -> int:
    """Drop the UE from the first FAP that serves it, and return that FAP, or −1."""
    for fap in range(len(world.antennas)):
        slot = _slot_of(streams, fap, ue)
        if slot >= 0:
            copy_fap(streams, fap, CURRENT, SPARE)
            _drop(world, streams, fap, slot)
            return fap
    return -1


@kernel
def _drop(world: Constants, streams: Streams, fap: int, slot: int) -> None:
    streams.load[CURRENT, fap] -= 1
    streams.members[CURRENT, fap, slot] = streams.members[CURRENT, fap, streams.load[CURRENT, fap]]
    precode(world, streams, CURRENT, fap)


@kernel
def write_association(streams: Streams, association: Array) -> None:
    """The first lane's members as bool [J, K]."""
    for fap in range(association.shape[0]):
        for ue in range(association.shape[1]):
            association[fap, ue] = False
        for slot in range(streams.load[0, fap]):
            association[fap, streams.members[0, fap, slot]] = True
