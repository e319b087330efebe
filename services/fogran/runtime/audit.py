"""What a node's reply may say. Any program can be a node, so it is checked before it counts."""

from collections.abc import Iterable

from fogran.errors import NodeError
from fogran.runtime.team import Team
from fogran.wire.frames import CLOUD
from fogran.wire.generated.wire_pb2 import Booking, Reply
from fogran.wire.ledger import (
    CLOUD_CONTENT,
    MANAGEMENT,
    PEER_CONTENT,
    PLACEMENT,
    TOPIC,
    Fate,
    is_agents_topic,
)

_SENDERS_FATES = (Fate.SENT, Fate.LOSS, Fate.QUEUE_FULL, Fate.LINK_DOWN, Fate.NODE_LOST)
_RECEIVERS_FATES = (Fate.DELIVERED, Fate.MALFORMED, Fate.STALE)
# For each list of a reply: the fates of the node's own messages, and of those that came to it.
_FATES = {
    "bookings": (_SENDERS_FATES, _RECEIVERS_FATES),
    "posted": ((Fate.CARRIED,), ()),
    "held": ((), (Fate.IN_FLIGHT,)),
}


class Audit:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._passed: set[tuple[str, str, str, str, str, int]] = set()

    def check(self, replies: dict[str, Reply]) -> None:
        for name, reply in replies.items():
            for part in _FATES:
                self._check_all(name, part, getattr(reply, part))

    def _check_all(self, name: str, part: str, bookings: Iterable[Booking]) -> None:
        for each in bookings:
            key = name, part, each.source, each.target, each.topic, each.fate
            timed = each.delay_ns >= 0 and each.span_ns >= 0
            if timed and key in self._passed:
                continue
            if fault := self._fault(name, part, each) if timed else "has a negative time":
                raise NodeError(
                    f"{name} booked a message from {each.source!r:.40} to {each.target!r:.40} "
                    f"on {each.topic!r:.70} in Reply.{part}, which {fault}"
                )
            self._passed.add(key)

    def _fault(self, name: str, part: str, booking: Booking) -> str:
        source, target, topic, team = booking.source, booking.target, booking.topic, self._team
        if not TOPIC.fullmatch(topic):
            return "is not a topic's name"
        if name not in (source, target):
            return "is not its own"
        # A node books these from start to end: a fetch from the cloud, and a repeated parcel.
        fetched = source == CLOUD and topic in (CLOUD_CONTENT, PLACEMENT)
        repeated = source == name and target in team.names and topic == MANAGEMENT
        if part == "bookings" and (fetched or repeated):
            fates: tuple[Fate, ...] = Fate.SENT, Fate.CARRIED, Fate.DELIVERED, Fate.CLOUD_DOWN
        elif not (is_agents_topic(topic) or topic == PEER_CONTENT):
            return "is the testbed's own topic"
        elif (
            source not in team.names
            or source == target
            or target not in (*team.neighbours(source), team.hub)
        ):
            return "crosses no link"
        else:
            fates = _FATES[part][name == target]
        return "" if booking.fate in fates else f"cannot have the fate {booking.fate} there"
