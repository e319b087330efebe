"""SINR, rate, delay, power and feasibility of an association (docs/model.md, "Physics")."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.model.backhaul import Backhaul
from fogran.model.radio.precoding import amplitude, inner, kernel, radiate
from fogran.problems.association.game.fetches import Fetches, fetches
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots

REFUSALS = ("none", "no vote", "rate", "delay", "power", "evicted", "released")
NONE, NO_VOTE, RATE, DELAY, POWER, EVICTED, RELEASED = range(len(REFUSALS))


@dataclass(frozen=True)
class Outcome:
    """What an association gives. A UE with no FAP has SINR, rate and delay 0."""

    association: Array  # bool [N, J, K]
    sinr: Array  # [N, K]
    rate_bps: Array  # [N, K]
    delay_s: Array  # [N, K]
    power_w: Array  # [N]
    feasible: Array  # bool [N]
    source: Array  # int [N, J, K]: the FAP that each file comes from, or −1 for the cloud
    strongest: Array  # int [N, K]: each UE's strongest FAP, of those that are up


class Constants(NamedTuple):
    """What the kernels read and never change."""

    channel: Array  # complex [N, J, K, M]
    fetch_delay_s: Array  # [N, J, K]
    fetch_power_w: Array  # [N, J, K]
    size_bits: Array  # [N, K]
    delay_limit_s: Array  # [N, K]
    antennas: Array  # [J]
    transmit_w: Array  # [J]
    noise_w: float
    bandwidth_hz: float
    min_rate_bps: float
    power_limit_w: float
    zero_forcing: bool
    coherent: bool


class Streams(NamedTuple):
    """Each FAP's UEs in the order of their admission, with the beams that serve them."""

    load: Array  # [N, J]
    members: Array  # [N, J, slots]
    beams: Array  # complex [N, J, slots, M]
    signal_w: Array  # [N, J, slots]
    leakage_w: Array  # [N, J, K]
    work: Array  # complex [slots], scratch


class Service(NamedTuple):
    """What the UEs get from the streams. Each row is one association."""

    servers: Array  # [rows, K]: how many FAPs serve the UE
    sinr: Array  # [rows, K]
    rate_bps: Array  # [rows, K]
    delay_s: Array  # [rows, K]
    power_w: Array  # [rows]
    broken: Array  # [rows]: the first of RATE, DELAY and POWER whose limit is broken, or NONE


def constants(scenario: AssociationScenario, snapshots: Snapshots, fetch: Fetches) -> Constants:
    network, radio, faps = scenario.network, scenario.radio, snapshots.channel.shape[1]
    floats = fetch.delay_s, fetch.power_w, snapshots.size_bits, snapshots.delay_limit_s
    # One memory layout and one type for each field, so that each kernel is compiled once.
    return Constants._make(
        (
            np.require(snapshots.channel, np.complex128, ["C", "W"]),
            *(np.require(values, np.float64, ["C", "W"]) for values in floats),
            np.full(faps, network.antennas, np.int64),
            np.full(faps, radio.power_w, np.float64),
            float(radio.noise_w),
            float(radio.bandwidth_hz),
            float(network.min_rate_bps),
            float(network.power_limit_w),
            radio.precoder == "zf",
            radio.coherent,
        )
    )


def sinr_needed(world: Constants) -> Array:
    """[N, J, K]: the least SINR that meets a UE's rate and delay limits at a FAP; inf if none."""
    left_s = np.maximum(world.delay_limit_s[:, None] - world.fetch_delay_s, 0)
    with np.errstate(divide="ignore", over="ignore"):
        needed_bps = np.maximum(world.size_bits[:, None] / left_s, world.min_rate_bps)
        return np.expm1(needed_bps / world.bandwidth_hz * np.log(2))


def no_streams(lanes: int, faps: int, ues: int, antennas: int, slots: int) -> Streams:
    return Streams(
        np.zeros((lanes, faps), np.int64),
        np.zeros((lanes, faps, slots), np.int64),
        np.zeros((lanes, faps, slots, antennas), np.complex128),
        np.zeros((lanes, faps, slots)),
        np.zeros((lanes, faps, ues)),
        np.zeros(slots, np.complex128),
    )


def no_service(rows: int, ues: int) -> Service:
    shape = rows, ues
    per_ue = np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape), np.zeros(shape)
    return Service(*per_ue, np.zeros(rows), np.zeros(rows, np.int8))


@inner
def precode(world: Constants, streams: Streams, lane: int, fap: int) -> None:
    """Bring one FAP's beams, signals and leakage up to date with its members."""
    radiate(
        world.channel[lane, fap],
        streams.members[lane, fap],
        streams.load[lane, fap],
        world.transmit_w[fap],
        world.noise_w,
        world.zero_forcing,
        streams.beams[lane, fap],
        streams.work,
        streams.signal_w[lane, fap],
        streams.leakage_w[lane, fap],
    )


