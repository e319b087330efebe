"""Which nodes have joined the emulator, and which are asking to."""

import logging
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from fogran.runtime.conditions import Address
from fogran.wire.frames import EMULATOR, decode_frame, encode_frame
from fogran.wire.generated.wire_pb2 import PROTOCOL_VERSION, Frame, Hello

log = logging.getLogger(__name__)


class Incoming(NamedTuple):
    route: bytes  # the connection, by which an answer finds its way back
    host: str
    data: bytes


class Transport(Protocol):
    """The emulator's end of the control links."""

    encrypted: bool

    def send(self, route: bytes, data: bytes) -> bool:
        """False if that connection is gone."""

    def receive(self, timeout_s: float) -> Incoming | None: ...


class Member(NamedTuple):
    route: bytes
    host: str
    hello: Hello

    @property
    def address(self) -> Address:
        return Address(
            host=self.host, port=self.hello.inbox_port, incarnation=self.hello.incarnation
        )


class Roster:
    def __init__(
        self, transport: Transport, names: Sequence[str], testbed: str, session: int
    ) -> None:
        self.names = list(names)
        self.members: dict[str, Member] = {}
        self.applicants: dict[str, Member] = {}
        self._transport, self._testbed, self._session = transport, testbed, session

    def screen(self, incoming: Incoming) -> Frame | None:
        """The frame, if it is from a member. Others may only apply to join."""
        frame = decode_frame(incoming.data)
        if frame is None:
            return None
        member = self.members.get(frame.sender)
        if member and member.route == incoming.route:
            return frame
        if objection := self._objection(frame):
            log.warning("refused %r from %s: %s", frame.sender[:80], incoming.host, objection)
            self._transport.send(incoming.route, encode_frame(EMULATOR, 0, refusal=objection))
        elif frame.HasField("hello"):
            # While the holder of a name is still connected, a second claimant has to wait.
            if member and self.probe(frame.sender, serial=0):
                log.warning("a second %s at %s is kept waiting", frame.sender, incoming.host)
                return None
            self.members.pop(frame.sender, None)
            host = frame.hello.host or incoming.host
            self.applicants[frame.sender] = Member(incoming.route, host, frame.hello)
        return None

    def probe(self, name: str, serial: int) -> bool:
        return self._transport.send(self.members[name].route, self.probe_frame(serial))

    def probe_frame(self, serial: int) -> bytes:
        return encode_frame(EMULATOR, self._session, probe=serial)

    def _objection(self, frame: Frame) -> str:
        if frame.version != PROTOCOL_VERSION:
            return f"it speaks protocol version {frame.version}, and this run {PROTOCOL_VERSION}"
        if not frame.HasField("hello"):
            return ""
        if frame.hello.testbed != self._testbed:
            return f"it belongs to testbed {frame.hello.testbed[:80]!r}, and this is another"
        if frame.sender not in self.names:
            return f"this run's nodes are {self.names[0]} to {self.names[-1]}"
        return ""
