"""A learning node: it takes a frame and gives frames, with no socket, timer or thread inside."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from fogran.errors import FogranError, NodeError
from fogran.runtime.conditions import Address, Briefing
from fogran.runtime.problem import Agent, Fetch
from fogran.scenario.base import Scenario
from fogran.scenario.load import from_json
from fogran.storage.state import pack_state, unpack_state
from fogran.wire.frames import EMULATOR, decode_frame, encode_frame
from fogran.wire.generated.wire_pb2 import PROTOCOL_VERSION, Command, Expected, Hello, Reply, SetUp
from fogran.wire.port import Port


class Send(NamedTuple):
    target: str
    frame: bytes


Output = Iterator[Send | Fetch]


class Node:
    """Hosts one agent, and keeps its side of the barrier."""

    def __init__(
        self,
        name: str,
        build: Callable[[Scenario, Port], Agent],
        hello: Hello,
        encrypted: bool = False,
    ) -> None:
        self.name, self.incarnation = name, hello.incarnation
        self.addresses: dict[str, Address] = {}
        self.agent: Agent | None = None
        self.tick = 0
        self._build, self._hello, self._encrypted = build, hello, encrypted
        self._port: Port | None = None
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
        elif content == "parcel" and self._port:
            self._port.receive(frame.sender, frame.parcel)
            if self._waiting:
                yield from self._obey_when_ready()
        elif content == "again" and self._port:
            for repeat in self._port.sent_in(frame.again, frame.sender):
                self._port.count_repeat(frame.sender, repeat)
                yield Send(frame.sender, repeat)

    def _on_command(self, command: Command) -> Output:
        if command.serial == self._answered:
            yield Send(EMULATOR, self._answer)
        if command.serial <= self._answered:
            return
        repeated = self._waiting is not None and self._waiting.serial == command.serial
        self._waiting = command
        yield from self._obey_when_ready()
        if repeated and self._waiting and self._port:
            for lacking in self._port.missing(command.expected):
                request = self._frame(lacking.sender, again=lacking.round)
                self._port.count_repeat(*request)
                yield request

    def _obey_when_ready(self) -> Output:
        command = self._waiting
        if command is None:
            return
        missing = self._port.missing(command.expected) if self._port else []
        if any(lacking.sender not in command.given_up for lacking in missing):
            return
        self._waiting = None
        reply = Reply(serial=command.serial, missed=[lacking.sender for lacking in missing])
        try:
            if command.order == Command.SET_UP:
                self._set_up(SetUp.FromString(command.body))
            elif self._error:
                pass
            elif command.order == Command.PHASE:
                yield from self._run_phase(command, reply)
            else:
                reply.body = self._manage(command)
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
        assert self.agent and self._port
        self.tick = command.tick
        complete: Iterable[Expected] = command.expected
        if reply.missed:
            complete = (each for each in complete if each.sender not in reply.missed)
        self._port.begin(command.tick, command.round, complete)
        for output in self.agent.phase(command.tick, command.body):
            if isinstance(output, Fetch):
                if self._cloud_up:
                    yield output
                    reply.cloud_answered = output.answer is not None
                wire_bytes = output.answer.wire_bytes if output.answer else None
                self._port.count_cloud(
                    output.kind, sum(size for _, size in output.files), wire_bytes
                )
            else:
                reply.body = output
                yield from map(Send._make, self._port.end(reply))
                yield self._reply(reply)

    def _set_up(self, set_up: SetUp) -> None:
        self._error, self.agent = "", None
        scenario = from_json(set_up.scenario_json)
        self._port = Port(scenario, self.name, self._session, self._encrypted)
        agent = self._build(scenario, self._port)
        if set_up.state:
            state = unpack_state(set_up.state)
            self._port.restore(state["port"], set_up.rejoining)
            agent.restore(state["agent"])
        self.agent = agent

    def _manage(self, command: Command) -> bytes:
        assert self.agent and self._port
        if command.order == Command.BRIEF:
            briefing = Briefing.model_validate_json(command.body)
            self.addresses, self._cloud_up = briefing.addresses, briefing.cloud_up
            self._port.configure(command.tick, briefing.links, briefing.down)
            self.agent.brief(briefing)
            return b""
        state = {"weights": self.agent.weights()}
        if command.order == Command.SAVE:
            state |= {"agent": self.agent.state(), "port": self._port.state()}
        return pack_state(state)

    def _reply(self, reply: Reply) -> Send:
        send = self._frame(EMULATOR, reply=reply)
        self._answered, self._answer = reply.serial, send.frame
        return send

    def _frame(self, target: str, **content: object) -> Send:
        return Send(target, encode_frame(self.name, self._session, **content))