@inner
def add_leakage(leakage_w: Array, lane: int, interference_w: Array) -> None:
    for ue in range(len(interference_w)):
        interference_w[ue] = 0.0
    for fap in range(leakage_w.shape[1]):
        for ue in range(len(interference_w)):
            interference_w[ue] += leakage_w[lane, fap, ue]


@inner
def _add_cross_terms(
    channel: Array,
    load: Array,
    members: Array,
    beams: Array,
    servers: Array,
    signal_w: Array,
    interference_w: Array,
) -> None:
    """Coherent transmission: two beams that carry one UE's data add 2 Re(a b*) at every UE."""
    for fap in range(len(load)):
        for slot in range(load[fap]):
            shared = members[fap, slot]
            for peer in range(fap if servers[shared] > 1 else 0):
                for peer_slot in range(load[peer]):
                    for ue in range(len(servers) if members[peer, peer_slot] == shared else 0):
                        if servers[ue]:
                            ours = amplitude(channel[fap], ue, beams[fap], slot)
                            theirs = amplitude(channel[peer], ue, beams[peer], peer_slot)
                            total = signal_w if ue == shared else interference_w
                            total[ue] += 2 * (ours * theirs.conjugate()).real


@inner
def judge(
    world: Constants, streams: Streams, lane: int, interference_w: Array, service: Service, row: int
) -> None:
    """Fill a row of `service` from a lane's streams and their summed leakage (then scratch)."""
    servers, sinr, rate_bps, delay_s, _, _ = service
    for ue in range(len(interference_w)):
        servers[row, ue] = 0
        sinr[row, ue] = rate_bps[row, ue] = delay_s[row, ue] = 0.0
    power_w = 0.0
    for fap in range(len(world.transmit_w)):
        if streams.load[lane, fap]:
            power_w += world.transmit_w[fap]
        for slot in range(streams.load[lane, fap]):
            ue = streams.members[lane, fap, slot]
            servers[row, ue] += 1
            sinr[row, ue] += streams.signal_w[lane, fap, slot]
            delay_s[row, ue] = max(delay_s[row, ue], world.fetch_delay_s[lane, fap, ue])
            power_w += world.fetch_power_w[lane, fap, ue]
    if world.coherent:
        _add_cross_terms(
            world.channel[lane],
            streams.load[lane],
            streams.members[lane],
            streams.beams[lane],
            servers[row],
            sinr[row],
            interference_w,
        )
    slow = late = False
    for ue in range(len(interference_w)):
        if servers[row, ue]:
            sinr[row, ue] /= max(interference_w[ue], 0.0) + world.noise_w
            rate_bps[row, ue] = world.bandwidth_hz * np.log1p(sinr[row, ue]) / np.log(2.0)
            delay_s[row, ue] += world.size_bits[lane, ue] / rate_bps[row, ue]
            slow |= rate_bps[row, ue] < world.min_rate_bps
            late |= delay_s[row, ue] > world.delay_limit_s[lane, ue]
    service.power_w[row] = power_w
    service.broken[row] = (
        RATE if slow else DELAY if late else POWER if power_w > world.power_limit_w else NONE
    )


@kernel
def refresh(world: Constants, streams: Streams, interference_w: Array, service: Service) -> None:
    """Work out every lane's service from its members alone."""
    for lane in range(len(world.channel)):
        for fap in range(len(world.transmit_w)):
            precode(world, streams, lane, fap)
        add_leakage(streams.leakage_w, lane, interference_w)
        judge(world, streams, lane, interference_w, service, lane)


def assess(
    scenario: AssociationScenario, snapshots: Snapshots, backhaul: Backhaul, association: Array
) -> Outcome:
    """The outcome of any association, bool [N, J, K], even one that overloads a FAP."""
    association = np.asarray(association, bool)
    fetch = fetches(scenario, snapshots, backhaul)
    world = constants(scenario, snapshots, fetch)
    lanes, faps, ues, antennas = world.channel.shape
    if association.shape != (lanes, faps, ues):
        raise InputError(f"the association has shape {association.shape}, not {lanes, faps, ues}")
    load = association.sum(axis=2)
    slots = int(load.max(initial=1))
    streams, service = no_streams(lanes, faps, ues, antennas, slots), no_service(lanes, ues)
    streams.load[:] = load
    streams.members[:] = np.argsort(~association, axis=2, kind="stable")[:, :, :slots]
    refresh(world, streams, np.zeros(ues), service)
    feasible = (service.broken == NONE) & (load <= world.antennas * backhaul.up).all(axis=1)
    return Outcome(
        association,
        service.sinr,
        service.rate_bps,
        service.delay_s,
        service.power_w,
        feasible,
        fetch.source,
        ((np.abs(snapshots.channel) ** 2).sum(axis=3) * backhaul.up[:, None]).argmax(axis=1),
    )
