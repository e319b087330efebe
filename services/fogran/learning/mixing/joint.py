"""The station's networks. Observations are [B, N, D], and actions are float [B, N, C]."""

from itertools import pairwise

import torch
from torch import Tensor, nn


def perceptron(*widths: int) -> nn.Sequential:
    """Linear layers with a ReLU between each two."""
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU(True))]
    return nn.Sequential(*layers[:-1])


def one_hot(counts: Tensor, highest: int) -> Tensor:
    return (counts[..., None] == torch.arange(highest + 1, device=counts.device)).float()


class UeEncoder(nn.Module):
    """Hidden features [B, N, H] of each UE, the same however the subchannels are numbered.

    A UE is described by its place, by how many subchannels it uses, and by how many of those
    carry 1, 2, ... N UEs, also weighted by what it observes of each. What any of these counts
    is worth has to be learned.
    """

    def __init__(self, ues: int, subchannels: int, features: int, hidden: int) -> None:
        super().__init__()
        self.planes = (features - 2) // subchannels  # values observed for each subchannel
        self.layers = perceptron(2 + (subchannels + 1) + (1 + self.planes) * ues, hidden, hidden)

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        _, ues, subchannels = action.shape
        used = one_hot(action.sum(2), subchannels)  # [B, N, C + 1]
        load = one_hot(action.sum(1) - 1, ues - 1)  # [B, C, N]
        planes = observation[..., 2:].split(subchannels, dim=-1)
        by_load = [weights @ load for weights in (action, *(action * plane for plane in planes))]
        return self.layers(torch.cat([observation[..., :2], used, *by_load], dim=-1)).relu()


class PooledJoint(nn.Module):
    """Q_jt, the same however the UEs or the subchannels are numbered."""

    def __init__(self, ues: int, subchannels: int, features: int, hidden: int) -> None:
        super().__init__()
        self.each = UeEncoder(ues, subchannels, features, hidden)
        self.all = perceptron(hidden, hidden, 1)

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        return self.all(self.each(observation, action).mean(1))[:, 0]


class DenseJoint(nn.Module):
    """Q_jt with no symmetry built in."""

    def __init__(self, ues: int, subchannels: int, features: int, hidden: int) -> None:
        super().__init__()
        self.layers = perceptron(ues * (features + subchannels), hidden, hidden, 1)

    def forward(self, observation: Tensor, action: Tensor) -> Tensor:
        return self.layers(torch.cat([observation, action], dim=-1).flatten(1))[:, 0]


class StateValue(nn.Module):
    """V, as a mean over the UEs."""

    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.each = perceptron(features, hidden, 1)

    def forward(self, observation: Tensor) -> Tensor:
        return self.each(observation).mean((1, 2))
