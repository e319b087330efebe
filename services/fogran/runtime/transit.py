"""The emulator's knowledge of which parcels are on their way."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from fogran.arrays import State
from fogran.wire.generated.wire_pb2 import Booking, Expected, Reply
from fogran.wire.ledger import Accounts, Ledger


class Transit:
    """A parcel is unacknowledged from its sender's reply to its receiver's, then held till due."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        # By receiver: the round in which each was sent, and its booking.
        self._unacknowledged: dict[str, list[tuple[int, Booking]]] = defaultdict(list)
        self._held: dict[str, list[Booking]] = {}

    def expected_by(self, name: str) -> list[Expected]:
        counts = Counter((each.source, round_) for round_, each in self._unacknowledged[name])
        return [
            Expected(sender=sender, round=round_, count=count)
            for (sender, round_), count in counts.items()
        ]

    def record(self, round_: int, replies: dict[str, Reply]) -> None:
        """Book the replies of one phase."""
        for name, reply in replies.items():
            self._ledger.add(reply.bookings)
            self._held[name] = list(reply.held)
            awaited = self._unacknowledged.pop(name, ())
            self._ledger.write_off(each for _, each in awaited if each.source in reply.missed)
        for reply in replies.values():
            self._ledger.add(reply.posted)
            for each in reply.posted:
                self._unacknowledged[each.target].append((round_, each))

    def write_off(self, down: Iterable[str]) -> None:
        """Drop whatever was on its way to these nodes."""
        for name in down:
            self._ledger.write_off(each for _, each in self._unacknowledged.pop(name, ()))
            self._ledger.write_off(self._held.pop(name, ()))

    def accounts(self) -> Accounts:
        on_sockets = [each for waiting in self._unacknowledged.values() for _, each in waiting]
        held = [each for waiting in self._held.values() for each in waiting]
        return self._ledger.accounts(in_flight=on_sockets + held)

    def state(self) -> State:
        unacknowledged = [pair for waiting in self._unacknowledged.values() for pair in waiting]
        held = [each for waiting in self._held.values() for each in waiting]
        return {
            "rounds": [round_ for round_, _ in unacknowledged],
            "bookings": Reply(
                posted=[each for _, each in unacknowledged], held=held
            ).SerializeToString(),
        }

    def restore(self, state: State) -> None:
        saved = Reply.FromString(state["bookings"])
        self._unacknowledged, self._held = defaultdict(list), {}
        for round_, each in zip(state["rounds"], saved.posted, strict=True):
            self._unacknowledged[each.target].append((round_, each))
        for each in saved.held:
            self._held.setdefault(each.target, []).append(each)
