"""Exploration and learning rates as functions of the tick, so that no node keeps their state."""

import numpy as np

from fogran.arrays import Array
from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.streams import stream


def settling(scenario: SubchannelScenario, tick: int) -> float:
    """1 for the first half of training, then falling to 0."""
    return min(1.0, 2 * (1 - tick / scenario.training_ticks))


def epsilon(scenario: SubchannelScenario, tick: int) -> float:
    train = scenario.train
    if tick >= scenario.training_ticks:
        return 0.0
    progress = min(1.0, tick / (scenario.training_ticks * train.epsilon_fraction))
    return train.epsilon_start + progress * (train.epsilon_end - train.epsilon_start)


def explore(scenario: SubchannelScenario, ue: int, tick: int, greedy: Array) -> Array:
    """The actions [B, C] that this UE plays in training.

    Uniformly random actions put half of the UEs on every subchannel, so the learners hardly see
    an empty or a full band. Drawing each lane's load from 0 to 1 shows them all, and favours
    none. The UEs agree on it through their common seed, with no message.
    """
    train = scenario.train
    lanes, subchannels = greedy.shape
    own = stream(scenario.seed, "exploration", ue, tick)
    coin, load = stream(scenario.seed, "common exploration", tick).random((2, lanes, 1))
    if train.exploration != "together":
        coin = own.random((lanes, 1))
    drawn = own.random(greedy.shape) < (0.5 if train.exploration == "uniform" else load)
    flipped = own.random(greedy.shape) < train.flips * settling(scenario, tick) / subchannels
    return np.where(coin < epsilon(scenario, tick), drawn, greedy) ^ flipped
