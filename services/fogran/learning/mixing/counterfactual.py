"""QTRAN-alt's networks: Q_jt(·, u_-i), the team's value if UE i alone changed its action.

Each takes observations [B, N, D], actions [B, N, C] and candidates for each UE, [B, N, K, C] or
[K, C], and gives [B, N, K]. Row i never sees UE i's own entry among the actions.
"""

import torch
from torch import Tensor, nn

from fogran.learning.mixing.joint import UeEncoder, one_hot, perceptron


class PooledCounterfactual(nn.Module):
    """One set of weights for all UEs and subchannels."""

    def __init__(self, ues: int, subchannels: int, features: int, hidden: int) -> None:
        super().__init__()
        self.each = UeEncoder(ues, subchannels, features, hidden)
        self.context = nn.Linear(hidden + 2, hidden)
        self.joining = perceptron(ues + hidden + self.each.planes, hidden, hidden)
        self.count = nn.Linear(subchannels + 1, hidden)
        self.value = nn.Linear(hidden, 1)

    def forward(self, observation: Tensor, action: Tensor, candidates: Tensor) -> Tensor:
        lanes, ues, subchannels = action.shape
        others = _without_each(action)
        encoded = self.each(observation.repeat_interleave(ues, dim=0), others.flatten(0, 1))
        encoded = encoded.view(lanes, ues, ues, -1)
        context = self.context(torch.cat([encoded.mean(2), observation[..., :2]], dim=-1))
        # What UE i would meet on each subchannel: how many others, which ones, and its own view.
        met = (
            one_hot(others.sum(2), ues - 1),
            others.mT @ encoded,
            observation[..., 2:].unflatten(-1, (-1, subchannels)).mT,
        )
        hidden = candidates @ self.joining(torch.cat(met, dim=-1))  # [B, N, K, H]
        hidden += self.count(one_hot(candidates.sum(-1), subchannels))
        hidden += context[:, :, None]
        return self.value(hidden.relu_())[..., 0]


class DenseCounterfactual(nn.Module):
    """A plain perceptron, told which UE it is asked about."""

    def __init__(self, ues: int, subchannels: int, features: int, hidden: int) -> None:
        super().__init__()
        self.context = nn.Linear(ues * (features + subchannels + 1), hidden)
        self.own = nn.Linear(subchannels, hidden)
        self.value = perceptron(hidden, hidden, 1)

    def forward(self, observation: Tensor, action: Tensor, candidates: Tensor) -> Tensor:
        lanes, ues, _ = action.shape
        seen = (
            observation.flatten(1)[:, None].expand(-1, ues, -1),
            _without_each(action).flatten(2),
            torch.eye(ues, device=action.device).expand(lanes, -1, -1),
        )
        hidden = self.context(torch.cat(seen, dim=-1))[:, :, None] + self.own(candidates)
        return self.value(hidden.relu())[..., 0]


def _without_each(action: Tensor) -> Tensor:
    """[B, N, N, C]: in copy i, UE i is silent."""
    return action[:, None] * (1 - torch.eye(action.shape[1], device=action.device))[..., None]
