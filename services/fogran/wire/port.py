"""A node's end of the mesh: it shapes what leaves, holds arrivals until due, and books both."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from fogran.arrays import State
from fogran.scenario.backhaul import Link
from fogran.scenario.base import Scenario
from fogran.streams import stream
from fogran.wire.frames import CLOUD, encode_frame, stream_bytes
from fogran.wire.generated.wire_pb2 import Booking, Expected, Parcel, Reply
from fogran.wire.ledger import MANAGEMENT, PEER_CONTENT, UNNAMED, Fate, is_agents_topic, nanoseconds
from fogran.wire.shaping import Passage, Shaper

_UNSHAPED = Passage(Fate.CARRIED)
_KEPT_ROUNDS = 8  # every node gets a command in every tick, and no tick has this many phases
_MAX_CPU_NS = 2**32 - 1
_MOST_TRIES = 1000  # of one file on one link


class Arrival(NamedTuple):
    sender: str
    parcel: Parcel


class Outgoing(NamedTuple):
    target: str
    topic: str
    payload: bytes
    tuples: int = 0
    lanes: int = 1  # the copies of the network that share it
    cpu_ns: int = 0  # spent on encoding it
    age_s: float = 0.0


class Port:
    """Training and each evaluation have a port of their own, so that neither disturbs the other."""

    def __init__(
        self,
        scenario: Scenario,
        name: str,
        nodes: Sequence[str],
        session: int = 0,
        encrypted: bool = False,
        evaluation: int = 0,
    ) -> None:
        self.name, self.evaluation = name, evaluation
        self.tick = self.round = 0
        self.links: dict[str, Link] = {}  # those that leave this node; any other is unshaped
        self.down: frozenset[str] = frozenset()
        self._tick_s, self._session, self._encrypted = scenario.runtime.tick_s, session, encrypted
        seeded = (
            (scenario.evaluation.seed, "scoring link") if evaluation else (scenario.seed, "link")
        )
        self._numbers = {node: number for number, node in enumerate(nodes)}
        self._link_rng = partial(stream, *seeded, self._numbers[name])
        self._shapers: dict[str, Shaper] = {}
        self._bookings: list[Booking] = []
        self._posted: list[Booking] = []
        self._outbox: dict[int, dict[str, list[bytes]]] = {}  # frames by round and target
        self._arrived: dict[tuple[str, int], dict[int, Parcel]] = defaultdict(dict)
        self._held: list[Arrival] = []

    def post(self, message: Outgoing) -> None:
        """Offer a message to its link, once."""
        self._transmit(message, self._offer(message, waits=False))

    def post_until_carried(self, message: Outgoing) -> bool:
        """Send a file, and again each time that it is lost. False if it cannot arrive."""
        wasted_s = 0.0
        for _ in range(_MOST_TRIES):
            passage = self._offer(message, waits=True)
            if passage.fate == Fate.CARRIED:
                passage = passage._replace(transit_s=passage.transit_s + wasted_s)
            self._transmit(message, passage)
            if passage.fate != Fate.LOSS:
                return passage.fate == Fate.CARRIED
            link = self.links[message.target]
            wasted_s += link.delay_s + link.jitter_s / 2  # its time on the link is in the backlog
        return False

    def due(self) -> list[Arrival]:
        """Take the parcels now due, in (due tick, sender, sequence) order. `settle` each one."""
        ready = [held for held in self._held if held.parcel.due_tick <= self.tick]
        if ready:
            self._held = [held for held in self._held if held.parcel.due_tick > self.tick]
            ready.sort(key=lambda held: (held.parcel.due_tick, self._numbers[held.sender]))
        return ready

    def age_s(self, parcel: Parcel) -> float:
        return parcel.age_s + (self.tick - parcel.sent_tick) * self._tick_s

    def settle(self, arrival: Arrival, fate: Fate = Fate.DELIVERED, cpu_ns: int = 0) -> None:
        """Book a due parcel as delivered or dropped."""
        booking = self._incoming(arrival, fate)
        booking.cpu_ns = min(cpu_ns, _MAX_CPU_NS)
        booking.delay_ns = nanoseconds(arrival.parcel.transit_s)
        booking.span_ns = nanoseconds(self.age_s(arrival.parcel))
        self._bookings.append(booking)

    def count_cloud(self, topic: str, payload_bytes: int, wire_bytes: int | None) -> None:
        """Book one fetch from the cloud; `wire_bytes` is None if it failed."""
        book = partial(_booking, CLOUD, self.name, topic, payload_bytes=payload_bytes)
        self._bookings.append(book(Fate.SENT))
        if wire_bytes is None:
            self._bookings.append(book(Fate.CLOUD_DOWN))
        else:
            self._bookings += book(Fate.CARRIED, wire_bytes=wire_bytes), book(Fate.DELIVERED)

    # What follows is for the node that hosts the port.

    def configure(self, tick: int, links: dict[str, Link], down: Iterable[str]) -> None:
        self.links, self.down = links, frozenset(down)
        for target, link in links.items():
            if target not in self._shapers:
                self._shapers[target] = Shaper(link, self._link_rng(self._numbers[target]))
            self._shapers[target].retune(link, tick * self._tick_s)

    def receive(self, sender: str, parcel: Parcel) -> None:
        """Keep a parcel until the barrier vouches for it. A repeat overwrites its twin."""
        if sender in self._numbers:
            self._arrived[sender, parcel.round][parcel.index] = parcel

    def missing(self, expected: Sequence[Expected]) -> list[Expected]:
        return [
            each
            for each in expected
            if not self._arrived[each.sender, each.round].keys() >= set(range(each.count))
        ]

    def begin(self, tick: int, round_: int, expected: Iterable[Expected]) -> None:
        """Start a phase, taking the expected parcels into the queue."""
        self.tick, self.round = tick, round_
        for each in expected:
            parcels = self._arrived[each.sender, each.round]
            self._held += (Arrival(each.sender, parcels[index]) for index in range(each.count))
        for key in [key for key in self._arrived if key[1] < round_]:
            del self._arrived[key]
        for old in [old for old in self._outbox if old < round_ - _KEPT_ROUNDS]:
            del self._outbox[old]
        self._outbox[round_] = {}

    def end(self, reply: Reply) -> list[tuple[str, bytes]]:
        """Finish a phase: put the bookings in its reply, and give the frames to send."""
        reply.bookings.extend(self._bookings)
        reply.posted.extend(self._posted)
        reply.held.extend(self._incoming(held, Fate.IN_FLIGHT) for held in self._held)
        self._bookings, self._posted = [], []
        return [(to, frame) for to, frames in self._outbox[self.round].items() for frame in frames]

    def sent_in(self, round_: int, target: str) -> list[bytes]:
        return self._outbox.get(round_, {}).get(target, [])

    def count_repeat(self, target: str, frame: bytes) -> None:
        wire_bytes = stream_bytes(len(frame), self._encrypted)
        self._bookings += (
            _booking(self.name, target, MANAGEMENT, fate, wire_bytes=wire_bytes)
            for fate in (Fate.SENT, Fate.CARRIED, Fate.DELIVERED)
        )

    def state(self) -> State:
        arrived = [
            (key[0], parcel) for key, got in self._arrived.items() for parcel in got.values()
        ]
        return {
            "shapers": {target: shaper.state() for target, shaper in self._shapers.items()},
            "arrived": [(sender, parcel.SerializeToString()) for sender, parcel in arrived],
            "held": [(sender, parcel.SerializeToString()) for sender, parcel in self._held],
        }

    def restore(self, state: State, rejoining: bool) -> None:
        """A node that rejoins starts with empty queues: the ledger has written them off."""
        self._shapers = {to: Shaper.restored(saved) for to, saved in state["shapers"].items()}
        if not rejoining:
            self._held = [
                Arrival(sender, Parcel.FromString(data)) for sender, data in state["held"]
            ]
            for sender, data in state["arrived"]:
                self.receive(sender, Parcel.FromString(data))

    def _offer(self, message: Outgoing, waits: bool) -> Passage:
        if message.target in self.down:
            return Passage(Fate.NODE_LOST)
        if shaper := self._shapers.get(message.target):
            now_s = self.tick * self._tick_s
            return shaper.offer(now_s, len(message.payload), message.lanes, waits)
        return _UNSHAPED

    def _transmit(self, message: Outgoing, passage: Passage) -> None:
        target, topic, payload, tuples, _, cpu_ns, age_s = message
        book = partial(
            _booking, self.name, target, topic, tuples=tuples, payload_bytes=len(payload)
        )
        self._bookings.append(book(Fate.SENT, cpu_ns=min(cpu_ns, _MAX_CPU_NS)))
        if passage.fate not in (Fate.CARRIED, Fate.LOSS):
            self._bookings.append(book(passage.fate))
            return
        frames = self._outbox[self.round].setdefault(target, [])
        parcel = Parcel(
            round=self.round,
            index=len(frames),
            topic=topic,
            sent_tick=self.tick,
            due_tick=self.tick + math.ceil(passage.transit_s / self._tick_s),
            transit_s=passage.transit_s,
            queueing_s=passage.queueing_s,
            tuples=tuples,
            payload=payload,
            evaluation=self.evaluation,
            age_s=age_s,
        )
        frame = encode_frame(self.name, self._session, parcel=parcel)
        # A lost message never reaches a socket, but it has cost its sender as much as any other.
        booking = book(
            passage.fate,
            wire_bytes=stream_bytes(len(frame), self._encrypted),
            delay_ns=nanoseconds(passage.queueing_s),
            span_ns=nanoseconds(passage.sending_s),
        )
        if passage.fate == Fate.CARRIED:
            frames.append(frame)
            self._posted.append(booking)
        else:
            self._bookings.append(booking)

    def _incoming(self, arrival: Arrival, fate: Fate) -> Booking:
        sender, parcel = arrival
        sizes = {"tuples": parcel.tuples, "payload_bytes": len(parcel.payload)}
        named = is_agents_topic(parcel.topic) or parcel.topic == PEER_CONTENT
        return _booking(sender, self.name, parcel.topic if named else UNNAMED, fate, **sizes)


def _booking(source: str, target: str, topic: str, fate: Fate, **counts: int) -> Booking:
    return Booking(source=source, target=target, topic=topic, fate=int(fate), **counts)  # type: ignore[arg-type]
