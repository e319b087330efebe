"""How a UE's outputs stand for the values of its actions, each a bool [C] of subchannels in use.

In both heads a value is linear in the outputs: Q(u) = outputs · selector(u).
"""

from functools import cached_property
from typing import Protocol

import numpy as np

from fogran.arrays import Array


class Head(Protocol):
    outputs: int

    @property
    def names(self) -> list[str]:
        """Of the outputs."""

    def contenders(self, outputs: Array) -> Array:
        """[outputs] -> actions [A, C] among which is the best."""

    def greedy(self, outputs: Array) -> Array:
        """[B, outputs] -> the actions of highest value, [B, C]."""

    def selector(self, action: Array) -> Array:
        """[..., C] -> float32 [..., outputs]."""


def all_actions(subchannels: int) -> Array:
    """bool [2^C, C]: row k is k in binary."""
    return (np.arange(2**subchannels)[:, None] >> np.arange(subchannels) & 1).astype(bool)


def action_name(action: Array) -> str:
    return "+".join(map(str, np.flatnonzero(action))) or "silent"


class TableHead:
    """The paper's head: one output for each of `actions` [A, C]."""

    def __init__(self, actions: Array) -> None:
        self.outputs, subchannels = actions.shape
        self._actions = actions
        self._powers = 2 ** np.arange(subchannels)
        self._codes = actions @ self._powers

    @cached_property
    def names(self) -> list[str]:
        return [action_name(action) for action in self._actions]

    def contenders(self, outputs: Array) -> Array:
        return self._actions

    def greedy(self, outputs: Array) -> Array:
        return self._actions[outputs.argmax(-1)]

    def selector(self, action: Array) -> Array:
        return ((action @ self._powers)[..., None] == self._codes).astype(np.float32)


class RankedHead:
    """2C + 1 outputs: a score for each subchannel in use, plus one for how many are in use.

    The best action with k subchannels takes the k highest scores, so a sort finds the exact
    maximum over all 2^C actions. No count is favoured.
    """

    def __init__(self, subchannels: int) -> None:
        self.outputs = 2 * subchannels + 1
        self._subchannels = subchannels

    @cached_property
    def names(self) -> list[str]:
        scores = [f"subchannel {index}" for index in range(self._subchannels)]
        return scores + [f"{count} in use" for count in range(self._subchannels + 1)]

    def contenders(self, outputs: Array) -> Array:
        rank = np.argsort(-outputs[: self._subchannels], kind="stable").argsort()
        return rank < np.arange(self._subchannels + 1)[:, None]

    def greedy(self, outputs: Array) -> Array:
        scores, by_count = np.split(outputs, [self._subchannels], axis=-1)
        order = np.argsort(-scores, axis=-1, kind="stable")
        totals = by_count.copy()
        totals[:, 1:] += np.take_along_axis(scores, order, axis=-1).cumsum(-1)
        return order.argsort(-1) < totals.argmax(-1)[:, None]

    def selector(self, action: Array) -> Array:
        count = action.sum(-1, keepdims=True) == np.arange(self._subchannels + 1)
        return np.concatenate([action, count], axis=-1, dtype=np.float32)
