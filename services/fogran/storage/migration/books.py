"""The ledger and the bookings in flight of formats 1 and 2, which gave nodes and topics numbers."""

import struct
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fogran.arrays import State
from fogran.storage.migration.parcels import TOPICS
from fogran.wire.frames import CLOUD, EMULATOR
from fogran.wire.generated.wire_pb2 import Booking, Parcel, Reply
from fogran.wire.ledger import COUNTS, MESSAGES, PAYLOAD, WIRE, Accounts, Fate, Ledger

_ROW = struct.Struct("<HHBBIIIIqq")  # source, target, topic, fate, then COUNTS without the first
_FRAMING_BYTES = 75  # around a payload, for a link that carried no message to measure it by


def upgraded_stage(old: State, ports: dict[str, State]) -> State:
    """`old` is the schedule's state, and `ports` are the nodes' upgraded ones, in order."""
    parties = [*ports, EMULATOR, CLOUD]
    accounts = _accounts(old["ledger"], parties)
    rounds, posted, held = [], [], []
    for target, waiting in old["transit"]["unacknowledged"].items():
        arrived = {
            (sender, parcel.round, parcel.index): parcel
            for sender, parcel in _parcels(ports[target]["arrived"])
        }
        for sender, round_, rows in waiting:
            for index, booking in enumerate(_bookings(rows, parties)):
                if parcel := arrived.get((sender, round_, index)):  # a dead sender's may not be
                    _bill_again(accounts, booking, parcel)
                rounds.append(round_)
                posted.append(booking)
    for target, rows in old["transit"]["held"].items():
        parcels = _parcels(ports[target]["held"]) if rows else []
        for booking, (_, parcel) in zip(_bookings(rows, parties), parcels, strict=True):
            _bill_again(accounts, booking, parcel)
            held.append(booking)
    ledger = Ledger()
    ledger.restore({"accounts": list(accounts), "tables": np.array(list(accounts.values()))})
    return {
        "tick": old["tick"],
        "round": old["round"],
        "ledger": ledger.state(),
        "transit": {
            "rounds": rounds,
            "bookings": Reply(posted=posted, held=held).SerializeToString(),
        },
        # The traffic so far does not count as a load on the links from here on.
        "busy_tick": old["tick"],
        "drained_ns": [(*link, ns) for link, ns in ledger.busy_ns().items()],
    }


def _accounts(ledger: State, parties: list[str]) -> Accounts:
    accounts: Accounts = defaultdict(lambda: np.zeros((len(Fate), len(COUNTS)), np.int64))
    for key, counts in zip(ledger["keys"].tolist(), ledger["totals"], strict=True):
        account = parties[key >> 32], parties[key >> 16 & 0xFFFF], TOPICS[key >> 8 & 0xFF]
        accounts[account][key & 0xFF] = counts
    # A lost message was billed no wire bytes. Its frame was like those that its link carried.
    for table in accounts.values():
        carried, lost = table[Fate.CARRIED], table[Fate.LOSS]
        framing_bytes = _FRAMING_BYTES
        if carried[MESSAGES]:
            framing_bytes = (carried[WIRE] - carried[PAYLOAD]) / carried[MESSAGES]
        lost[WIRE] = lost[PAYLOAD] + round(lost[MESSAGES] * framing_bytes)
    return accounts


def _bookings(rows: bytes, parties: list[str]) -> Iterator[Booking]:
    for source, target, topic, fate, *counts in _ROW.iter_unpack(rows):
        yield Booking(
            source=parties[source],
            target=parties[target],
            topic=TOPICS[topic],
            fate=fate,
            **dict(zip(COUNTS[1:], counts, strict=True)),
        )


def _parcels(saved: list[tuple[str, bytes]]) -> list[tuple[str, Parcel]]:
    return [(sender, Parcel.FromString(data)) for sender, data in saved]


def _bill_again(accounts: Accounts, booking: Booking, parcel: Parcel) -> None:
    """At the size that it now has, which is the size that its receiver will book."""
    more_bytes = len(parcel.payload) - booking.payload_bytes
    table = accounts[booking.source, booking.target, booking.topic]
    table[[Fate.SENT, Fate.CARRIED], PAYLOAD] += more_bytes
    table[Fate.CARRIED, WIRE] += more_bytes
    booking.payload_bytes = len(parcel.payload)
