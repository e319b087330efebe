"""The states of the beam search: what each gives the UEs, and how much it is worth keeping.

A FAP's UEs, in order of admission, are a *node* of a tree in which a child has one UE more. A
state is one node for each FAP. Many states share a node, so its beams are worked out once.
"""

from typing import NamedTuple

from fogran.arrays import Array
from fogran.model.radio.precoding import DEPENDENT, amplitude, energy, inner
from fogran.problems.association.game.physics import Constants, Streams, precode

PROSPECTS = 6  # later UEs that count towards a FAP's part of a state's worth

# The weights of `appraise`, fitted on other snapshots than those of any published figure. They
# decide only which states are kept, and never whether one is feasible.
INERTIA = 0.27
CROWDING, RISK_NOW, RISK_AHEAD, EVEN_STRAIN = 0.41, 0.29, 2.1, 1.4
EVEN_SLACK, SLACK_PER_ANTENNA, FIRST_WEIGHT, WEIGHT_DECAY = 0.47, 0.11, 0.76, 0.66
FETCH_PRICE, FETCH_SHARE = 1.6, 1.2
POWER_PRICE, TIGHT_PRICE, TIGHT_SHARE = 0.29, 1.4, 0.44


class Nodes(NamedTuple):
    """S nodes. The first J are the FAPs without UEs."""

    load: Array  # int [S]
    members: Array  # int [S, M]
    parent: Array  # int [S]
    child: Array  # int [S]: the latest child, or −1
    signal_w: Array  # [S, M]
    leakage_w: Array  # [S, K]
    spare_gain: Array  # [S, K]: the part of |h|² outside the members' span, if an antenna is free
    power_w: Array  # [S]: to transmit and to fetch


class Lane(NamedTuple):
    """What the search reads of one lane, and scratch."""

    number: int
    order: Array  # int [K]
    antennas: Array  # int [J]; 0 at a FAP that is down
    needed_sinr: Array  # [J, K]
    mean_w: Array  # [J, K]: P |h|² / M, the mean power of beams that are aimed elsewhere
    ranking: Array  # int [K, ≤3]: each UE's strongest FAPs by that power, the best first
    quality: Array  # [K]: the SINR at that FAP against the others' means, over the needed SINR
    prospects: Array  # int [J, PROSPECTS]: each FAP's best later UEs
    prospect_count: Array  # int [J]
    unsettled: Array  # [J]: from 0 to 1, how much each FAP's beams are still to change
    chance: Array  # [PROSPECTS]
    summed_w: Array  # [K]: signals, zero between calls
    most_needed: Array  # [K]: SINRs, zero between calls


@inner
def child_of(
    world: Constants,
    streams: Streams,
    nodes: Nodes,
    lane: int,
    fap: int,
    node: int,
    ue: int,
    count: int,
) -> tuple[int, int]:
    """The node after a yes for `ue`, and the new count of nodes. A full FAP drops its latest."""
    if nodes.load[node] == world.antennas[fap]:
        node = nodes.parent[node]
    load, known = nodes.load[node], nodes.child[node]
    if known >= 0 and nodes.members[known, load] == ue:
        return known, count
    new = nodes.child[node] = count
    nodes.parent[new], nodes.child[new] = node, -1
    nodes.load[new] = streams.load[lane, fap] = load + 1
    for slot in range(load + 1):
        member = nodes.members[node, slot] if slot < load else ue
        nodes.members[new, slot] = streams.members[lane, fap, slot] = member
    precode(world, streams, lane, fap)
    for slot in range(load + 1):
        nodes.signal_w[new, slot] = streams.signal_w[lane, fap, slot]
    for other in range(nodes.leakage_w.shape[1]):
        nodes.leakage_w[new, other] = streams.leakage_w[lane, fap, other]
    before_w = nodes.power_w[node] if load else world.transmit_w[fap]
    nodes.power_w[new] = before_w + world.fetch_power_w[lane, fap, ue]
    if load + 1 < world.antennas[fap]:
        _project(world.channel[lane, fap], streams.beams[lane, fap], load, nodes, node, new)
    return new, count + 1


@inner
def _project(channel: Array, beams: Array, slot: int, nodes: Nodes, parent: int, node: int) -> None:
    """The newest UE's zero-forcing beam is the direction that its channel adds to the span.

    With another precoder, this is a rough measure of the same thing.
    """
    length = DEPENDENT
    for m in range(beams.shape[1]):
        length += energy(beams[slot, m])
    for ue in range(len(channel)):
        along = energy(amplitude(channel, ue, beams, slot)) / length
        nodes.spare_gain[node, ue] = max(nodes.spare_gain[parent, ue] - along, 0.0)


@inner
def list_prospects(inputs: Lane, t: int) -> None:
    """For each FAP, the best of the UEs after step t whose strongest FAP it is."""
    prospects, count = inputs.prospects, inputs.prospect_count
    for fap in range(len(count)):
        count[fap] = 0
    for step in range(t + 1, len(inputs.order)):
        ue = inputs.order[step]
        fap = inputs.ranking[ue, 0]
        place = count[fap]
        count[fap] = min(place + 1, PROSPECTS)
        while place and inputs.quality[prospects[fap, place - 1]] < inputs.quality[ue]:
            if place < PROSPECTS:
                prospects[fap, place] = prospects[fap, place - 1]
            place -= 1
        if place < PROSPECTS:
            prospects[fap, place] = ue


