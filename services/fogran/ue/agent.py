"""One UE: it chooses its subchannels, and learns alone or through the station."""

from collections.abc import Iterator

from fogran.arrays import Array, State, Weights
from fogran.problems.subchannels.agents.build import ue_learner
from fogran.problems.subchannels.agents.messages import Messages, require_finite
from fogran.problems.subchannels.agents.schedules import explore, settling
from fogran.problems.subchannels.agents.ue import independent_slope
from fogran.problems.subchannels.settings import STATION, SubchannelScenario
from fogran.runtime.conditions import Briefing
from fogran.wire.generated.subchannels_pb2 import Move, Turn
from fogran.wire.ledger import Kind
from fogran.wire.port import Port
from fogran.wire.subchannels import pack_bits, post, take, unpack_floats


class UeAgent:
    def __init__(self, scenario: SubchannelScenario, port: Port) -> None:
        self.scenario, self.index = scenario, scenario.ue_names.index(port.name)
        self.learner = ue_learner(scenario, self.index, scenario.train.device)
        self.observation: Array | None = None  # lane 0's latest
        self.loss: float | None = None  # of the latest update, if it learns alone
        self._port, self._messages = port, Messages(scenario)
        self._report = self._messages.blank

    def brief(self, briefing: Briefing) -> None:
        """The port already counts what is sent to a station that is down."""

    def phase(self, tick: int, body: bytes) -> Iterator[bytes]:
        turn = Turn.FromString(body)
        move = self._act(tick, turn) if turn.observation else self._learn(tick, turn)
        move.updates = self.learner.optimiser.steps
        yield move.SerializeToString()

    def weights(self) -> Weights:
        return self.learner.network.weights()

    def state(self) -> State:
        return self.learner.state()

    def restore(self, state: State) -> None:
        self.learner.restore(state)

    def _act(self, tick: int, turn: Turn) -> Move:
        scenario, lanes = self.scenario, self.scenario.train.lanes
        observation = unpack_floats(turn.observation, lanes, scenario.features)
        action = self.learner.greedy(observation)
        if tick < scenario.training_ticks:
            action = explore(scenario, self.index, tick, action)
            report = self._report = self.learner.report(action)
            require_finite(report.q, tick)
            if scenario.train.central:
                encode = self._messages.encode_report
                post(self._port, STATION, Kind.FEATURES, lambda: encode(report), tuples=lanes)
        self.observation = observation[0]
        return Move(action=pack_bits(action))

    def _learn(self, tick: int, turn: Turn) -> Move:
        train, loss = self.scenario.train, None
        if train.central:
            q_slope = take(self._port, Kind.GRADIENTS, self._messages.decode_slope).get(STATION)
        else:
            loss, q_slope = independent_slope(self._report, unpack_floats(turn.reward, train.lanes))
            require_finite(loss, tick)
            self.loss = loss
        if q_slope is not None:
            self.learner.learn(q_slope, train.learning_rate * settling(self.scenario, tick))
        return Move(loss=loss)
