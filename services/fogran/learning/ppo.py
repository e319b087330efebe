"""Proximal policy optimisation (Schulman et al. 2017), for a choice between no and yes."""

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Bernoulli

from fogran.arrays import Array


def ppo_loss(
    logit: Tensor,
    played_logit: Tensor,
    yes: Tensor,
    advantage: Tensor,
    clip: float,
    entropy_weight: float,
) -> Tensor:
    """−mean(min(r A, clip(r, 1 ± ε) A) + c H), where r is the action's chance now over its chance
    when it was played, and H the entropy. All are [n]; a logit is the log odds of yes."""
    now, then = (Bernoulli(logits=each, validate_args=False) for each in (logit, played_logit))
    ratio = (now.log_prob(yes) - then.log_prob(yes)).exp()
    gain = torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
    return -(gain + entropy_weight * now.entropy()).mean()


def advantages(
    reward: Array, chose: Array, values: Array, discount: float, gae_lambda: float
) -> Array:
    """Generalised advantage estimates (Schulman et al. 2016) of the n decisions in whole episodes.

    `reward` and the bool `chose` are [lanes, steps]. `values` and the result are [n], in the order
    of `reward[chose]`. A step without a choice has no value, and only passes its reward back.
    """
    value, advantage = np.zeros((2, *reward.shape), np.float32)
    value[chose] = values
    following = np.zeros(len(reward), np.float32)  # the λ-return from the next step on
    for step in reversed(range(reward.shape[1])):
        advantage[:, step] = reward[:, step] + discount * following - value[:, step]
        following = value[:, step] + np.where(chose[:, step], gae_lambda, 1) * advantage[:, step]
    return advantage[chose]


def minibatches(size: int, parts: int, rng: np.random.Generator) -> list[Array]:
    """The numbers below `size`, dealt at random into parts. Each is sorted, and none is empty."""
    return [np.sort(part) for part in np.array_split(rng.permutation(size), parts) if len(part)]