@inner
def appraise(
    world: Constants, nodes: Nodes, inputs: Lane, state: Array, left: float
) -> tuple[bool, int, float]:
    """Whether a state, int [J], is feasible; its served UEs; and its worth, in UEs.

    `left` is the share of the steps still to come. A FAP with n UEs that can add c prospects is
    unsettled by u = c / (c + INERTIA n). With s the share of the power limit that would be spent:

        strain = (1 + CROWDING u) · expected interference / (signal / needed SINR)
        risk   = (RISK_NOW + RISK_AHEAD left) · strain / (strain + EVEN_STRAIN)
        worth  = Σ (1 − risk) + prospects − POWER_PRICE s − TIGHT_PRICE max(s − TIGHT_SHARE, 0)²
    """
    power_w = 0.0
    for fap in range(len(state)):
        node = state[fap]
        power_w += nodes.power_w[node]
        coming = min(inputs.antennas[fap] - nodes.load[node], inputs.prospect_count[fap])
        inputs.unsettled[fap] = (
            coming / (coming + INERTIA * nodes.load[node]) if coming > 0 else 0.0
        )
        for slot in range(nodes.load[node]):
            ue = nodes.members[node, slot]
            inputs.summed_w[ue] += nodes.signal_w[node, slot]
            inputs.most_needed[ue] = max(inputs.most_needed[ue], inputs.needed_sinr[fap, ue])
    feasible, served, worth = power_w <= world.power_limit_w, 0, 0.0
    for fap in range(len(state)):
        for slot in range(nodes.load[state[fap]]):
            ue = nodes.members[state[fap], slot]
            if inputs.most_needed[ue]:  # not counted at an earlier FAP
                now_w, expected_w = _interference_w(world, nodes, inputs, state, fap, ue)
                tolerated_w = inputs.summed_w[ue] / inputs.most_needed[ue]
                feasible &= now_w <= tolerated_w
                strain = expected_w * (1 + CROWDING * inputs.unsettled[fap]) / tolerated_w
                worth += 1 - (RISK_NOW + RISK_AHEAD * left) * strain / (strain + EVEN_STRAIN)
                served += 1
            inputs.summed_w[ue] = inputs.most_needed[ue] = 0.0
    if not feasible:
        return False, served, 0.0
    for fap in range(len(state)):
        ues, fetch_w = _prospects_worth(world, nodes, inputs, state, fap)
        worth, power_w = worth + ues, power_w + FETCH_SHARE * fetch_w
    spent = power_w / world.power_limit_w
    cost = POWER_PRICE * spent + TIGHT_PRICE * max(spent - TIGHT_SHARE, 0.0) ** 2
    return True, served, worth - cost


@inner
def _prospects_worth(
    world: Constants, nodes: Nodes, inputs: Lane, state: Array, fap: int
) -> tuple[float, float]:
    """The UEs and the fetch power, in W, that a FAP's f free antennas are expected to add.

        slack  = P / M · spare gain / (needed SINR · expected interference)
        chance = slack / (slack + EVEN_SLACK (1 + SLACK_PER_ANTENNA (f − 1)))

    The f best chances, net of their fetch power, count with falling weights.
    """
    node, chance, fetch_w = state[fap], inputs.chance, world.fetch_power_w
    free = inputs.antennas[fap] - nodes.load[node]
    count = inputs.prospect_count[fap] if free > 0 else 0
    for place in range(count):
        ue = inputs.prospects[fap, place]
        needed_w = (
            inputs.needed_sinr[fap, ue] * _interference_w(world, nodes, inputs, state, fap, ue)[1]
        )
        signal_w = world.transmit_w[fap] / inputs.antennas[fap] * nodes.spare_gain[node, ue]
        even = EVEN_SLACK * (1 + SLACK_PER_ANTENNA * (free - 1))
        chance[place] = signal_w / (signal_w + even * needed_w)
    ues, spent_w, weight = 0.0, 0.0, FIRST_WEIGHT
    for _ in range(min(free, count)):
        best, most = 0, 0.0
        for place in range(count):
            share = fetch_w[inputs.number, fap, inputs.prospects[fap, place]] / world.power_limit_w
            net = chance[place] * (1 - FETCH_PRICE * share)
            if net > most:
                best, most = place, net
        if most == 0:
            break
        ues += weight * chance[best]
        spent_w += weight * chance[best] * fetch_w[inputs.number, fap, inputs.prospects[fap, best]]
        chance[best], weight = 0.0, weight * WEIGHT_DECAY
    return ues, spent_w


@inner
def _interference_w(
    world: Constants, nodes: Nodes, inputs: Lane, state: Array, server: int, ue: int
) -> tuple[float, float]:
    """With noise: as it is, and as expected once unsettled FAPs have moved towards their mean."""
    now_w, change_w = world.noise_w, 0.0
    for fap in range(len(state)):
        leakage_w = nodes.leakage_w[state[fap], ue]
        now_w += leakage_w
        if fap != server:
            change_w += inputs.unsettled[fap] * (inputs.mean_w[fap, ue] - leakage_w)
    return now_w, now_w + change_w
