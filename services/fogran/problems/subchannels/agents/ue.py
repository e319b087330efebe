"""A UE's half of the learner: its own network and optimiser."""

from typing import NamedTuple

import numpy as np
import torch

from fogran.arrays import Array, State
from fogran.learning.networks import DuelingNetwork
from fogran.learning.optimiser import Adam
from fogran.problems.subchannels.agents.heads import Head

_OUTPUT_SCALE = 0.1  # small first values, so that experience and not chance ranks the actions


class Report(NamedTuple):
    """What central training needs from one UE."""

    observation: Array  # [B, D]
    action: Array  # [B, C]
    greedy: Array  # [B, C]
    q: Array  # [B, K]: of the action, then of the greedy one and of every action, if wanted


class Wanted(NamedTuple):
    """What a learner needs of a report, beyond the value of the action played."""

    observation: bool = False
    greedy: bool = False  # the greedy action and its value, and the action played
    actions: Array | None = None  # [A, C]; only with `greedy`

    @property
    def values(self) -> int:
        return 1 + self.greedy + (0 if self.actions is None else len(self.actions))


class UeLearner:
    """A step is `greedy`, then `report`, then `learn`; all three share one forward pass."""

    def __init__(
        self,
        features: int,
        hidden: tuple[int, ...],
        head: Head,
        wanted: Wanted,
        rng: np.random.Generator,
        device: str = "cpu",
    ) -> None:
        self.network = DuelingNetwork(features, hidden, head.outputs, torch.device(device))
        self.network.initialise(rng)
        weights = self.network.weights()
        for name in list(weights)[-2:]:
            weights[name] *= _OUTPUT_SCALE
        self.network.load_weights(weights)
        self.optimiser = Adam(self.network.parameters)
        self.head, self._wanted = head, wanted
        listed = np.zeros((0, head.outputs), np.float32)
        self._listed = listed if wanted.actions is None else head.selector(wanted.actions)

    def greedy(self, observation: Array) -> Array:
        """[B, D] -> bool [B, C]."""
        self._observation = observation
        self._outputs, self._inputs = self.network.forward(observation)
        self._greedy = self.head.greedy(self._outputs)
        return self._greedy

    def q_values(self, observation: Array) -> tuple[Array, Array]:
        """[D] -> the head's contenders [A, C] and their values. Leaves a step in progress alone."""
        outputs = self.network(observation[None])[0]
        actions = self.head.contenders(outputs)
        return actions, self.head.selector(actions) @ outputs

    def report(self, action: Array) -> Report:
        actions = [action, self._greedy] if self._wanted.greedy else [action]
        self._selectors = self.head.selector(np.stack(actions, axis=1))  # [B, 1 or 2, outputs]
        chosen = np.einsum("bko,bo->bk", self._selectors, self._outputs)
        q = np.concatenate([chosen, self._outputs @ self._listed.T], axis=1)
        return Report(self._observation, action, self._greedy, q)

    def gradient(self, q_slope: Array) -> torch.Tensor:
        """The loss's gradient for this network, from its slope [B, K] for the reported values."""
        chosen, listed = np.split(q_slope, [self._selectors.shape[1]], axis=1)
        slope = np.einsum("bk,bko->bo", chosen, self._selectors) + listed @ self._listed
        return self.network.backward(self._inputs, slope)

    def learn(self, q_slope: Array, learning_rate: float) -> None:
        self.optimiser.step(self.gradient(q_slope), learning_rate)

    def state(self) -> State:
        return {"weights": self.network.weights(), "optimiser": self.optimiser.state()}

    def restore(self, state: State) -> None:
        self.network.load_weights(state["weights"])
        self.optimiser.restore(state["optimiser"])


def independent_slope(report: Report, reward: Array) -> tuple[float, Array]:
    """Independent Q-learning's squared error against `reward` [B], and its slope [B, 1]."""
    error = report.q - reward[:, None]
    return float(np.square(error).mean()), 2 * error / len(error)
