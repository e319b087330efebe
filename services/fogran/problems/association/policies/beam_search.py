"""`beam-search`: a central policy that knows every channel, and votes.

It plays the votes through, keeping the most promising states after each step. What it serves can be
reached through the real admission, so it is a lower bound on the optimum of the game.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.model.radio.precoding import inner, kernel
from fogran.plugins import register
from fogran.problems.association.game.episode import Episode
from fogran.problems.association.game.physics import Constants, Streams, no_streams, sinr_needed
from fogran.problems.association.policies.beam_states import (
    PROSPECTS,
    Lane,
    Nodes,
    appraise,
    child_of,
    list_prospects,
)

# The votes that are tried. Bit i is a yes of the UE's i-th strongest FAP.
VOTES = np.array([0b000, 0b001, 0b010, 0b100, 0b011])
NEAREST = 3
MAX_BYTES = 2**30
MAX_WORK = 10**9  # width · K · J² · M: under a minute for each snapshot


class Beam(NamedTuple):
    """Row `state * len(VOTES) + vote` of the first two is a candidate for the next step."""

    candidates: Array  # int [width · votes, J]: nodes
    worth: Array  # [width · votes]; −inf for one that is infeasible or met before
    seen: Array  # int, a hash table of rows
    states: Array  # int [width, J]
    rows: Array  # int [K, width]: the candidate that each kept state was


@register("policy", "beam-search")
def beam_search(episode: Episode, rng: np.random.Generator) -> Array:
    """It searches once in an episode, and again if the backhaul changes."""
    if "beam_votes" not in episode.memo:
        scenario = episode.scenario
        episode.memo["beam_votes"] = search_votes(
            episode.constants,
            episode.order,
            episode.load,
            episode.members,
            episode.t,
            scenario.evaluation.beam_width,
            up=episode.backhaul.up,
            joint=scenario.network.admission == "joint",
        )
    return episode.memo["beam_votes"][:, episode.t]


def search_votes(
    world: Constants,
    order: Array,
    load: Array,
    members: Array,
    t: int,
    width: int,
    *,
    up: Array,
    joint: bool,
) -> Array:
    """bool [N, K, J]: the votes at each step, all no before step `t`.

    The search starts where FAP j serves `members[n, j, :load[n, j]]`: UEs of the steps before
    `t`, in order of admission. `order` is int [N, K], `up` is bool [J], and `joint` is false for
    admission FAP by FAP.
    """
    lanes, faps, ues, antennas = world.channel.shape
    nodes, beam = _buffers(world.antennas.tolist(), ues, width)
    streams = no_streams(lanes, faps, ues, antennas, nodes.members.shape[1])
    strength = (abs(world.channel) ** 2).sum(axis=3)
    load, members = np.array(load, np.int64, order="C"), np.array(members, np.int64, order="C")
    votes = np.zeros((lanes, ues, faps), bool)
    for lane, inputs in enumerate(_lanes(world, strength, order, up)):  # Ctrl-C is noticed here
        nodes.child[:faps], nodes.spare_gain[:faps] = -1, strength[lane]
        _search(
            world, streams, nodes, inputs, beam, load[lane], members[lane], t, joint, votes[lane]
        )
    return votes


def _lanes(world: Constants, strength: Array, order: Array, up: Array) -> Iterator[Lane]:
    lanes, faps, ues = strength.shape
    needed_sinr = sinr_needed(world)
    mean_w = strength * (up * world.transmit_w / world.antennas)[:, None]
    usable_w = np.where(np.isfinite(needed_sinr) & up[:, None], mean_w, -1)
    ranking = np.argsort(-usable_w, axis=1, kind="stable")[:, :NEAREST]
    others_w = mean_w.sum(axis=1, keepdims=True) - mean_w + world.noise_w
    quality = np.take_along_axis(mean_w / others_w / needed_sinr, ranking[:, :1], axis=1)[:, 0]
    scratch = (
        np.zeros((faps, PROSPECTS), np.int64),
        np.zeros(faps, np.int64),
        np.zeros(faps),
        np.zeros(PROSPECTS),
        *np.zeros((2, ues)),
    )
    for lane in range(lanes):
        tables = needed_sinr[lane], mean_w[lane], ranking[lane].T.copy(), quality[lane]
        yield Lane._make(
            (lane, np.array(order[lane], np.int64), world.antennas * up, *tables, *scratch)
        )


def _buffers(antennas: list[int], ues: int, width: int) -> tuple[Nodes, Beam]:
    """Refuses a search that would take too long or need too much memory."""
    faps, slots, rows = len(antennas), max(antennas), width * len(VOTES)
    sets = sum(math.comb(ues, load) for most in antennas for load in range(most + 1))
    size = min(sets, faps + sum(antennas) + NEAREST * ues * width)
    needed_bytes = size * (12 * (ues + slots) + 20) + rows * (10 * faps + ues + 24)
    if needed_bytes > MAX_BYTES or width * ues * faps**2 * slots > MAX_WORK:
        raise InputError(
            f"`beam-search` cannot search {faps} FAPs with {slots} antennas and {ues} UEs at a "
            f"width of {width}; lower evaluation.beam_width"
        )
    nodes = Nodes(
        np.zeros(size, np.int32),
        np.zeros((size, slots), np.int32),
        np.zeros(size, np.int32),
        np.zeros(size, np.int32),
        np.zeros((size, slots)),
        np.zeros((size, ues)),
        np.zeros((size, ues), np.float32),
        np.zeros(size),
    )
    beam = Beam(
        np.zeros((rows, faps), np.int64),
        np.zeros(rows),
        np.zeros(2 * rows + 1, np.int32),
        np.zeros((width, faps), np.int64),
        np.zeros((ues, width), np.int32),
    )
    return nodes, beam


@kernel
def _search(
    world: Constants,
    streams: Streams,
    nodes: Nodes,
    inputs: Lane,
    beam: Beam,
    load: Array,
    members: Array,
    first: int,
    joint: bool,
    votes: Array,
) -> None:
    ues, faps = votes.shape
    count, states = faps, 1
    for fap in range(faps):
        node = fap
        for slot in range(load[fap]):
            node, count = child_of(
                world, streams, nodes, inputs.number, fap, node, members[fap, slot], count
            )
        beam.states[0, fap] = node
    for t in range(first, ues):
        list_prospects(inputs, t)
        count = _expand(world, streams, nodes, inputs, beam, states, t, joint, count)
        states = _prune(beam, states * len(VOTES), 1 if t == ues - 1 else len(beam.states), t)
    state = 0
    for t in range(ues - 1, first - 1, -1):
        state, vote = divmod(beam.rows[t, state], len(VOTES))
        for rank in range(inputs.ranking.shape[1]):
            votes[t, inputs.ranking[inputs.order[t], rank]] = VOTES[vote] >> rank & 1


@inner
def _expand(
    world: Constants,
    streams: Streams,
    nodes: Nodes,
    inputs: Lane,
    beam: Beam,
    states: int,
    t: int,
    joint: bool,
    count: int,
) -> int:
    """Appraise every vote from every state. Returns the new count of nodes."""
    ue, faps = inputs.order[t], len(inputs.antennas)
    left = 1 - (t + 1) / len(inputs.order)
    for place in range(len(beam.seen)):
        beam.seen[place] = -1
    for state in range(states):
        for vote in range(len(VOTES)):
            row, yes = state * len(VOTES) + vote, VOTES[vote]
            candidate, beam.worth[row] = beam.candidates[row], -np.inf
            if not _can_cast(world, inputs, ue, yes):
                continue
            for fap in range(faps):
                candidate[fap] = beam.states[state, fap]
            admitted = True
            for fap in range(faps):
                for rank in range(inputs.ranking.shape[1]):
                    if yes >> rank & 1 and inputs.ranking[ue, rank] == fap:
                        candidate[fap], count = child_of(
                            world, streams, nodes, inputs.number, fap, candidate[fap], ue, count
                        )
                        if not joint and yes & (yes - 1):  # each of two yeses is judged
                            admitted &= appraise(world, nodes, inputs, candidate, left)[0]
            if admitted and (yes == 0 or _is_new(beam, row)):
                feasible, served, worth = appraise(world, nodes, inputs, candidate, left)
                if feasible or yes == 0:  # with inexact channels, the start may seem infeasible
                    # After the last step, the worth only breaks ties.
                    beam.worth[row] = worth if left else served + worth / (1 + abs(worth)) / 2
    return count


@inner
def _can_cast(world: Constants, inputs: Lane, ue: int, yes: int) -> bool:
    ranks = inputs.ranking.shape[1]
    for rank in range(ranks):
        if yes >> rank & 1 and inputs.antennas[inputs.ranking[ue, rank]] == 0:
            return False
    # `appraise` adds powers, which is wrong for a UE that two FAPs serve coherently.
    return yes >> ranks == 0 and not (world.coherent and yes & (yes - 1))


@inner
def _is_new(beam: Beam, row: int) -> bool:
    """A full FAP that swaps its latest UE reaches the same state as one that had waited."""
    candidates, place = beam.candidates, 0
    for fap in range(candidates.shape[1]):
        place = (place * 1_000_003 + candidates[row, fap] * 7919) % len(beam.seen)
    while beam.seen[place] >= 0:
        same = True
        for fap in range(candidates.shape[1]):
            same &= candidates[beam.seen[place], fap] == candidates[row, fap]
        if same:
            return False
        place = (place + 1) % len(beam.seen)
    beam.seen[place] = row
    return True


@kernel
def _prune(beam: Beam, rows: int, width: int, t: int) -> int:
    """Keep the `width` best candidates as the states. Returns how many there are."""
    worth = beam.worth[:rows]
    least = np.partition(worth, rows - width)[rows - width] if rows > width else -np.inf
    ties, kept = width - np.count_nonzero(worth > least), 0
    for row in range(rows):
        tied = worth[row] == least and least > -np.inf and ties > 0
        if worth[row] > least or tied:
            for fap in range(beam.states.shape[1]):
                beam.states[kept, fap] = beam.candidates[row, fap]
            beam.rows[t, kept] = row
            kept, ties = kept + 1, ties - tied
    return kept
