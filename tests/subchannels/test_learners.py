"""Heads, losses and mixers, and the matrix game that tells the algorithms apart."""

from itertools import product

import numpy as np
import pytest
import torch

from fogran.learning.mixing import losses
from fogran.learning.mixing.counterfactual import DenseCounterfactual, PooledCounterfactual
from fogran.learning.mixing.joint import DenseJoint, PooledJoint, StateValue
from fogran.learning.mixing.mixers import Qmix, Qtran, QtranAlt, TeamReports, Vdn
from fogran.learning.networks import DuelingNetwork, descend, initialise
from fogran.problems.subchannels.agents.heads import RankedHead, TableHead, all_actions
from fogran.problems.subchannels.agents.schedules import explore
from fogran.scenario.load import load
from fogran.streams import stream

PAYOFF = np.array([[8, -12, -12], [-12, 0, 0], [-12, 0, 0]])


@pytest.fixture(autouse=True)
def _one_thread():
    torch.set_num_threads(1)


@pytest.fixture
def rng():
    return stream(0, "test")


def floats(rng, *shape):
    return torch.tensor(rng.normal(size=shape), dtype=torch.float32)


def bits(rng, *shape):
    return torch.tensor(rng.random(shape) < 0.4).float()


def seeded(module, rng):
    initialise(module, rng)
    return module


MIXERS = {
    "qtran": lambda: Qtran(DenseJoint(2, 3, 1, 32), StateValue(1, 32), 1, 10),
    "qtran-alt": lambda: QtranAlt(
        DenseCounterfactual(2, 3, 1, 32), StateValue(1, 32), 1, 10, np.eye(3)
    ),
    "vdn": Vdn,
    "qmix": lambda: Qmix(2, 1, 32),
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("algorithm", "payoff"), [("qtran", 8), ("qtran-alt", 8), ("vdn", 0), ("qmix", 0)]
)
def test_only_the_qtrans_solve_the_matrix_game(algorithm, payoff, seed):
    rng, one_hot = stream(seed, "game"), torch.eye(3)
    players = [seeded(DuelingNetwork(1, (16,), 3), rng) for _ in range(2)]
    mixer = seeded(MIXERS[algorithm](), rng)
    optimiser = torch.optim.Adam(torch.nn.ModuleList([*players, mixer]).parameters(), fused=True)
    state = torch.ones(9, 2, 1)
    # Uniform exploration, with no sampling noise.
    played = torch.cartesian_prod(torch.arange(3), torch.arange(3))
    reward = torch.tensor(PAYOFF[*played.T.numpy()] / 10).float()
    for _ in range(300):
        q = torch.stack([player(state[:, 0]) for player in players], 1)
        greedy = q.argmax(2)
        values = torch.cat([q.gather(2, torch.stack([played, greedy], 2)), q], 2)
        reports = TeamReports(state, one_hot[played], one_hot[greedy], values)
        descend(optimiser, mixer(reports, reward), 1e-2)
    assert PAYOFF[*greedy[0].tolist()] == payoff


@pytest.mark.parametrize("head", [TableHead(all_actions(5)), RankedHead(5)])
def test_the_greedy_action_is_the_best_of_all(head, rng):
    outputs, actions = rng.normal(size=(300, head.outputs)), all_actions(5)
    best = actions[(outputs @ head.selector(actions).T).argmax(1)]
    np.testing.assert_array_equal(head.greedy(outputs), best)
    assert best[0].tolist() in head.contenders(outputs[0]).tolist()
    assert len(head.names) == head.outputs


def test_losses_match_plain_loops(rng):
    q_all, joint_all, value, joint = (floats(rng, *s) for s in ((7, 3, 4), (7, 3, 4), (7,), (7,)))
    q = q_all[..., 0]
    gaps = [float(q[lane].sum() - joint[lane] + value[lane]) for lane in range(7)]
    assert losses.opt_loss(q, joint, value) == pytest.approx(np.mean(np.square(gaps)))
    shortfalls = [min(gap, 0) ** 2 for gap in gaps]
    assert losses.nopt_loss(q, joint, value) == pytest.approx(np.mean(shortfalls))
    lowest = [
        min(
            float(q[lane].sum() - q[lane, ue] + own - team + value[lane])
            for own, team in zip(q_all[lane, ue], joint_all[lane, ue], strict=True)
        )
        for lane, ue in product(range(7), range(3))
    ]
    found = losses.nopt_min_loss(q_all, q, joint_all, value)
    assert found == pytest.approx(np.mean(np.square(lowest)), rel=1e-5)


def test_only_the_td_loss_trains_the_joint_value(rng):
    q, joint, value = (floats(rng, *shape).requires_grad_() for shape in ((7, 3), (7,), (7,)))
    (losses.opt_loss(q, joint, value) + losses.nopt_loss(q, joint, value)).backward()
    assert joint.grad is None
    assert q.grad.any() and value.grad.any()


def test_qmix_rises_with_every_ues_value(rng):
    q = floats(rng, 200, 3).requires_grad_()
    seeded(Qmix(3, 5, 8), rng).mix(floats(rng, 200, 3, 5), q).sum().backward()
    assert (q.grad > 0).all()


def test_the_pooled_network_ties_no_subchannel_to_a_ue(rng):
    joint = seeded(PooledJoint(3, 4, 10, 16), rng)
    seen, action = floats(rng, 50, 3, 10), bits(rng, 50, 3, 4)
    ues, order = [2, 0, 1], np.array([3, 0, 2, 1])
    renumbered = seen[:, ues][..., [0, 1, *(2 + order), *(6 + order)]]
    values = joint(seen, action)
    torch.testing.assert_close(joint(renumbered, action[:, ues][..., order]), values)
    assert not torch.allclose(joint(seen, 1 - action), values)


@pytest.mark.parametrize("network", [PooledCounterfactual, DenseCounterfactual])
def test_a_counterfactual_sees_the_other_actions_and_not_its_own(network, rng):
    counterfactual = seeded(network(3, 4, 10, 16), rng)
    seen, action, candidates = floats(rng, 20, 3, 10), bits(rng, 20, 3, 4), bits(rng, 5, 4)
    changed = action.clone()
    changed[:, 1] = 1 - changed[:, 1]
    before, after = (counterfactual(seen, each, candidates) for each in (action, changed))
    torch.testing.assert_close(after[:, 1], before[:, 1])
    assert not torch.allclose(after[:, 0], before[:, 0])


@pytest.mark.parametrize("exploration", ["together", "apart", "uniform"])
def test_exploration_favours_no_subchannel_and_neither_on_nor_off(exploration):
    scenario = load("qtran-6x6", {"train.exploration": exploration})
    played = explore(scenario, 2, 0, np.zeros((8000, 6), bool))
    np.testing.assert_allclose(played.mean(0), 0.5, atol=0.02)
    counts = np.bincount(played.sum(1), minlength=7) / len(played)
    np.testing.assert_allclose(counts, counts[::-1], atol=0.02)
