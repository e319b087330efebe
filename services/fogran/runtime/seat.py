"""One agent at its port: it turns the emulator's turns and the peers' parcels into calls."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from fogran.arrays import Array, State, Weights
from fogran.errors import Malformed, NodeError, PluginError
from fogran.plugins.contracts import Wrong, choices
from fogran.runtime.agent import Agent
from fogran.runtime.context import Context, Message, Misuse
from fogran.runtime.memory import capture, recall
from fogran.runtime.problem import Fetch
from fogran.runtime.team import Team
from fogran.runtime.tensors import to_array
from fogran.scenario.backhaul import Exchange, Link
from fogran.storage.state import MEMORY, pack_state, unpack_state
from fogran.wire.arrays import decode, decode_all, encode, from_payload
from fogran.wire.generated.agent_pb2 import Move, Turn
from fogran.wire.generated.wire_pb2 import Briefing, SetUp
from fogran.wire.ledger import PEER_CONTENT, Fate, is_agents_topic
from fogran.wire.port import Arrival, Outgoing, Port


class Seat:
    def __init__(self, team: Team, set_up: SetUp, port: Port) -> None:
        name = port.name
        self.port, self.algorithm = port, team.algorithms[name]
        self.context = Context(team, set_up, port)
        self.store = (
            team.problem.store(port) if name != team.hub and self.context.training else None
        )
        self.view: Any = None  # the latest
        self.steps = 0
        self.latest: dict[str, float] = {}  # of each curve
        self._team, self._who = team, team.who(name)
        self._lasting: dict[str, Any] = {}
        self._memo: dict[str, Any] = {}
        seed = self.context.stream("torch", self.context.index).integers(2**63)
        self._torch_rng = torch.Generator().manual_seed(int(seed)).get_state()
        with self._own_torch_rng():
            self.agent = team.class_of(name).for_node(self.context)

    def brief(self, tick: int, briefing: Briefing) -> None:
        links = {
            target: Link(**{name: getattr(state, name) for name in Link.model_fields})
            for target, state in sorted(briefing.links.items())
        }
        self.port.configure(tick, links, briefing.down)
        if briefing.exchange_json:
            self.context.exchange = Exchange.model_validate_json(briefing.exchange_json)

    def phase(self, body: bytes) -> Iterator[Fetch | bytes]:
        """Yield any fetches, then the move. The learning after it overlaps the emulator's work."""
        turn, context = Turn.FromString(body), self.context
        context.lanes, view, action = turn.lanes, self._view(turn), None
        with self._own_torch_rng():
            for arrival in self.port.due():
                self._take(arrival)
            if turn.HasField("reward"):
                context.reward_tick = turn.reward_tick
                self.agent.rewarded(decode(turn.reward), view)
            if view is not None:
                self.view, action = view, encode("", self._action(view))
        for message in context.unsent:
            self.port.post(message)
        if self.store:  # after the messages, so that a file meets their traffic at its worst
            yield from self.store.obey(turn.extra)
        logged = {name: math.fsum(values) / len(values) for name, values in context.logged.items()}
        move = Move(
            action=action,
            logged=logged,
            updates=int(self.agent.updates),
            usable_tuples=int(context.usable_tuples),
            extra=self.store.report() if self.store else b"",
        )
        self.latest |= logged
        context.unsent, context.usable_tuples = [], 0
        context.logged.clear()
        yield move.SerializeToString()
        if turn.learns:
            self._learn()

    def policy(self) -> Weights:
        """All that a copy needs to be scored."""
        weights = self.agent.weights()
        agent_class = self._team.classes[self.algorithm]
        if agent_class.plays_alone and agent_class._weights_suffice:
            return weights
        return weights | {MEMORY: np.frombuffer(pack_state(capture(self.agent)), np.uint8)}

    def load_policy(self, weights: Weights) -> None:
        if MEMORY in weights:
            self._recall(unpack_state(weights[MEMORY].tobytes()))
            return
        self.agent.load_weights(weights)
        if lost := sorted(weights.keys() - self.agent.weights().keys()):
            raise PluginError(
                f"{self._who} would be scored without its weights {lost[0]!r}, which a new one "
                "lacks: make them in __init__, or in load_weights()"
            )

    def state(self) -> State:
        context = self.context
        return {
            "agent": capture(self.agent),
            "port": self.port.state(),
            "store": self.store and self.store.state(),
            "torch_rng": to_array(self._torch_rng),
            "unsent": context.unsent,
            "logged": list(context.logged.items()),
        }

    def restore(self, state: State, rejoining: bool) -> None:
        self.port.restore(state["port"], rejoining)
        self._recall(state["agent"])
        if self.store:
            self.store.restore(state["store"])
        if "torch_rng" in state:
            self._torch_rng = torch.tensor(state["torch_rng"])
        if not rejoining:
            self.context.unsent = list(map(Outgoing._make, state["unsent"]))
            self.context.logged.update(state["logged"])

    def _recall(self, saved: State) -> None:
        try:
            recall(self.agent, saved, scoring=not self.context.training)
        except Misuse as error:
            raise PluginError(f"{self._who}: {error}") from None

    def _view(self, turn: Turn) -> Any:
        if turn.lasting:
            self._lasting, self._memo = _values(turn.lasting), {}
        if not turn.view:
            return None
        return self._team.problem.view(self._lasting | _values(turn.view), self._memo)

    def _take(self, arrival: Arrival) -> None:
        sender, parcel = arrival
        if parcel.topic == PEER_CONTENT and self.store:
            return self.store.take(arrival)
        started_ns, fate, cpu_ns = time.thread_time_ns(), Fate.MALFORMED, 0
        try:
            arrays = from_payload(parcel.payload)
            cpu_ns = time.thread_time_ns() - started_ns
            if is_agents_topic(parcel.topic):
                age_s = self.port.age_s(parcel)
                message = Message(sender, parcel.topic, arrays, age_s, parcel.sent_tick)
                self.agent.receive(message)
                fate = Fate[message.dropped.upper()] if message.dropped else Fate.DELIVERED
        except Malformed:
            pass
        return self.port.settle(arrival, fate, cpu_ns)

    def _action(self, view: Any) -> Array:
        assert isinstance(self.agent, Agent)
        problem, action = self._team.problem, self.agent.take_turn(view)
        shape = self.context.lanes, *problem.action_shape(self._team.scenario)
        action = to_array(action) if isinstance(action, torch.Tensor) else action
        try:
            return choices(action, shape, problem.choices, bool if problem.choices == 2 else int)
        except Wrong as wrong:
            raise PluginError(f"{self._who}: act gave {wrong}") from None

    def _learn(self) -> None:
        tick = self.port.tick
        self.steps = (tick + 1) * self.context.lanes
        with self._own_torch_rng():
            loss = self.agent.learn(self.steps)
        if loss is None:
            return
        if not math.isfinite(loss):
            raise NodeError(
                f"learner {self.algorithm!r} diverged at tick {tick}, "
                f"with a loss of {loss}; try a lower train.learning_rate"
            )
        self.context.log(loss=loss)

    @contextmanager
    def _own_torch_rng(self) -> Iterator[None]:
        """torch's global generator is this agent's own, also where agents share a process."""
        generator = torch.default_generator
        outer = generator.get_state()
        generator.set_state(self._torch_rng)
        try:
            yield
        finally:
            self._torch_rng = generator.get_state()
            generator.set_state(outer)


def _values(messages: Any) -> dict[str, Any]:
    """Arrays, but plain numbers for single values."""
    return {name: each if each.ndim else each.item() for name, each in decode_all(messages).items()}
