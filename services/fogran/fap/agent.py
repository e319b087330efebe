"""One FAP: it votes, delivers files, shares what it sees, and learns."""

import math
from collections.abc import Iterator

import numpy as np

from fogran.arrays import Array, State, Weights
from fogran.errors import NodeError
from fogran.problems.association.agents.build import feature_names, new_learner
from fogran.problems.association.agents.exchange import Exchanger, fap_index
from fogran.problems.association.agents.trajectory import Trajectory
from fogran.problems.association.cache import Cache
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.runtime.conditions import Briefing
from fogran.runtime.problem import Fetch
from fogran.wire.generated.association_pb2 import Step, Votes
from fogran.wire.ledger import Fate, Kind
from fogran.wire.port import Port


class FapAgent:
    def __init__(self, scenario: AssociationScenario, port: Port) -> None:
        self.scenario, self.index = scenario, fap_index(port.name)
        self.features = feature_names(scenario)
        self.learner = new_learner(scenario, self.index)
        self.cache = Cache(port)
        self.steps = 0
        self.loss: float | None = None  # of the latest update
        self.observation: Array | None = None  # lane 0's latest
        self._port = port
        self._trajectory = Trajectory(scenario)
        self._exchanger = Exchanger(
            scenario, port, self.learner, self._trajectory, len(self.features)
        )
        self._unreported_loss: float | None = None

    def brief(self, briefing: Briefing) -> None:
        self._exchanger.brief(briefing)

    def phase(self, tick: int, body: bytes) -> Iterator[Fetch | bytes]:
        step, lanes = Step.FromString(body), self.scenario.train.lanes
        observation = None
        if step.observation:
            observation = np.frombuffer(step.observation, "<f4").reshape(lanes, -1)
        self._take_parcels()
        if step.reward and (
            made := self._trajectory.rewarded(np.frombuffer(step.reward, "<f4"), observation)
        ):
            self.learner.remember(made.batch, self.index, own=True)
            self._exchanger.send_tuples(made)
        reply = Votes(loss=self._unreported_loss, updates=self.learner.updates)
        self._unreported_loss = None
        if observation is not None:
            self._exchanger.send_weights(tick)
            reply.votes = self._vote(tick, observation)
            reply.exploration = self.learner.exploration(tick * lanes)
        if step.HasField("directory"):
            yield from self.cache.fill(step.directory)
        if step.deliveries:
            # After the tuples, so that a file meets the learning traffic at its worst.
            yield from self.cache.deliver(step.deliveries)
        reply.receipts.extend(self.cache.receipts)
        self.cache.receipts.clear()
        yield reply.SerializeToString()
        if observation is not None:
            self._learn(tick)

    def weights(self) -> Weights:
        return self.learner.weights()

    def state(self) -> State:
        return {
            "learner": self.learner.state(),
            "trajectory": self._trajectory.state(),
            "exchanger": self._exchanger.state(),
            "cache": self.cache.state(),
        }

    def restore(self, state: State) -> None:
        self.learner.restore(state["learner"])
        self._trajectory.restore(state["trajectory"])
        self._exchanger.restore(state["exchanger"])
        self.cache.restore(state["cache"])

    def _take_parcels(self) -> None:
        models = []
        for arrival in self._port.due():
            match arrival.parcel.kind:
                case Kind.EXPERIENCE:
                    self._exchanger.take_tuples(arrival)
                case Kind.PEER_CONTENT:
                    self.cache.take(arrival)
                case Kind.WEIGHTS:
                    models.append(arrival)
                case _:
                    self._port.settle(arrival, Fate.MALFORMED)
        if models:
            self._exchanger.take_weights(models)

    def _vote(self, tick: int, observation: Array) -> bytes:
        train = self.scenario.train
        action = self.learner.act(observation, tick * train.lanes)
        self._trajectory.acted(tick, observation, action)
        self.observation = observation[0]
        return np.packbits(self.learner.votes(action)).tobytes()

    def _learn(self, tick: int) -> None:
        self.steps = (tick + 1) * self.scenario.train.lanes
        loss = self.learner.learn(self.steps)
        if loss is None:
            return
        if not math.isfinite(loss):
            raise NodeError(
                f"learner {self.scenario.train.algorithm!r} diverged at tick {tick}, "
                f"with a loss of {loss}; try a lower train.learning_rate"
            )
        self.loss = self._unreported_loss = float(loss)
