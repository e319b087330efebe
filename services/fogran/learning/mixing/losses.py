"""QTRAN's losses (Son et al., ICML 2019). An episode is one step, so the TD target is the reward.

With D(u) = Σ Q_i(u_i) − stopgrad Q_jt(u) + V, they ask for D = 0 at the greedy actions and D ≥ 0
elsewhere, which makes each UE's own best action part of the best joint one.
Shapes: B lanes, N UEs, A actions of one UE.
"""

from torch import Tensor


def td_loss(value: Tensor, reward: Tensor) -> Tensor:
    assert value.shape == reward.shape
    return (value - reward).square().mean()


def opt_loss(q_greedy: Tensor, joint_greedy: Tensor, state_value: Tensor) -> Tensor:
    """D(ū)², from Q_i(ū_i) [B, N], Q_jt(ū) [B] and V [B]."""
    return _gap(q_greedy, joint_greedy, state_value).square().mean()


def nopt_loss(q_played: Tensor, joint_played: Tensor, state_value: Tensor) -> Tensor:
    """min(D(u), 0)², from Q_i(u_i) [B, N], Q_jt(u) [B] and V [B]."""
    return _gap(q_played, joint_played, state_value).clamp(max=0).square().mean()


def nopt_min_loss(
    q_all: Tensor, q_played: Tensor, joint_all: Tensor, state_value: Tensor
) -> Tensor:
    """QTRAN-alt's mean over UEs of (min over u_i of D(u_i, u_-i))².

    `q_all` is Q_i(·) and `joint_all` is Q_jt(·, u_-i), both [B, N, A].
    """
    assert q_all.shape == joint_all.shape and q_all.shape[:2] == q_played.shape
    rest = q_played.sum(1, keepdim=True) - q_played + state_value[:, None]
    return ((q_all - joint_all.detach()).amin(-1) + rest).square().mean()


def _gap(q: Tensor, joint: Tensor, state_value: Tensor) -> Tensor:
    assert q.shape[:1] == joint.shape == state_value.shape
    return q.sum(1) - joint.detach() + state_value
