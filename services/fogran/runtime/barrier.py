"""One command to each node, and the wait for all their replies."""

import secrets
import time
from collections.abc import Callable, Collection, Sequence

from fogran.errors import NodeError
from fogran.runtime.roster import Roster, Transport
from fogran.wire.frames import EMULATOR, encode_frame, stream_bytes
from fogran.wire.generated.wire_pb2 import Command, Frame, Reply
from fogran.wire.ledger import CONTROL, MANAGEMENT, Ledger

_PROBE_EVERY_S = 0.25
_RECONNECT_S = 1.0  # a broken connection gets this long to come back before its node is lost
_EXCUSE_S = 5.0


class Barrier:
    def __init__(
        self,
        transport: Transport,
        names: Sequence[str],
        testbed: str,
        ledger: Ledger,
        deadline_s: float,
    ) -> None:
        self._session = secrets.randbits(64) | 1
        self.roster = Roster(transport, names, testbed, self._session)
        self.causes: dict[str, str] = {}  # why each node was last lost
        self.while_waiting: Callable[[Collection[str]], None] = lambda awaited: None
        self._transport, self.ledger, self._deadline_s = transport, ledger, deadline_s
        self._serial = 0
        self._answering: set[str] = set()

    def listen(self, timeout_s: float) -> None:
        """Between barriers, take in the nodes that say hello."""
        while self._next_frame(timeout_s):
            timeout_s = 0

    def ask(self, commands: dict[str, Command], deadline_s: float = 0) -> dict[str, Reply]:
        """The replies, in the order of the commands. A node that gives none loses its place."""
        self._serial += 1
        self._answering.clear()
        members = self.roster.members
        pending = {name: command for name, command in commands.items() if name in members}
        for name, command in pending.items():
            command.serial = self._serial
            self._send(name, command, _kind(command))
        replies: dict[str, Reply] = {}
        cut_off_since: dict[str, float] = {}
        deadline_s = max(deadline_s, self._deadline_s)
        waited_s, last_probe = 0.0, time.monotonic()
        while pending:
            if received := self._next_frame(_PROBE_EVERY_S, pending):
                name = received.sender
                if name in pending and received.reply.serial == self._serial:
                    replies[name] = received.reply
                    del pending[name]
                elif name in pending and received.hello.probed == self._serial:
                    # It answered the probe first: a frame was lost, or it still awaits a peer.
                    self._answering.add(name)
                    self._repeat(name, pending[name])
            if (now := time.monotonic()) - last_probe >= _PROBE_EVERY_S:
                # Time in which the emulator itself stood still is not held against a node.
                waited_s += min(now - last_probe, 4 * _PROBE_EVERY_S)
                last_probe = now
                self._chase(pending, cut_off_since, waited_s, deadline_s)
                self.while_waiting(pending)
            for name in [name for name in pending if name not in members]:
                del pending[name]
        for name, reply in replies.items():
            if reply.error:
                raise NodeError(f"{name}: {reply.error}")
        return {name: replies[name] for name in commands if name in replies}

    def _chase(
        self,
        pending: dict[str, Command],
        cut_off_since: dict[str, float],
        waited_s: float,
        deadline_s: float,
    ) -> None:
        """Probe the nodes that are late, and give up on the dead and the stalled."""
        for name in [name for name in pending if name in self.roster.members]:
            if self.roster.probe(name, self._serial):
                cut_off_since.pop(name, None)
                self._count(EMULATOR, name, MANAGEMENT, self.roster.probe_frame(self._serial))
            else:
                cut_off_since.setdefault(name, waited_s)
            # One that answers probes is only held up by a peer, and must first hear of its death.
            excused_s = _EXCUSE_S if name in self._answering else 0
            if waited_s - cut_off_since.get(name, waited_s) >= _RECONNECT_S:
                self._lose(name, "its connection closed")
            elif waited_s >= deadline_s + excused_s:
                self._lose(name, f"it gave no answer within {deadline_s:g} s")

    def _lose(self, name: str, cause: str) -> None:
        self.causes[name] = cause
        del self.roster.members[name]

    def _repeat(self, name: str, command: Command) -> None:
        dead = {each.sender for each in command.expected} - self.roster.members.keys()
        command.given_up[:] = sorted(dead)
        self._send(name, command, MANAGEMENT)

    def _send(self, name: str, command: Command, kind: str) -> None:
        data = encode_frame(EMULATOR, self._session, command=command)
        if self._transport.send(self.roster.members[name].route, data):
            self._count(EMULATOR, name, kind, data, len(command.body))

    def _next_frame(
        self, timeout_s: float, pending: dict[str, Command] | None = None
    ) -> Frame | None:
        """None after the timeout, and an empty frame for one that is not a member's."""
        incoming = self._transport.receive(timeout_s)
        if incoming is None:
            return None
        frame = self.roster.screen(incoming)
        if frame is None or (frame.HasField("reply") and frame.session != self._session):
            return Frame()
        if pending and frame.sender in pending and frame.reply.serial == self._serial:
            kind = _kind(pending[frame.sender])
        else:
            kind = MANAGEMENT
        self._count(frame.sender, EMULATOR, kind, incoming.data, len(frame.reply.body))
        return frame

    def _count(
        self, source: str, target: str, kind: str, data: bytes, payload_bytes: int = 0
    ) -> None:
        wire_bytes = stream_bytes(len(data), self._transport.encrypted)
        self.ledger.add_acknowledged((source, target, kind), payload_bytes, wire_bytes)


def _kind(command: Command) -> str:
    return CONTROL if command.order == Command.PHASE else MANAGEMENT
