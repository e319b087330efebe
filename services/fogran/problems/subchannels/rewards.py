"""Rewards and measures of one step, from its choices `on` [B, N, C] and its rates [B, N]."""

import numpy as np

from fogran.arrays import Array
from fogran.problems.subchannels.settings import GlobalReward, SubchannelScenario


def global_reward_bps(weights: GlobalReward, rates_bps: Array) -> Array:
    """[B]: α · mean − β · population standard deviation, the paper's eq. 8."""
    return weights.mean_weight * rates_bps.mean(-1) - weights.spread_weight * rates_bps.std(-1)


def individual_rewards_bps(on: Array, rates_bps: Array) -> Array:
    """[B, N]: a UE's own rate if it uses exactly one subchannel, else the lowest rate of any."""
    return np.where(on.sum(-1) == 1, rates_bps, rates_bps.min(-1, keepdims=True))


def training_rewards_bps(scenario: SubchannelScenario, on: Array, rates_bps: Array) -> Array:
    """[B, N]: what each UE learns from. Its columns are equal unless the reward is individual."""
    name = scenario.train.reward_name
    if name == "individual":
        return individual_rewards_bps(on, rates_bps)
    shared = global_reward_bps(scenario.reward, rates_bps)
    if name == "team":
        shared = shared + individual_rewards_bps(on, rates_bps).mean(-1)
    return np.broadcast_to(shared[:, None], rates_bps.shape)


def measures(scenario: SubchannelScenario, on: Array, rates_bps: Array) -> dict[str, Array]:
    """One value a placement for each measure."""
    lowest_bps = rates_bps.min(-1)
    return {
        "success": (lowest_bps >= scenario.radio.required_rate_bps).astype(float),
        "mean_rate_bps": rates_bps.mean(-1),
        "min_rate_bps": lowest_bps,
        "global_reward_bps": global_reward_bps(scenario.reward, rates_bps),
        "subchannels_per_ue": on.sum(-1).mean(-1),
    }
