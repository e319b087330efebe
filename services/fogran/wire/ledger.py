"""The count of all traffic. Nodes make one booking for each thing that happens to a message."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from fogran.arrays import Array, State
from fogran.wire.generated.wire_pb2 import Booking

# The testbed's own topics. Any other is an agent's, and counts as learning traffic.
PEER_CONTENT, CLOUD_CONTENT, PLACEMENT = "peer_content", "cloud_content", "placement"
CONTROL = "control"
MANAGEMENT = "management"  # joining, checkpoints, probes and repeats: not the network's
TESTBED_TOPICS = (PEER_CONTENT, CLOUD_CONTENT, PLACEMENT, CONTROL, MANAGEMENT)
TOPIC = re.compile(r"[A-Za-z][\w.-]{0,63}", re.ASCII)
UNNAMED = "unnamed"  # where a receiver books a parcel whose topic cannot be one
_MOST_NS = 2**62  # a total stops here, so that no peer's stamps can overflow it


def is_agents_topic(topic: str) -> bool:
    return topic not in TESTBED_TOPICS and bool(TOPIC.fullmatch(topic))


def nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9) if 0 <= seconds < 1e9 else 0  # a peer may stamp anything


class Fate(IntEnum):
    """`Booking.Fate`, which proto/wire.proto explains."""

    SENT = Booking.SENT
    CARRIED = Booking.CARRIED
    DELIVERED = Booking.DELIVERED
    IN_FLIGHT = Booking.IN_FLIGHT
    LOSS = Booking.LOSS
    QUEUE_FULL = Booking.QUEUE_FULL
    LINK_DOWN = Booking.LINK_DOWN
    NODE_LOST = Booking.NODE_LOST
    MALFORMED = Booking.MALFORMED
    STALE = Booking.STALE
    CLOUD_DOWN = Booking.CLOUD_DOWN


DROPS = tuple(fate for fate in Fate if fate >= Fate.LOSS)
COUNTS = ("messages", "tuples", "payload_bytes", "wire_bytes", "cpu_ns", "delay_ns", "span_ns")
MESSAGES, TUPLES, PAYLOAD, WIRE, CPU, DELAY, SPAN = range(len(COUNTS))

Account = tuple[str, str, str]  # (source, target, topic)
Accounts = dict[Account, Array]  # int64 [Fate, COUNTS]


def _empty_table() -> list[list[int]]:
    return [[0] * len(COUNTS) for _ in Fate]


class Ledger:
    """Totals of the bookings. They are integers, which add up alike in any order."""

    def __init__(self) -> None:
        self._tables: dict[Account, list[list[int]]] = defaultdict(_empty_table)

    def add(self, bookings: Iterable[Booking]) -> None:
        for each in bookings:
            counts = self._tables[each.source, each.target, each.topic][each.fate]
            counts[MESSAGES] += 1
            counts[TUPLES] += each.tuples
            counts[PAYLOAD] += each.payload_bytes
            counts[WIRE] += each.wire_bytes
            counts[CPU] += each.cpu_ns
            counts[DELAY] = min(counts[DELAY] + each.delay_ns, _MOST_NS)
            counts[SPAN] = min(counts[SPAN] + each.span_ns, _MOST_NS)

    def add_acknowledged(self, account: Account, payload_bytes: int, wire_bytes: int) -> None:
        """Count a frame to or from the emulator, whose arrival the barrier itself proves."""
        table = self._tables[account]
        for counts in table[: Fate.DELIVERED + 1]:
            counts[MESSAGES] += 1
            counts[PAYLOAD] += payload_bytes
        table[Fate.CARRIED][WIRE] += wire_bytes

    def write_off(self, bookings: Iterable[Booking], fate: Fate = Fate.NODE_LOST) -> None:
        """Count messages that were in flight as dropped."""
        for each in bookings:
            counts = self._tables[each.source, each.target, each.topic][fate]
            counts[MESSAGES] += 1
            counts[TUPLES] += each.tuples
            counts[PAYLOAD] += each.payload_bytes

    def busy_ns(self) -> dict[tuple[str, str], int]:
        """For each directed link, the model time that agents' messages have taken on it."""
        busy: dict[tuple[str, str], int] = defaultdict(int)
        for (source, target, topic), table in self._tables.items():
            if topic not in TESTBED_TOPICS:
                busy[source, target] += table[Fate.CARRIED][SPAN] + table[Fate.LOSS][SPAN]
        return busy

    def accounts(self, in_flight: Iterable[Booking] = ()) -> Accounts:
        """The totals, with the messages that `in_flight` lists as now in a queue."""
        accounts = {key: np.array(self._tables[key], np.int64) for key in sorted(self._tables)}
        for each in in_flight:
            account = each.source, each.target, each.topic
            if account not in accounts:  # its sender booked it under another topic
                accounts[account] = np.array(_empty_table(), np.int64)
            counts = accounts[account][Fate.IN_FLIGHT]
            counts[: PAYLOAD + 1] += 1, each.tuples, each.payload_bytes
        return accounts

    def state(self) -> State:
        accounts = self.accounts()
        return {"accounts": list(accounts), "tables": np.array(list(accounts.values()), np.int64)}

    def restore(self, state: State) -> None:
        self._tables.clear()
        self._tables.update(
            zip(map(tuple, state["accounts"]), state["tables"].tolist(), strict=True)
        )
