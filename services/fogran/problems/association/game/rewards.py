"""Rewards. Each is called after a step and gives [N], the same for every FAP."""

import numpy as np

from fogran.arrays import Array
from fogran.plugins import register
from fogran.problems.association.game.episode import Episode


@register("reward", "paper")
def paper(episode: Episode) -> Array:
    """Eq. 17 with r_min = 0: power and delay are charged at every step, UEs paid at the last."""
    totals = episode.totals
    cost = totals.power_w / episode.scenario.network.power_limit_w + totals.delay_share
    return np.where(episode.done, totals.served, 0) - cost


@register("reward", "gain")
def gain(episode: Episode) -> Array:
    """The change in served UEs, less the weighted changes in power and delay."""
    now, before, scenario = episode.totals, episode.previous, episode.scenario
    power = (now.power_w - before.power_w) / scenario.network.power_limit_w
    delay = now.delay_share - before.delay_share
    cost = scenario.train.power_weight * power + scenario.train.delay_weight * delay
    return now.served - before.served - cost
