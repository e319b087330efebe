"""The dueling double DQN: `ma-ddqn` exchanges experience with its neighbours, `iddqn` does not."""

from typing import Any

import numpy as np
from numpy.random import Generator

from fogran.arrays import Array, State
from fogran.learning.devices import prepare_torch
from fogran.learning.losses import squared_loss
from fogran.learning.memo import Memo
from fogran.learning.networks import DuelingNetwork
from fogran.learning.optimiser import Adam
from fogran.learning.replay import MOST_PER_STEP
from fogran.plugins import register
from fogran.problems.association.agents.learner import BaseLearner, Batch
from fogran.problems.association.settings.training import Training

FITTED_TUPLES = 4096
REFIT_GROWTH = 1.1  # in own tuples: so every early episode in many lanes, but few in one lane


@register("learner", "ma-ddqn")
class DoubleDQN(BaseLearner):
    def __init__(self, train: Training, inputs: int, rng: Generator, init_rng: Generator) -> None:
        super().__init__(train, inputs, rng, init_rng)
        device = prepare_torch(train)
        self.online, self.target = (
            DuelingNetwork(inputs, train.hidden, train.actions, device) for _ in range(2)
        )
        self.online.initialise(init_rng)
        self.target.parameters.copy_(self.online.parameters)
        self._adam = Adam(self.online.parameters)
        self._fitted_at = 0  # own tuples at the latest fit
        # Remembering pays only where tuples are drawn again before the next copy. It is not safe
        # in a plug-in's subclass, which may move the target network at any time.
        draws = train.batch * train.target_steps / train.update_steps
        pays = train.returns == "one-step" and draws > 2 * train.replay_steps
        remembers = pays and type(self) in (DoubleDQN, IndependentDQN)
        self._memo = Memo(MOST_PER_STEP * train.replay_steps if remembers else 0, train.actions)

    def q_values(self, observation: Array) -> Array:
        return self.online(observation)

    def target_q_values(self, observation: Array) -> Array:
        return self.target(observation)

    @np.errstate(all="ignore")  # a network that diverges is reported by its loss
    def update(self, batch: Batch, learning_rate: float) -> float:
        target = self.targets(batch)
        q, inputs = self.online.forward(batch.observation)
        loss, slope = squared_loss(q, batch.action, target)
        gradient = self.online.backward(inputs, slope)
        self._adam.step(gradient, learning_rate, self.train.weight_decay)
        return loss

    def learn(self, step: int) -> float | None:
        loss = super().learn(step)
        if loss is not None:
            self._fit_if_due(step)
        if self.times_due(self.train.target_steps, step):
            self.target.parameters.copy_(self.online.parameters)
            self._memo.forget()
        return loss

    def weights(self) -> dict[str, Array]:
        return self.online.weights()

    def load_weights(self, weights: dict[str, Array]) -> None:
        self.online.load_weights(weights)

    def state(self) -> State:
        return super().state() | {
            "target": self.target.weights(),
            "adam": self._adam.state(),
            "memo": self._memo.state(),
            "fitted_at": self._fitted_at,
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self.target.load_weights(state["target"])
        self._adam.restore(state["adam"])
        self._memo.restore(state.get("memo"))
        self._fitted_at = state.get("fitted_at", 0)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"layers": self.online.widths}

    def _fit_if_due(self, step: int) -> None:
        """Early on, least squares takes far more from a few episodes than gradient steps do."""
        train, own = self.train, self.replay.own_tuples
        if not train.fit_steps or train.returns != "episode" or step > train.steps:
            return
        again = step <= train.fit_steps and own >= REFIT_GROWTH * self._fitted_at
        if again or not self._fitted_at:  # in many lanes, one episode outlasts `fit_steps`
            batch, self._fitted_at = self.replay.distinct(FITTED_TUPLES, self.rng), own
            self.online.fit_last_layer(batch.observation, batch.action, self.targets(batch))

    def _target_q_values(self, following: Array, numbers: Array | None) -> Array:
        if numbers is None or not len(self._memo):
            return self.target_q_values(following)
        return self._memo.values(numbers, lambda rows: self.target_q_values(following[rows]))


@register("learner", "iddqn")
class IndependentDQN(DoubleDQN):
    shares = False
