"""What a FAP asks of its learner, and a base class that supplies all but the learning itself."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.random import Generator

from fogran.arrays import Array, State
from fogran.learning.batch import Batch
from fogran.learning.losses import double_dqn_target, td_error
from fogran.learning.replay import Replay
from fogran.problems.association.settings.training import Training

__all__ = ["ACTIONS", "BaseLearner", "Batch", "Learner"]

# Each action's chance of a yes vote, by `train.actions`.
ACTIONS = {2: {"no": 0.0, "yes": 1.0}, 4: {"skip": 0.0, "no": 0.0, "maybe": 0.5, "yes": 1.0}}
SLOWEST = 0.01  # of the learning rate: where annealing ends, and the rate once training is over


class Learner(Protocol):
    """Built as `(train, inputs, rng, init_rng)`; `init_rng` is for the initial weights alone.

    `step` counts the steps so far over all lanes, and passes `train.steps` while a testbed serves.
    """

    shares: ClassVar[bool]  # whether the FAP exchanges experience
    updates: int

    def act(self, observation: Array, step: int) -> Array:
        """[L, D] -> exploring actions, uint8 [L]."""

    def votes(self, action: Array) -> Array:
        """Actions -> bool [L]. May draw."""

    def greedy_votes(self, observation: Array, rng: Generator) -> Array:
        """[L, D] -> bool [L], without exploring and without changing the learner."""

    def q_values(self, observation: Array) -> Array:
        """[L, D] -> [L, A]"""

    def remember(self, batch: Batch, source: int, own: bool) -> None:
        """Keep the tuples of FAP `source`."""

    def learn(self, step: int) -> float | None:
        """Called once a tick: make the updates that are due, and give their loss."""

    def surprise(self, batch: Batch) -> Array:
        """|TD error| [n], without changing the learner."""

    def exploration(self, step: int) -> float: ...

    def weights(self) -> dict[str, Array]: ...

    def load_weights(self, weights: dict[str, Array]) -> None: ...

    def state(self) -> State:
        """All that `restore` needs to continue bit for bit."""

    def restore(self, state: State) -> None: ...

    def describe(self) -> dict[str, Any]: ...

    def replay_summary(self, samples: int) -> dict[str, Any]: ...


class BaseLearner(ABC):
    """Exploration, replay, the update schedule and checkpoints, all as `train` sets them.

    A subclass writes `q_values` and `update`, and keeps its arrays in `self.parameters`
    (or else overrides `weights` and `load_weights`).
    """

    shares: ClassVar[bool] = True

    def __init__(self, train: Training, inputs: int, rng: Generator, init_rng: Generator) -> None:
        self.train, self.inputs, self.rng, self.updates = train, inputs, rng, 0
        self._shortlist = train.shortlist and train.observation == "extended"
        one_step = train.returns == "one-step"  # then a forced step still passes value along
        useful = self.has_choice if self._shortlist and not one_step else None
        self.replay = Replay(train.replay_steps, inputs, one_step, useful)
        self.parameters: dict[str, Array] = {}
        self._yes_chance = np.array(list(ACTIONS[train.actions].values()))

    @abstractmethod
    def q_values(self, observation: Array) -> Array:
        """[L, D] -> [L, A]"""

    @abstractmethod
    def update(self, batch: Batch, learning_rate: float) -> float:
        """Move Q(observation, action) towards `self.targets(batch)`, and give the loss."""

    def target_q_values(self, observation: Array) -> Array:
        """The values of next observations. Override it to use a target network."""
        return self.q_values(observation)

    def has_choice(self, observation: Array) -> Array:
        """bool [L]. Off the shortlist, where the first feature is −1, the action is always 0."""
        return (observation[:, 0] > -0.99) | (not self._shortlist)

    def targets(self, batch: Batch) -> Array:
        following, done = batch.next_observation, batch.done
        if following is None or done is None:
            return batch.reward
        next_q = self.q_values(following), self._target_q_values(following, batch.number)
        if self._shortlist:
            next_q[0][~self.has_choice(following), 1:] = -np.inf
        return double_dqn_target(batch.reward, done, self.train.discount, *next_q)

    def act(self, observation: Array, step: int) -> Array:
        lanes, actions = len(observation), self.train.actions
        temperature = self._falling(self.train.temperature, step)
        # With this noise, the argmax is a Boltzmann draw.
        noise = temperature and temperature * self.rng.gumbel(size=(lanes, actions))
        epsilon, draw = self._falling(self.train.epsilon, step), self.rng.random(lanes)
        uniform = draw < epsilon
        action = np.zeros(lanes, np.uint8)
        if np.count_nonzero(uniform) < lanes:
            action[:] = (self._q_of_choices(observation) + noise).argmax(axis=1)
        action[uniform] = draw[uniform] / epsilon * actions
        return action * self.has_choice(observation)

    def votes(self, action: Array) -> Array:
        return self._votes(action, self.rng)

    def greedy_votes(self, observation: Array, rng: Generator) -> Array:
        action = self._q_of_choices(observation).argmax(axis=1)
        return self._votes(action * self.has_choice(observation), rng)

    def exploration(self, step: int) -> float:
        """ε: the chance of a uniform action."""
        return self._falling(self.train.epsilon, step)

    def remember(self, batch: Batch, source: int, own: bool) -> None:
        self.replay.add(batch, source, own)

    def learn(self, step: int) -> float | None:
        train = self.train
        due = self.times_due(train.update_steps, step)
        if not due or step < train.warmup_steps or not self.replay.own_tuples:
            return None
        left = 1 - step / train.steps if train.anneal else float(step <= train.steps)
        learning_rate, loss = train.learning_rate * max(left, SLOWEST), 0.0
        for _ in range(due):
            batch = self.replay.sample(train.batch, self.rng, train.include_newest)
            loss += self.update(batch, learning_rate)
            self.updates += 1
        return loss / due

    def times_due(self, period_steps: float, step: int) -> int:
        """How many multiples of the period the tick that ends at `step` has reached."""
        return math.floor(step / period_steps) - math.floor(
            (step - self.train.lanes) / period_steps
        )

    def surprise(self, batch: Batch) -> Array:
        one_step = batch.done is not None
        q = (self.q_values if one_step else self._q_of_choices)(batch.observation)
        error = td_error(q, batch.action, self.targets(batch))
        return np.abs(error) * (self.has_choice(batch.observation) | one_step)

    def weights(self) -> dict[str, Array]:
        return {name: array.copy() for name, array in self.parameters.items()}

    def load_weights(self, weights: dict[str, Array]) -> None:
        for name, array in self.parameters.items():
            array[...] = weights[name]

    def state(self) -> State:
        return {
            "weights": self.weights(),
            "replay": self.replay.state(),
            "rng": self.rng.bit_generator.state,
            "updates": self.updates,
        }

    def restore(self, state: State) -> None:
        self.load_weights(state["weights"])
        self.replay.restore(state["replay"])
        self.rng.bit_generator.state, self.updates = state["rng"], state["updates"]

    def describe(self) -> dict[str, Any]:
        return {
            "layers": [self.inputs, self.train.actions],
            "parameters": sum(array.size for array in self.weights().values()),
            "actions": list(ACTIONS[self.train.actions]),
        }

    def replay_summary(self, samples: int) -> dict[str, Any]:
        return self.replay.summary(samples)

    def _q_of_choices(self, observation: Array) -> Array:
        """Q-values, but zeros where there is no choice, which in a large network is most rows."""
        if not self._shortlist:
            return self.q_values(observation)
        q = np.zeros((len(observation), self.train.actions), np.float32)
        if len(rows := np.flatnonzero(self.has_choice(observation))):
            q[rows] = self.q_values(observation[rows])
        return q

    def _target_q_values(self, following: Array, numbers: Array | None) -> Array:
        return self.target_q_values(following)

    def _votes(self, action: Array, rng: Generator) -> Array:
        return rng.random(len(action)) < self._yes_chance[action]

    def _falling(self, ends: tuple[float, float], step: int) -> float:
        progress = min(step / (self.train.steps * self.train.explore_share), 1)
        return ends[0] * (1 - progress) + ends[1] * progress
