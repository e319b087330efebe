"""Which nodes have joined the emulator, and which are asking to."""

import logging
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from fogran.runtime.conditions import Address
from fogran.wire.frames import EMULATOR, OWN_PROGRAM, decode_frame, encode_frame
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
        # What first played under each name. Only it can read that node's checkpoints.
        self.programs: dict[str, str] = {}
        self._transport, self._testbed, self._session = transport, testbed, session

    @property
    def outsiders(self) -> dict[str, str]:
        """The nodes that another program plays, whatever the scenario says, with its name."""
        programs = {name: self.programs.get(name, OWN_PROGRAM) for name in self.names}
        return {name: program for name, program in programs.items() if program != OWN_PROGRAM}

    def admit(self, name: str) -> None:
        member = self.members[name] = self.applicants.pop(name)
        self.programs[name] = _program(member.hello)

    def screen(self, incoming: Incoming) -> Frame | None:
        """The frame, if it is from a member. Others may only apply to join."""
        frame = decode_frame(incoming.data)
        if frame is None:
            return None
        member = self.members.get(frame.sender)
        if member and member.route == incoming.route:
            return frame
        if objection := self._objection(frame):
            self._refuse(incoming, frame, objection)
        elif frame.HasField("hello"):
            # While the holder of a name is still connected, a second claimant has to wait.
            if member and self.probe(frame.sender, serial=0):
                log.warning("a second %s at %s is kept waiting", frame.sender, incoming.host)
                return None
            program = _program(frame.hello)
            if (first := self.programs.get(frame.sender, program)) != program:
                self._refuse(incoming, frame, f"{first!r} plays it in this run, not {program!r}")
                return None
            self.members.pop(frame.sender, None)
            host = frame.hello.host or incoming.host
            self.applicants[frame.sender] = Member(incoming.route, host, frame.hello)
        return None

    def probe(self, name: str, serial: int) -> bool:
        return self._transport.send(self.members[name].route, self.probe_frame(serial))

    def probe_frame(self, serial: int) -> bytes:
        return encode_frame(EMULATOR, self._session, probe=serial)

    def _refuse(self, incoming: Incoming, frame: Frame, objection: str) -> None:
        log.warning("refused %r from %s: %s", frame.sender[:80], incoming.host, objection)
        self._transport.send(incoming.route, encode_frame(EMULATOR, 0, refusal=objection))

    def _objection(self, frame: Frame) -> str:
        if frame.version != PROTOCOL_VERSION:
            return f"it speaks protocol version {frame.version}, and this run {PROTOCOL_VERSION}"
        if not frame.HasField("hello"):
            return ""
        if frame.hello.testbed != self._testbed:
            return f"it belongs to testbed {frame.hello.testbed[:80]!r}, and this is another"
        if frame.sender not in self.names:
            return f"this run's nodes are {self.names[0]} to {self.names[-1]}"
        if (port := max(frame.hello.inbox_port, frame.hello.rest_port)) >= 2**16:
            return f"{port} is not a TCP port"
        return ""


def _program(hello: Hello) -> str:
    return hello.program[:80] or "unnamed"
