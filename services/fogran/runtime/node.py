"""A learning node: it takes a frame and gives frames, with no socket, timer or thread inside."""

import traceback
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fogran.arrays import Weights
from fogran.errors import FogranError, NodeError
from fogran.runtime.conditions import Address
from fogran.runtime.problem import Fetch, team_of
from fogran.runtime.seat import Seat
from fogran.runtime.team import Team
from fogran.scenario.load import from_json
from fogran.storage.state import pack_state, unpack_state
from fogran.wire.arrays import decode_all, to_payload
from fogran.wire.frames import EMULATOR, decode_frame, encode_frame
from fogran.wire.generated.agent_pb2 import Arrays
from fogran.wire.generated.wire_pb2 import (
    PROTOCOL_VERSION,
    Again,
    Briefing,
    Command,
    Expected,
    Hello,
    Reply,
    SetUp,
)
from fogran.wire.port import Port


class Send(NamedTuple):
    target: str
    frame: bytes


Output = Iterator[Send | Fetch]


class Node:
    """Hosts one agent, and keeps its side of the barrier."""

    def __init__(self, name: str, hello: Hello, encrypted: bool = False) -> None:
        self.name, self.incarnation = name, hello.incarnation
        self.addresses: dict[str, Address] = {}
        self.tick = 0
        self._hello, self._encrypted = hello, encrypted
        # By evaluation: 0 is the agent that trains, and any other the copy that is being scored.
        self.seats: dict[int, Seat] = {}
        self._team: Team
        self._set_up: SetUp
        self._session = 0
        self._cloud_up = True
        self._waiting: Command | None = None
        self._answered = 0  # serial of the latest command obeyed
        self._answer = b""
        self._error = ""

    def hello(self, probed: int = 0) -> Send:
        self._hello.probed = probed
        return self._frame(EMULATOR, hello=self._hello)

    def handle(self, data: bytes) -> Output:
        """Act on one frame. The caller must answer each Fetch before it takes the next output."""
        frame = decode_frame(data)
        if frame is None:
            return
        content = frame.WhichOneof("content")
        if content == "refusal":
            raise NodeError(f"the emulator refused {self.name}: {frame.refusal}")
        if frame.version != PROTOCOL_VERSION:
            return
        if content == "probe":
            yield self.hello(frame.probe)
        if frame.session != self._session:
            if content != "command" or frame.command.order != Command.SET_UP:
                return
            self._session, self._answered, self._waiting = frame.session, 0, None
        if content == "command":
            yield from self._on_command(frame.command)
        elif content == "parcel" and (port := self._port(frame.parcel.evaluation)):
            port.receive(frame.sender, frame.parcel)
            if self._waiting:
                yield from self._obey_when_ready()
        elif content == "again" and (port := self._port(frame.again.evaluation)):
            for repeat in port.sent_in(frame.again.round, frame.sender):
                port.count_repeat(frame.sender, repeat)
                yield Send(frame.sender, repeat)

    def _on_command(self, command: Command) -> Output:
        if command.serial == self._answered:
            yield Send(EMULATOR, self._answer)
        if command.serial <= self._answered:
            return
        repeated = self._waiting is not None and self._waiting.serial == command.serial
        self._waiting = command
        yield from self._obey_when_ready()
        if repeated and self._waiting and (port := self._port(command.evaluation)):
            for lacking in port.missing(command.expected):
                again = Again(round=lacking.round, evaluation=command.evaluation)
                request = self._frame(lacking.sender, again=again)
                port.count_repeat(*request)
                yield request

    def _obey_when_ready(self) -> Output:
        command = self._waiting
        if command is None:
            return
        port = self._port(command.evaluation)
        missing = port.missing(command.expected) if port else []
        if any(lacking.sender not in command.given_up for lacking in missing):
            return
        self._waiting = None
        reply = Reply(serial=command.serial, missed=[lacking.sender for lacking in missing])
        try:
            if command.order == Command.SET_UP:
                self._start(SetUp.FromString(command.body))
            elif self._error:
                pass
            elif command.order == Command.PHASE:
                yield from self._run_phase(command, reply)
            else:
                self._manage(command, reply)
        except FogranError as error:
            self._error = str(error)
        except Exception:
            self._error = f"internal error\n{traceback.format_exc()}"
        # An error in the work after a reply has to wait for the next command.
        if self._answered != command.serial:
            yield self._reply(
                Reply(serial=command.serial, error=self._error) if self._error else reply
            )

    def _run_phase(self, command: Command, reply: Reply) -> Output:
        seat = self.seats[command.evaluation]
        if not command.evaluation:
            self.tick, self.seats = command.tick, {0: seat}  # any evaluation is over
        complete: Iterable[Expected] = command.expected
        if reply.missed:
            complete = (each for each in complete if each.sender not in reply.missed)
        seat.port.begin(command.tick, command.round, complete)
        for output in seat.phase(command.body):
            if isinstance(output, Fetch):
                if self._cloud_up:
                    yield output
                    reply.cloud_answered = output.answer is not None
                wire_bytes = output.answer.wire_bytes if output.answer else None
                size_bytes = sum(size for _, size in output.files)
                seat.port.count_cloud(output.topic, size_bytes, wire_bytes)
            else:
                reply.body = output
                yield from map(Send._make, seat.port.end(reply))
                yield self._reply(reply)

    def _start(self, set_up: SetUp) -> None:
        self._error, self.seats = "", {}
        scenario = from_json(set_up.scenario_json)
        self._team, self._set_up = team_of(scenario), set_up
        if set_up.HasField("weights"):
            return
        seat = self._new_seat(0)
        if set_up.state:
            seat.restore(unpack_state(set_up.state), set_up.rejoining)
        self.seats = {0: seat}

    def _manage(self, command: Command, reply: Reply) -> None:
        if command.order in (Command.SAVE, Command.WEIGHTS):
            reply.weights = to_payload(self._policy())
            reply.body = pack_state(self.seats[0].state()) if command.order == Command.SAVE else b""
            return
        briefing = Briefing.FromString(command.body)
        self.addresses = {
            name: Address(host=each.host, port=each.port, incarnation=each.incarnation)
            for name, each in briefing.endpoints.items()
        }
        if command.order == Command.SCORE:
            copy = self._new_seat(command.evaluation)
            copy.load_policy(self._policy())
            self.seats = {number: seat for number, seat in self.seats.items() if not number}
            self.seats[command.evaluation] = copy
        else:
            self._cloud_up = briefing.cloud_up
        self.seats[command.evaluation].brief(command.tick, briefing)

    def _new_seat(self, evaluation: int) -> Seat:
        scenario, nodes = self._team.scenario, self._set_up.nodes
        port = Port(scenario, self.name, nodes, self._session, self._encrypted, evaluation)
        return Seat(self._team, self._set_up, port)

    def _policy(self) -> Weights:
        if self._set_up.HasField("weights"):
            return decode_all(Arrays.FromString(self._set_up.weights).arrays)
        return self.seats[0].policy()

    def _port(self, evaluation: int) -> Port | None:
        return self.seats[evaluation].port if evaluation in self.seats else None

    def _reply(self, reply: Reply) -> Send:
        send = self._frame(EMULATOR, reply=reply)
        self._answered, self._answer = reply.serial, send.frame
        return send

    def _frame(self, target: str, **content: object) -> Send:
        return Send(target, encode_frame(self.name, self._session, **content))
