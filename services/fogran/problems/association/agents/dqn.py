"""The double DQN: `ma-ddqn` exchanges experience with its neighbours, `iddqn` does not."""

import copy
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor, nn

from fogran.arrays import Array, State, Weights
from fogran.learning.batch import Batch
from fogran.learning.devices import prepare_torch
from fogran.learning.networks import DuelingNetwork, descend, initialise
from fogran.plugins import lookup, register
from fogran.problems.association.agents.learner import BaseLearner
from fogran.problems.association.settings.training import Training
from fogran.runtime.context import Context
from fogran.runtime.tensors import layer_widths, load_into, weights_of

FITTED_TUPLES = 4096
REFIT_GROWTH = 1.1  # in own tuples: so every early episode in many lanes, but few in one lane


@register("network", "mlp")
def mlp(train: Training, inputs: int, rng: Generator) -> nn.Module:
    network = DuelingNetwork(inputs, train.hidden, train.actions)
    initialise(network, rng)
    return network


class DoubleDQN(BaseLearner):
    """`network` is any module from observations [n, D] to Q-values [n, A]."""

    def __init__(
        self, train: Training, inputs: int, rng: Generator, init_rng: Generator, network: nn.Module
    ) -> None:
        super().__init__(train, inputs, rng, init_rng)
        self._device = prepare_torch(train)
        self.online = network.to(self._device).eval()
        self.target = copy.deepcopy(self.online)
        self.optimiser = torch.optim.AdamW(
            self.online.parameters(), weight_decay=train.weight_decay, fused=True
        )
        self.fitted_at = 0  # own tuples at the latest fit

    @classmethod
    def init_arguments(cls, context: Context) -> tuple[Any, ...]:
        train, inputs, rng, init_rng = super().init_arguments(context)
        return (
            train,
            inputs,
            rng,
            init_rng,
            lookup("network", train.network)(train, inputs, init_rng),
        )

    @torch.no_grad()
    def q_values(self, observation: Array) -> Array:
        return self.online(self._tensor(observation)).numpy(force=True)

    @torch.no_grad()
    def target_q_values(self, observation: Array) -> Array:
        return self.target(self._tensor(observation)).numpy(force=True)

    def update(self, batch: Batch, learning_rate: float) -> float:
        target, action = self._tensor(self.targets(batch)), self._tensor(batch.action, torch.int64)
        q = self.online.train()(self._tensor(batch.observation)).gather(1, action[:, None])[:, 0]
        self.online.eval()
        return descend(self.optimiser, nn.functional.mse_loss(q, target), learning_rate)

    def learn(self, step: int) -> float | None:
        loss = super().learn(step)
        if loss is not None and isinstance(self.online, DuelingNetwork):
            self._fit_if_due(self.online, step)
        if self.times_due(self.train.target_steps, step):
            self.target.load_state_dict(self.online.state_dict())
        return loss

    def weights(self) -> Weights:
        return weights_of(self.online)

    def load_weights(self, weights: Weights) -> None:
        load_into(self.online, weights)

    def state(self) -> State:
        return {}  # a checkpoint keeps the modules that it holds

    def restore(self, state: State) -> None:
        pass

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"layers": layer_widths(self.online)}

    def _fit_if_due(self, network: DuelingNetwork, step: int) -> None:
        """Early on, least squares takes far more from a few episodes than gradient steps do."""
        train, own = self.train, self.replay.own_tuples
        if not train.fit_steps or train.returns != "episode" or step > train.steps:
            return
        again = step <= train.fit_steps and own >= REFIT_GROWTH * self.fitted_at
        if again or not self.fitted_at:  # in many lanes, one episode outlasts `fit_steps`
            batch, self.fitted_at = self.replay.distinct(FITTED_TUPLES, self.rng), own
            columns = batch.observation, batch.action, self.targets(batch)
            network.fit_last_layer(*map(self._tensor, columns))

    def _tensor(self, values: Array, dtype: torch.dtype = torch.float32) -> Tensor:
        # A copy always has the same alignment, on which the rounding of products depends.
        return torch.tensor(values, dtype=dtype, device=self._device)


class IndependentDQN(DoubleDQN):
    shares = False
