"""The double DQN: `ma-ddqn` exchanges experience with its neighbours, `iddqn` does not."""

import copy
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from fogran.arrays import Array, State, Weights
from fogran.learning.batch import Batch
from fogran.learning.devices import prepare_torch
from fogran.learning.networks import DuelingNetwork, descend, follow, initialise
from fogran.learning.replay import SparseReplay
from fogran.plugins import lookup, register
from fogran.problems.association.agents.encodings import Measurements, encoding_of
from fogran.problems.association.agents.learner import BaseLearner
from fogran.problems.association.agents.set_network import SetNetwork
from fogran.problems.association.features.rows import antennas_of
from fogran.problems.association.settings.training import Training
from fogran.runtime.context import Context
from fogran.runtime.tensors import layer_widths, load_into, weights_of

FITTED_TUPLES = 4096
REFIT_GROWTH = 1.1  # in own tuples: so every early episode in many lanes, but few in one lane
LEAST_KEPT = 0.01  # of the decisions whose other vote had no chance
LARGEST_NORM = 1.0  # of a gradient of the `sets` network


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
        self.averaged = copy.deepcopy(self.online) if train.average_share else self.online
        self._sets = isinstance(network, SetNetwork)
        if self._sets:
            self.encoding = Measurements(antennas_of(inputs), train.shortlist)
            self.replay = SparseReplay(train.replay_steps, inputs, self.has_choice)
            self._shortlist = True  # also without one, a tuple that is not kept is masked

    @classmethod
    def reads_sets(cls, scenario: Any) -> bool:
        return bool(scenario.train.network == "sets")

    @classmethod
    def init_arguments(cls, context: Context) -> tuple[Any, ...]:
        train, _, rng, init_rng = super().init_arguments(context)
        inputs = len(encoding_of(context.scenario).names)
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

    def loss(self, batch: Batch) -> Tensor:
        target, action = self._tensor(self.targets(batch)), self._tensor(batch.action, torch.int64)
        q = self.online.train()(self._tensor(batch.observation)).gather(1, action[:, None])[:, 0]
        self.online.eval()
        return nn.functional.mse_loss(q, target)

    def update(self, batch: Batch, learning_rate: float) -> float:
        value = descend(self.optimiser, self.loss(batch), learning_rate, LARGEST_NORM * self._sets)
        if self.averaged is not self.online:
            follow(self.averaged, self.online, 1 / (1 + self.train.average_share * self.updates))
        return value

    def explore(self, observation: Array, step: int) -> tuple[Array, Array]:
        """With `sets`, the likelier vote is kept only as often as the other is made.

        Then yes and no are equally common in every state, so an error in a state's value cannot
        pass for a difference between them, and updates go to the decisions that are still close.
        """
        if not self._sets:
            return super().explore(observation, step)
        gap = np.diff(self._q_of_choices(observation))[:, 0].astype(float)
        temperature, epsilon = self._falling(self.train.temperature, step), self.exploration(step)
        lean = np.tanh(gap / (2 * temperature)) if temperature else np.sign(gap)
        yes_chance = (1 + (1 - epsilon) * lean) / 2
        vote_draw, keep_draw = self.rng.random((2, len(gap)))
        yes = (vote_draw < yes_chance) & self.has_choice(observation)
        chance = np.where(yes, yes_chance, 1 - yes_chance)
        kept = keep_draw * chance < np.maximum(1 - chance, LEAST_KEPT)
        return yes.astype(np.uint8), observation * kept[:, None]

    def learn(self, step: int) -> float | None:
        loss = super().learn(step)
        if loss is not None and isinstance(self.online, DuelingNetwork):
            self._fit_if_due(self.online, step)
        if self.times_due(self.train.target_steps, step):
            self.target.load_state_dict(self.online.state_dict())
        return loss

    def weights(self) -> Weights:
        return weights_of(self.averaged)

    def load_weights(self, weights: Weights) -> None:
        load_into(self.online, weights)
        load_into(self.averaged, weights)

    def trained_weights(self) -> Weights:
        return weights_of(self.online)

    def load_trained_weights(self, weights: Weights) -> None:
        load_into(self.online, weights)

    def state(self) -> State:
        return {}  # a checkpoint keeps the modules that it holds

    def restore(self, state: State) -> None:
        pass

    def describe(self) -> dict[str, Any]:
        main = self.online.score if isinstance(self.online, SetNetwork) else self.online
        return super().describe() | {"layers": layer_widths(main)}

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
