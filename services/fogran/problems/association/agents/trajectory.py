"""A FAP's own steps as tuples, and the copy of the shared reward that completes its peers'."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fogran.arrays import Array, State
from fogran.learning.batch import Batch
from fogran.problems.association.settings.scenario import AssociationScenario

HORIZON_TICKS = 2048  # a tuple that arrives later than this, or four episodes if longer, is stale


class NewTuples(NamedTuple):
    """Tuples in (tick, lane) order."""

    first_tick: int
    ticks: int
    batch: Batch


class Trajectory:
    def __init__(self, scenario: AssociationScenario) -> None:
        self._train, self._episode_ticks = scenario.train, scenario.episode_ticks
        self._horizon = max(HORIZON_TICKS, 4 * self._episode_ticks)
        # By tick % horizon: the tick, and its rewards [lanes], or returns under whole episodes.
        self._targets: dict[int, tuple[int, Array]] = {}
        self._steps: list[tuple[Array, Array]] = []  # (observation, action), not yet made tuples
        self._rewards: list[Array] = []
        self._latest_tick = -1

    def acted(self, tick: int, observation: Array, action: Array) -> None:
        self._steps.append((observation, action))
        self._latest_tick = tick

    def rewarded(self, reward: Array, next_observation: Array | None) -> NewTuples | None:
        """Complete the latest step; without a next observation it ended the episode."""
        if not self._steps:  # the FAP has just rejoined
            return None
        self._rewards.append(reward)
        one_step = self._train.returns == "one-step"
        if not one_step and next_observation is not None:
            return None
        targets = np.array(self._rewards)
        for step in reversed(range(len(targets) - 1)):
            targets[step] += np.float32(self._train.discount) * targets[step + 1]
        first_tick = self._latest_tick + 1 - len(targets)
        self._keep(range(first_tick, self._latest_tick + 1), targets)
        observation, action = map(_joined, zip(*self._steps, strict=True))
        self._steps, self._rewards = [], []
        batch = self.batch(observation, action, targets.ravel(), next_observation)
        return NewTuples(first_tick, len(targets), batch)

    def batch(
        self, observation: Array, action: Array, target: Array, following: Array | None
    ) -> Batch:
        if self._train.returns == "episode":
            return Batch(observation, action, target)
        done = np.zeros(len(action), bool)
        if following is None:
            return Batch(observation, action, target, np.zeros_like(observation), ~done)
        return Batch(observation, action, target, following, done)

    def targets(self, first_tick: int, count: int) -> Array | None:
        """[count * lanes], or None if this FAP missed or has forgotten one of those ticks."""
        rows = []
        for tick in range(first_tick, first_tick + count):
            kept = self._targets.get(tick % self._horizon)
            if kept is None or kept[0] != tick:
                return None
            rows.append(kept[1])
        return _joined(rows)

    def state(self) -> State:
        kept = [self._targets[place] for place in sorted(self._targets)]
        targets = np.array([row for _, row in kept], np.float32).reshape(-1, self._train.lanes)
        return {"ticks": np.array([tick for tick, _ in kept], np.int64), "targets": targets}

    def restore(self, state: State) -> None:
        self._keep(state["ticks"].tolist(), state["targets"])

    def _keep(self, ticks: Iterable[int], targets: Array) -> None:
        rows = targets.copy()  # a learner or a strategy may change the batch that it is given
        for index, tick in enumerate(ticks):
            self._targets[tick % self._horizon] = tick, rows[index]


def _joined(ticks: Sequence[Array]) -> Array:
    return np.concatenate(ticks) if len(ticks) > 1 else ticks[0].copy()
