"""The base station's trainer: reports come up from the UEs, and gradients go down."""

from collections.abc import Iterator
from functools import partial

from fogran.arrays import State, Weights
from fogran.problems.subchannels.agents.build import trainer
from fogran.problems.subchannels.agents.messages import Messages, require_finite
from fogran.problems.subchannels.agents.schedules import settling
from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.runtime.conditions import Briefing
from fogran.wire.generated.subchannels_pb2 import Move, Turn
from fogran.wire.ledger import Kind
from fogran.wire.port import Port
from fogran.wire.subchannels import post, take, unpack_floats


class StationAgent:
    def __init__(self, scenario: SubchannelScenario, port: Port) -> None:
        self.scenario, self.trainer = scenario, trainer(scenario)
        self.loss: float | None = None  # of the latest update
        self._port, self._messages = port, Messages(scenario)

    def brief(self, briefing: Briefing) -> None:
        """A UE that is down shows itself by sending no report."""

    def phase(self, tick: int, body: bytes) -> Iterator[bytes]:
        train, names = self.scenario.train, self.scenario.ue_names
        reward = unpack_floats(Turn.FromString(body).reward, train.lanes)
        reports = take(self._port, Kind.FEATURES, self._messages.decode_report)
        loss = None
        if reports:
            loss, q_slope = self.trainer.learn(
                [reports.get(name, self._messages.blank) for name in names],
                reward,
                train.station_learning_rate * settling(self.scenario, tick),
            )
            require_finite(loss, tick)
            self.loss = loss
            for ue, name in enumerate(names):
                if name in reports:
                    encode = partial(self._messages.encode_slope, q_slope[:, ue])
                    post(self._port, name, Kind.GRADIENTS, encode)
        yield Move(loss=loss, updates=self.trainer.optimiser.steps).SerializeToString()

    def weights(self) -> Weights:
        return self.trainer.weights()

    def state(self) -> State:
        return self.trainer.state()

    def restore(self, state: State) -> None:
        self.trainer.restore(state)
