"""Targets and losses, as pure functions of a batch of n tuples with A actions."""

import numpy as np

from fogran.arrays import Array


def double_dqn_target(
    reward: Array, done: Array, discount: float, next_q: Array, next_target_q: Array
) -> Array:
    """Eq. 16's target [n]: the online Q [n, A] picks the next action, the target Q values it."""
    best = next_target_q.take(_places(next_q, next_q.argmax(axis=1)))
    best[done] = 0
    return reward + discount * best


def td_error(q: Array, action: Array, target: Array) -> Array:
    return q.take(_places(q, action)) - target


def _places(q: Array, action: Array) -> Array:
    """Where each row's action is in the flattened `q`, which is quicker to index."""
    return np.arange(0, q.size, q.shape[1]) + action
