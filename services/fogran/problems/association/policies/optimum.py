"""The largest feasible association, exactly, by branch and bound over each FAP's set of UEs.

Every antenna serves a new UE or is *wasted*: it idles, or serves a UE that is served already. A UE
whose credits (see `subsets`) fall short needs a later FAP too, so it also wastes one. To beat the
best association so far, only so many antennas may be wasted, and bitsets find the sets that keep
to this, 64 at a time. The bounds only prune: the physics itself judges every association returned.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.model.backhaul import Backhaul
from fogran.model.radio.precoding import kernel
from fogran.problems.association.game.physics import (
    NONE,
    Constants,
    Service,
    Streams,
    add_leakage,
    judge,
    no_service,
    no_streams,
)
from fogran.problems.association.policies.local_search import (
    anneal,
    one_snapshot,
    write_association,
)
from fogran.problems.association.policies.subsets import (
    SLACK,
    Subsets,
    SubsetTables,
    all_subsets,
    inlined,
    level,
    tabulate,
    take,
)
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots
from fogran.streams import stream

MAX_TABLE_VALUES = 2 * 10**7  # FAPs × sets × UEs
MAX_BRANCHES = 2 * 10**9  # choices of a set at every FAP but the last
MAX_COHERENT_ASSOCIATIONS = 10**6  # the SINR bounds do not hold, so all may have to be judged
# Work is counted in operations on a word, so that a refusal does not depend on the machine.
WORK_PER_CALL = 2 * 10**8  # between returns to Python, where Ctrl-C is noticed
MAX_CALLS = 500
HEAD_START_MOVES = 500
INSTEAD = "`local-search` gives a lower bound instead"


class Path(NamedTuple):
    """The branch being searched. Row d is the state before FAP d chooses."""

    untried: Array  # bitsets [J, W]
    word: Array  # [J]: the first word of `untried` that may hold a bit
    chosen: Array  # [J]
    balance: Array  # [J + 1, K + 1]: credits less the noise, and last the power still to spend
    served: Array  # bool [J + 1, K]
    wasting: Array  # bitsets [antennas + 1, W], scratch: the sets that waste more than n


def can_solve(scenario: AssociationScenario) -> bool:
    network = scenario.network
    return _obstacle(scenario, network.faps, network.ues) is None


def optimal(scenario: AssociationScenario, snapshots: Snapshots, backhaul: Backhaul) -> Array:
    """For each snapshot, one of the feasible associations that serve the most UEs: [N, J, K]."""
    _, faps, ues = snapshots.holds.shape
    if obstacle := _obstacle(scenario, faps, ues):
        raise InputError(f"`optimal` cannot finish {obstacle}; {INSTEAD}")
    subsets = all_subsets(ues, min(scenario.network.most_antennas, ues))
    association = np.zeros(snapshots.holds.shape, bool)
    for row in range(len(snapshots)):
        world = one_snapshot(scenario, snapshots, backhaul, row)
        association[row] = anneal(world, HEAD_START_MOVES, stream(0, "optimum"))
        if not improve(world, subsets, association[row]):
            raise InputError(f"`optimal` reached its limit of work with these settings; {INSTEAD}")
    return association


def _obstacle(scenario: AssociationScenario, faps: int, ues: int) -> str | None:
    most = scenario.network.most_antennas
    antennas = np.broadcast_to(scenario.network.antennas, faps).tolist()
    size = f"{faps} FAPs with {most} antennas and {ues} UEs"
    sets = {m: sum(math.comb(ues, n) for n in range(m + 1)) for m in set(antennas)}
    choices = [sets[m] for m in antennas]
    if faps * sets[most] * ues > MAX_TABLE_VALUES or math.prod(choices[:-1]) > MAX_BRANCHES:
        return size
    if scenario.radio.coherent and math.prod(choices) > MAX_COHERENT_ASSOCIATIONS:
        return f"{size} under coherent transmission"
    return None


def improve(world: Constants, subsets: Subsets, best: Array) -> bool:
    """Turn a feasible association [J, K] into an optimal one, in place. False if work ran out."""
    _, faps, ues, antennas = world.channel.shape
    if best.any(axis=0).sum() == min(ues, world.antennas.sum()):
        return True
    streams, service = no_streams(1, faps, ues, antennas, antennas), no_service(1, ues)
    tables, words = tabulate(world, subsets, streams), subsets.up_to.shape[1]
    path = Path(
        np.zeros((faps, words), np.uint64),
        np.zeros(faps, np.int64),
        np.zeros(faps, np.int64),
        np.full((faps + 1, ues + 1), -world.noise_w),
        np.zeros((faps + 1, ues), bool),
        np.zeros((world.antennas.sum() + 1, words), np.uint64),
    )
    path.balance[0, ues] = world.power_limit_w * (1 + SLACK)
    path.untried[0] = subsets.up_to[world.antennas[0]]
    later = np.cumsum([0, *world.antennas[::-1]])[::-1].copy()  # antennas of FAPs j onwards
    depth = 0
    for _ in range(MAX_CALLS):
        depth = _search(world, subsets, tables, streams, service, path, later, depth, best)
        if depth < 0:
            return True
    return False


@kernel
def _search(
    world: Constants,
    subsets: Subsets,
    tables: SubsetTables,
    streams: Streams,
    service: Service,
    path: Path,
    later: Array,
    fap: int,
    best: Array,
) -> int:
    """Go on depth first for a while. Returns the depth reached, or −1 once all is searched."""
    faps, ues = best.shape
    untried, word, chosen, balance, served, _ = path
    credit, rescue, cheapest_w = tables.credit, tables.rescue, tables.cheapest_w
    words, interference_w = untried.shape[1], np.zeros(ues)
    target, work = np.count_nonzero(best.sum(axis=0)) + 1, 0
    while fap >= 0 and work < WORK_PER_CALL:
        while word[fap] < words and untried[fap, word[fap]] == 0:
            word[fap] += 1
        if word[fap] == words:
            fap -= 1
            continue
        bits = untried[fap, word[fap]]
        untried[fap, word[fap]] = bits & (bits - np.uint64(1))
        lowest = np.int64(trailing_zeros(bits))  # type: ignore[call-arg]
        subset = chosen[fap] = 64 * word[fap] + lowest

        after = fap + 1
        for ue in range(ues):
            served[after, ue] = served[fap, ue]
        for slot in range(subsets.size[subset]):
            served[after, subsets.members[subset, slot]] = True
        count = short = lost = hopeful = 0
        for ue in range(ues + 1):
            balance[after, ue] = balance[fap, ue] + credit[fap, subset, ue]
        for ue in range(ues):
            hope = balance[after, ue] + rescue[after, ue] >= 0
            count += served[after, ue]
            short += served[after, ue] & (balance[after, ue] < 0)
            lost += served[after, ue] & ~hope
            hopeful += hope
        work += 10 * ues
        if (
            lost
            or short > later[after]
            or min(hopeful, count + later[after] - short) < target
            or balance[after, ues] < cheapest_w[after, max(target - count, 0)]
        ):
            continue
        if after < faps:
            spare = count + later[after] - target
            work += _narrow(subsets, tables, path, later, after, target - count, spare)
            word[after], fap = 0, after
            continue
        for each in range(faps):
            take(world, subsets, streams, each, chosen[each])
        add_leakage(streams.leakage_w, 0, interference_w)
        judge(world, streams, 0, interference_w, service, 0)
        work += 200 * faps * ues
        if service.broken[0] == NONE:
            write_association(streams, best)
            target = count + 1
    return fap


@inlined
def _narrow(
    subsets: Subsets,
    tables: SubsetTables,
    path: Path,
    later: Array,
    fap: int,
    wanted: int,
    spare: int,
) -> int:
    """Leave in `untried[fap]` at least every set with which `wanted` more UEs may yet be served,
    when `spare` antennas may be wasted. Returns the work done."""
    untried, _, _, balance, served, wasting = path
    with_ue, up_to, steps, above = subsets.with_ue, subsets.up_to, tables.steps, tables.above
    ues, words = with_ue.shape
    antennas, everything = later[fap] - later[fap + 1], ~np.uint64(0)

    reserve_w = tables.cheapest_w[fap + 1, max(wanted - antennas, 0)]
    step = level(steps, fap, ues, reserve_w - balance[fap, ues])
    for word in range(words):
        untried[fap, word] = above[fap, ues, step, word] & up_to[antennas, word]
    for word in range(words if spare < antennas else 0):
        untried[fap, word] &= ~up_to[antennas - spare - 1, word]

    work = 0
    for need in (2, 1, 0):  # UEs that are short rule out the most sets, then the other served ones
        always = everything if need else np.uint64(0)
        for ue in range(ues):
            if served[fap, ue] * (1 + (balance[fap, ue] < 0)) != need:
                continue
            step = level(steps, fap, ue, -balance[fap, ue] - tables.rescue[fap + 1, ue])
            left = np.uint64(0)
            for word in range(words):
                untried[fap, word] &= above[fap, ue, step, word] | ~(always | with_ue[ue, word])
                left |= untried[fap, word]
            work += words + 50
            if left == 0:
                return work
    if later[fap + 1] == 0:
        return work

    for waste in range(spare + 1):
        for word in range(words):
            wasting[waste, word] = up_to[antennas - waste - 1, word] if waste < antennas else 0
    for ue in range(ues):
        always = everything if served[fap, ue] else np.uint64(0)
        step = level(steps, fap, ue, -balance[fap, ue])
        # A set wastes one antenna if the UE is then short, and one if it serves the UE again.
        for waste in range(spare, -1, -1):
            for word in range(words):
                short = ~above[fap, ue, step, word] & (always | with_ue[ue, word])
                again = always & with_ue[ue, word]
                one_less = wasting[waste - 1, word] if waste > 0 else everything
                two_less = wasting[waste - 2, word] if waste > 1 else everything * np.uint64(waste)
                wasting[waste, word] |= (one_less & (short | again)) | (two_less & short & again)
    for word in range(words):
        untried[fap, word] &= ~wasting[spare, word]
    return work + 2 * ues * words * (spare + 1)
