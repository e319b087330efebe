"""The central learners. Each is a module that turns the UEs' reports and the reward into a loss."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fogran.arrays import Array
from fogran.learning.mixing.joint import StateValue, perceptron
from fogran.learning.mixing.losses import nopt_loss, nopt_min_loss, opt_loss, td_loss


class TeamReports(NamedTuple):
    """Every UE's `Report`, stacked along axis 1."""

    observation: Tensor  # [B, N, D]
    action: Tensor  # [B, N, C]
    greedy: Tensor  # [B, N, C]
    q: Tensor  # [B, N, K]


class Vdn(nn.Module):
    """The team's value is the sum of the UEs' (Sunehag et al. 2017)."""

    def forward(self, reports: TeamReports, reward: Tensor) -> Tensor:
        return td_loss(reports.q[..., 0].sum(1), reward)


class Qmix(nn.Module):
    """A mix that rises with each UE's value, its weights set by the state (Rashid et al. 2018)."""

    def __init__(self, ues: int, features: int, hidden: int) -> None:
        super().__init__()
        self._sizes = [ues * hidden, hidden, hidden]
        self.weights = nn.Linear(ues * features, sum(self._sizes))
        self.offset = perceptron(ues * features, hidden, 1)

    def mix(self, observation: Tensor, q: Tensor) -> Tensor:
        """[B, N, D] and [B, N] -> [B]."""
        state = observation.flatten(1)
        first, bias, second = self.weights(state).split(self._sizes, dim=-1)
        hidden = (q[..., None] * first.abs().view(*q.shape, -1)).sum(1) + bias
        return (nn.functional.elu(hidden) * second.abs()).mean(1) + self.offset(state)[:, 0]

    def forward(self, reports: TeamReports, reward: Tensor) -> Tensor:
        return td_loss(self.mix(reports.observation, reports.q[..., 0]), reward)


class Qtran(nn.Module):
    """QTRAN-base: the TD loss of Q_jt, and the two losses that tie the UEs' values to it."""

    def __init__(
        self, joint: nn.Module, state_value: StateValue, lambda_opt: float, lambda_nopt: float
    ) -> None:
        super().__init__()
        self.joint, self.state_value = joint, state_value
        self._lambda_opt, self._lambda_nopt = lambda_opt, lambda_nopt

    def forward(self, reports: TeamReports, reward: Tensor) -> Tensor:
        joint_played = self.joint(reports.observation, reports.action)
        with torch.no_grad():
            joint_greedy = self.joint(reports.observation, reports.greedy)
        state_value = self.state_value(reports.observation)
        return (
            td_loss(joint_played, reward)
            + self._lambda_opt * opt_loss(reports.q[..., 1], joint_greedy, state_value)
            + self._lambda_nopt * nopt_loss(reports.q[..., 0], joint_played, state_value)
        )


class QtranAlt(nn.Module):
    """QTRAN-alt: each UE has a counterfactual Q_jt, over its own `actions` [A, C]."""

    actions: Tensor

    def __init__(
        self,
        counterfactual: nn.Module,
        state_value: StateValue,
        lambda_opt: float,
        lambda_nopt: float,
        actions: Array,
    ) -> None:
        super().__init__()
        self.counterfactual, self.state_value = counterfactual, state_value
        self._lambda_opt, self._lambda_nopt = lambda_opt, lambda_nopt
        self.register_buffer("actions", torch.tensor(actions).float(), persistent=False)

    def forward(self, reports: TeamReports, reward: Tensor) -> Tensor:
        observation, action, greedy, q = reports
        joint_played = self.counterfactual(observation, action, action[:, :, None])[..., 0]
        with torch.no_grad():
            joint_greedy = self.counterfactual(observation, greedy, greedy[:, :, None])[..., 0]
            joint_all = self.counterfactual(observation, action, self.actions)
        state_value = self.state_value(observation)
        return (
            td_loss(joint_played, reward[:, None].expand_as(joint_played))
            + self._lambda_opt * opt_loss(q[..., 1], joint_greedy.mean(1), state_value)
            + self._lambda_nopt * nopt_min_loss(q[..., 2:], q[..., 0], joint_all, state_value)
        )
