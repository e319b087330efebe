"""Compiled admission: propose the presented UE, judge the proposal, then keep or undo it.

The streams have one more lane than the snapshots. It keeps what a proposal overwrote.
"""

from fogran.arrays import Array
from fogran.model.radio.precoding import inner, kernel
from fogran.problems.association.game.physics import (
    NO_VOTE,
    NONE,
    Constants,
    Service,
    Streams,
    add_leakage,
    judge,
    precode,
)


@inner
def copy_fap(streams: Streams, fap: int, source: int, target: int) -> None:
    """Copy one FAP's streams from lane `source` to lane `target`."""
    load, members, beams, signal_w, leakage_w, _ = streams
    load[target, fap] = load[source, fap]
    for slot in range(load[source, fap]):
        members[target, fap, slot] = members[source, fap, slot]
        signal_w[target, fap, slot] = signal_w[source, fap, slot]
        for m in range(beams.shape[3]):
            beams[target, fap, slot, m] = beams[source, fap, slot, m]
    for ue in range(leakage_w.shape[2]):
        leakage_w[target, fap, ue] = leakage_w[source, fap, ue]


@inner
def _propose(world: Constants, streams: Streams, lane: int, fap: int, ue: int) -> None:
    """Add the UE to a FAP. A full FAP first drops the UE that it admitted last."""
    copy_fap(streams, fap, lane, len(world.channel))
    slot = min(streams.load[lane, fap], world.antennas[fap] - 1)
    streams.members[lane, fap, slot] = ue
    streams.load[lane, fap] = slot + 1
    precode(world, streams, lane, fap)


@kernel
def admit(
    world: Constants,
    streams: Streams,
    ue: Array,
    votes: Array,
    group: int,
    interference_w: Array,
    service: Service,
    refusal: Array,
) -> None:
    """Judge the yes votes [N, J] for `ue` [N], `group` FAPs at a time: all J, or one by one.

    `refusal` [N] is NONE if any proposal was kept, or else why the first one failed.
    """
    spare, faps = votes.shape
    for lane in range(spare):
        refusal[lane] = NO_VOTE
        undone = False
        for first in range(0, faps, group):
            proposed = False
            for fap in range(first, first + group):
                if votes[lane, fap]:
                    _propose(world, streams, lane, fap, ue[lane])
                    proposed = True
            if not proposed:
                continue
            add_leakage(streams.leakage_w, lane, interference_w)
            judge(world, streams, lane, interference_w, service, lane)
            undone = service.broken[lane] != NONE
            if not undone or refusal[lane] == NO_VOTE:
                refusal[lane] = service.broken[lane]
            for fap in range(first, first + group):
                if undone and votes[lane, fap]:
                    copy_fap(streams, fap, spare, lane)
        if undone:
            add_leakage(streams.leakage_w, lane, interference_w)
            judge(world, streams, lane, interference_w, service, lane)


@kernel
def try_each(
    world: Constants,
    streams: Streams,
    ue: Array,
    total_w: Array,
    interference_w: Array,
    service: Service,
) -> None:
    """Row `lane * J + fap` of `service` becomes the outcome if that FAP alone voted yes."""
    spare, faps, leakage_w = len(ue), len(world.antennas), streams.leakage_w
    for lane in range(spare):
        add_leakage(leakage_w, lane, total_w)
        for fap in range(faps):
            _propose(world, streams, lane, fap, ue[lane])
            for other in range(len(total_w)):
                others_w = total_w[other] - leakage_w[spare, fap, other]
                interference_w[other] = others_w + leakage_w[lane, fap, other]
            judge(world, streams, lane, interference_w, service, lane * faps + fap)
            copy_fap(streams, fap, spare, lane)
