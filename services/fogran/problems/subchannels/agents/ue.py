"""A UE's agent: it chooses its subchannels, and learns alone or through the station."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from fogran.arrays import Array, Weights
from fogran.learning.devices import prepare_torch
from fogran.learning.networks import DuelingNetwork, descend, initialise
from fogran.problems.subchannels.agents.heads import (
    RankedHead,
    TableHead,
    action_name,
    all_actions,
)
from fogran.problems.subchannels.agents.reports import FEATURES, GRADIENTS, Wanted, require_finite
from fogran.problems.subchannels.agents.schedules import epsilon, explore, settling
from fogran.problems.subchannels.agents.station import (
    QmixStation,
    QtranAltStation,
    QtranStation,
    Station,
    VdnStation,
)
from fogran.problems.subchannels.cell import UeView, feature_names
from fogran.runtime.agent import Agent
from fogran.runtime.context import Message
from fogran.runtime.tensors import layer_widths, load_into, weights_of
from fogran.streams import stream

_OUTPUT_SCALE = 0.1  # small first values, so that experience and not chance ranks the actions


class Ue(Agent):
    """Independent Q-learning, or with a `Hub` its half of a factorised team value."""

    Hub: ClassVar[type[Station] | None] = None
    plays_alone = must_update = True

    def __init__(self) -> None:
        scenario = self.scenario
        train, subchannels = scenario.train, scenario.network.subchannels
        self._device = prepare_torch(train)
        is_table = scenario.head_name == "table"
        head = TableHead(all_actions(subchannels)) if is_table else RankedHead(subchannels)
        self._head, self._wanted = head, self.Hub.wanted if self.Hub else Wanted()
        self.network = DuelingNetwork(scenario.features, train.hidden, head.outputs)
        initialise(self.network, stream(scenario.seed, "ue weights", self.index))
        for tensor in self.network.layers[-1].parameters():
            tensor.detach().mul_(_OUTPUT_SCALE)
        self.network.to(self._device)
        if self.training:
            self.optimiser = torch.optim.Adam(self.network.parameters(), fused=True)
        listed = (
            all_actions(subchannels)
            if self._wanted.all_actions
            else np.zeros((0, subchannels), bool)
        )
        self._listed = self._tensor(head.selector(listed))  # [A or 0, outputs]
        # By tick, until it has learnt from them: the observation, the action and the greedy action.
        self.pending: dict[int, tuple[Array, Array, Array]] = {}
        self._latest: Tensor | None = None  # this tick's values with their graph, until an update

    def act(self, view: UeView) -> Array:
        scenario, tick = self.scenario, self.context.tick
        with torch.set_grad_enabled(self.training):
            outputs = self.network(self._tensor(view.observation))
        greedy = self._head.greedy(outputs.numpy(force=True))
        if not self.training:
            return greedy
        self.log(exploration=epsilon(scenario, tick))
        if tick >= scenario.training_ticks:
            return greedy
        action = explore(scenario, self.index, tick, greedy)
        self.pending[tick] = view.observation, action, greedy
        self.pending.pop(tick - Station.HORIZON_TICKS, None)
        self._latest = self._values(outputs, action, greedy)
        if self.Hub and self.hub:
            q = self._latest.numpy(force=True)
            require_finite(q, tick)
            report = self._wanted.report(view.observation, action, greedy, q)
            self.send(self.hub, FEATURES, report, tuples=len(q))
        return action

    def rewarded(self, reward: Array, next_view: None) -> None:
        if not self.Hub and self.context.tick in self.pending:
            error = self._take_values(self.context.tick)[:, 0] - self._tensor(reward)
            loss = self._descend(error.square().mean())
            require_finite(loss, self.context.tick)
            self.log(loss=loss)
        self._latest = None

    def receive(self, message: Message) -> None:
        """The station's slope for each reported value: the rest of one undivided graph."""
        if message.topic != GRADIENTS or not self.Hub:
            return
        tick = int(message.expect("tick", (), np.int64))
        slope = message.expect("slope", self._wanted.q_shape(self.scenario))
        if tick in self.pending:
            self._descend((self._take_values(tick) * self._tensor(slope)).sum())
        else:
            message.drop("stale")

    def weights(self) -> Weights:
        return weights_of(self.network)

    def load_weights(self, weights: Weights) -> None:
        load_into(self.network, weights)

    def describe(self) -> dict[str, Any]:
        return {"layers": layer_widths(self.network), "actions": self._head.names}

    def input_names(self) -> list[str]:
        return feature_names(self.scenario)

    def observation_of(self, view: UeView) -> Array:
        return view.observation

    @torch.no_grad()
    def values_of(self, observation: Array) -> tuple[list[str], Array, bool]:
        """Of every action or, with the `ranked` head, of the best for each count in use."""
        outputs = self.network(self._tensor(observation[None]))[0].numpy(force=True)
        actions = self._head.contenders(outputs)
        return list(map(action_name, actions)), self._head.selector(actions) @ outputs, True

    def _take_values(self, tick: int) -> Tensor:
        """A pending step's values under the present weights, to learn from once."""
        observation, action, greedy = self.pending.pop(tick)
        latest, self._latest = self._latest, None
        if latest is not None and tick == self.context.tick:
            return latest
        return self._values(self.network(self._tensor(observation)), action, greedy)

    def _values(self, outputs: Tensor, action: Array, greedy: Array) -> Tensor:
        """[B, values]: Q of the action, then of the greedy one and of every action, if wanted."""
        actions = np.stack([action, greedy] if self._wanted.greedy else [action], axis=1)
        chosen = (self._tensor(self._head.selector(actions)) * outputs[:, None]).sum(2)
        if not self._wanted.all_actions:
            return chosen
        return torch.cat([chosen, outputs @ self._listed.T], dim=1)

    def _descend(self, loss: Tensor) -> float:
        self.updates += 1
        rate = self.scenario.train.learning_rate * settling(self.scenario, self.context.tick)
        return descend(self.optimiser, loss, rate)

    def _tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(self._device)


class VdnUe(Ue):
    Hub = VdnStation


class QmixUe(Ue):
    Hub = QmixStation


class QtranUe(Ue):
    Hub = QtranStation


class QtranAltUe(Ue):
    Hub = QtranAltStation


AGENTS: dict[str, type[Agent]] = {
    "iql": Ue,
    "vdn": VdnUe,
    "qmix": QmixUe,
    "qtran": QtranUe,
    "qtran-alt": QtranAltUe,
}
