"""The station's half of a learner: reports come up from the UEs, and gradients go down."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from fogran.arrays import Array, Weights
from fogran.learning.devices import prepare_torch
from fogran.learning.gathering import Gathering, Reports
from fogran.learning.mixing.counterfactual import DenseCounterfactual, PooledCounterfactual
from fogran.learning.mixing.joint import DenseJoint, PooledJoint, StateValue
from fogran.learning.mixing.mixers import Qmix, Qtran, QtranAlt, TeamReports, Vdn
from fogran.learning.networks import descend, initialise
from fogran.problems.subchannels.agents.heads import all_actions
from fogran.problems.subchannels.agents.reports import FEATURES, GRADIENTS, Wanted, require_finite
from fogran.problems.subchannels.agents.schedules import settling
from fogran.runtime.agent import Hub
from fogran.runtime.context import Message
from fogran.runtime.tensors import load_into, weights_of
from fogran.streams import stream


class Station(Hub):
    HORIZON_TICKS = 2048  # a report or a gradient that takes longer is stale
    wanted: ClassVar[Wanted]

    def __init__(self) -> None:
        scenario = self.scenario
        self._device = prepare_torch(scenario.train)
        self.mixer = self.new_mixer()
        initialise(self.mixer, stream(scenario.seed, "station weights"))
        self.mixer.to(self._device)
        # As a group, which may be empty: VDN has nothing to learn here.
        self.optimiser = torch.optim.Adam([{"params": self.mixer.parameters()}], fused=True)
        self.rewards: dict[int, Array] = {}  # by tick
        self.gathering = Gathering()

    def new_mixer(self) -> nn.Module:
        raise NotImplementedError

    def receive(self, message: Message) -> None:
        if message.topic != FEATURES:
            return
        like = self.wanted.report(*self._blank().values()).items()
        report = {name: message.expect(name, each.shape, each.dtype) for name, each in like}
        tick, now = message.sent_tick, self.context.tick
        known = tick == now or tick in self.rewards
        if not (known and self.gathering.add(tick, message.sender, report, now)):
            message.drop("stale")

    def rewarded(self, reward: Array, next_view: None) -> None:
        now, train = self.context.tick, self.scenario.train
        self.rewards[now] = reward
        awaited = [
            name
            for ue, name in enumerate(self.neighbours)
            if self.context.reaches(name) and train.algorithm_of(ue) == self.context.algorithm
        ]
        for tick, reports in self.gathering.ready(awaited, now):
            if tick in self.rewards:
                self._train(tick, reports, self.rewards.pop(tick))
        self.rewards.pop(now - self.HORIZON_TICKS, None)

    def weights(self) -> Weights:
        return weights_of(self.mixer)

    def load_weights(self, weights: Weights) -> None:
        load_into(self.mixer, weights)

    def describe(self) -> dict[str, Any]:
        """`layers` has the width of each layer of each of its networks. VDN has none."""
        return {"layers": [len(each) for each in self.mixer.parameters() if each.ndim == 2]}

    def _train(self, tick: int, reports: Reports, reward: Array) -> None:
        blank = self._blank()
        team = [blank | reports.get(name, {}) for name in self.neighbours]
        stacked = TeamReports(
            **{part: self._tensor(np.stack([each[part] for each in team], 1)) for part in blank}
        )
        stacked.q.requires_grad_()
        rate = self.scenario.train.station_learning_rate * settling(
            self.scenario, self.context.tick
        )
        loss = descend(self.optimiser, self.mixer(stacked, self._tensor(reward)), rate)
        require_finite(loss, tick)
        self.updates += 1
        self.log(loss=loss)
        assert stacked.q.grad is not None
        for ue, name in enumerate(self.neighbours):
            if name in reports:
                self.send(name, GRADIENTS, {"tick": tick, "slope": stacked.q.grad[:, ue]})

    def _blank(self) -> dict[str, Array]:
        """Stands for a UE that sent no report, and for the parts of a report that are not sent."""
        scenario = self.scenario
        silent = np.zeros((scenario.train.lanes, scenario.network.subchannels), bool)
        return {
            "observation": np.zeros((len(silent), scenario.features), np.float32),
            "action": silent,
            "greedy": silent,
            "q": np.zeros(self.wanted.q_shape(scenario), np.float32),
        }

    def _qtran_parts(self, pooled: type[nn.Module], dense: type[nn.Module]) -> tuple[Any, ...]:
        cell, train, features = self.scenario.network, self.scenario.train, self.scenario.features
        sizes = cell.ues, cell.subchannels, features, train.station_hidden
        joint = (pooled if train.joint == "pooled" else dense)(*sizes)
        return joint, StateValue(*sizes[2:]), train.lambda_opt, train.lambda_nopt

    def _tensor(self, values: Array) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)


class VdnStation(Station):
    wanted = Wanted()

    def new_mixer(self) -> nn.Module:
        return Vdn()


class QmixStation(Station):
    wanted = Wanted(observation=True)

    def new_mixer(self) -> nn.Module:
        scenario = self.scenario
        return Qmix(scenario.network.ues, scenario.features, scenario.train.station_hidden)


class QtranStation(Station):
    wanted = Wanted(observation=True, greedy=True)

    def new_mixer(self) -> nn.Module:
        return Qtran(*self._qtran_parts(PooledJoint, DenseJoint))


class QtranAltStation(Station):
    wanted = Wanted(observation=True, greedy=True, all_actions=True)

    def new_mixer(self) -> nn.Module:
        parts = self._qtran_parts(PooledCounterfactual, DenseCounterfactual)
        return QtranAlt(*parts, all_actions(self.scenario.network.subchannels))  # type: ignore[call-arg]
