"""The learners, held to known answers."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from fogran.errors import InputError
from fogran.learning.losses import double_dqn_target
from fogran.learning.networks import (
    ADVANTAGE_RIDGE,
    FITTED_UNITS,
    VALUE_RIDGE,
    DuelingNetwork,
    initialise,
)
from fogran.learning.replay import MOST_PER_STEP, Replay
from fogran.problems.association.agents.dqn import DoubleDQN, mlp
from fogran.problems.association.agents.learner import Batch
from fogran.problems.association.settings.training import Training
from fogran.runtime.memory import capture, recall
from fogran.storage.state import pack_state, unpack_state
from fogran.streams import stream


def learner(inputs=3, seed=0, kind=DoubleDQN, **settings):
    small = {"lanes": 1, "update_steps": 1, "hidden": (16, 16), "batch": 32, "weight_decay": 0}
    train, init_rng = Training(network="mlp", **small | settings), stream(seed, "weights")
    return kind(train, inputs, stream(seed, "learner"), init_rng, mlp(train, inputs, init_rng))


def tuples(rng, count, one_step=False):
    observation, following = rng.uniform(-0.9, 1, (2, count, 3)).astype(np.float32)
    observation[::3, 0] = -1  # off the shortlist
    action, reward = rng.integers(0, 2, count, np.uint8), rng.random(count, np.float32)
    rest = (following, rng.random(count) < 0.2) if one_step else ()
    return Batch(observation, action, reward, *rest)


def dueling(hidden, actions):
    network = DuelingNetwork(3, hidden, actions)
    initialise(network, np.random.default_rng(0))
    return network


def autograd_error(network, batch, action):
    """Q(observation, action) − reward, written out, and the tensors that it depends on."""
    leaves = [each.detach().clone().requires_grad_() for each in network.parameters()]
    values = torch.tensor(batch.observation)
    for layer in range(len(leaves) // 2):
        values = (values.relu() if layer else values) @ leaves[2 * layer].T + leaves[2 * layer + 1]
    q = values[:, :1] + values[:, 1:] - values[:, 1:].mean(dim=1, keepdim=True)
    return q[range(len(q)), action] - torch.tensor(batch.reward), leaves


def test_updates_follow_adamw_on_the_mean_squared_error():
    agent, rng = learner(weight_decay=0.2), np.random.default_rng(0)
    mean = square = 0
    for step in range(1, 5):
        batch = tuples(rng, 40)
        error, leaves = autograd_error(agent.online, batch, batch.action.astype(int))
        error.square().mean().backward()
        before = torch.cat([leaf.detach().flatten() for leaf in leaves])
        gradient = torch.cat([leaf.grad.flatten() for leaf in leaves])
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        move = mean / (1 - 0.9**step) / ((square / (1 - 0.999**step)).sqrt() + 1e-8)
        assert agent.update(batch, 0.1) == pytest.approx(error.square().mean().item(), rel=1e-5)
        after = torch.cat([each.detach().flatten() for each in agent.online.parameters()])
        torch.testing.assert_close(after, before - 0.1 * (move + 0.2 * before), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("hidden", "actions"), [((), 2), ((7, 5), 4), ((FITTED_UNITS + 9,), 2)])
def test_a_fitted_last_layer_minimises_the_ridge_loss(hidden, actions):
    network, rng = dueling(hidden, actions), np.random.default_rng(1)
    batch, action = tuples(rng, 40), rng.integers(0, actions, 40)
    before = [each.tolist() for each in network.parameters()]
    network.fit_last_layer(*map(torch.tensor, (batch.observation, action, batch.reward)))

    error, leaves = autograd_error(network, batch, action)
    ridge = torch.tensor([VALUE_RIDGE] + [ADVANTAGE_RIDGE] * actions)
    weight, bias = leaves[-2:]
    (error.square().sum() + ridge @ (weight.square().sum(dim=1) + bias.square())).backward()
    assert weight.grad[:, :FITTED_UNITS].abs().max() < 1e-4 and bias.grad.abs().max() < 1e-4
    assert not weight[:, FITTED_UNITS:].any()
    assert [each.tolist() for each in network.parameters()][:-2] == before[:-2]


def test_a_fit_copes_with_huge_features():
    network, batch = dueling((), 2), tuples(np.random.default_rng(0), 40)
    observation = torch.tensor(1e12 * batch.observation)
    target = batch.observation[:, 1] * (1 + batch.action)
    network.fit_last_layer(observation, torch.tensor(batch.action), torch.tensor(target))
    q = network(observation).detach().numpy()
    np.testing.assert_allclose(q[range(40), batch.action], target, atol=1e-4)


def test_the_double_dqn_target_agrees_with_a_plain_loop():
    rng = np.random.default_rng(0)
    batch, (online, target) = tuples(rng, 50, one_step=True), rng.normal(size=(2, 50, 4))
    expected = []
    for row in range(50):
        best = max(range(4), key=online[row].__getitem__)
        expected.append(batch.reward[row] + (0 if batch.done[row] else 0.9 * target[row, best]))
    actual = double_dqn_target(batch.reward, batch.done, 0.9, online, target)
    np.testing.assert_allclose(actual, expected, rtol=1e-6)


@pytest.mark.parametrize(("shortlist", "worth"), [(False, 3), (True, 1)])
def test_it_learns_the_q_values_of_a_two_step_problem(shortlist, worth):
    """From A, 0 ends with 0.5 and 1 leads to B. There 0 pays 1, and 1 (off the shortlist) 3."""
    a, b = [1, 1], [-1, 1]
    agent = learner(
        2, returns="one-step", discount=0.9, steps=600, target_steps=20, shortlist=shortlist
    )
    columns = [a, a, b, b], [0, 1, 0, 1], [0.5, 0, 1, 3], [a, b, a, a], [True, False, True, True]
    agent.remember(Batch(*map(np.array, columns)), 0, own=True)
    for step in range(1, 601):
        agent.learn(step)
    expected = [[0.5, 0.9 * worth], [1, 3]]
    np.testing.assert_allclose(agent.q_values(np.array([a, b])), expected, atol=0.02)


def test_whole_episode_returns_are_averaged_and_only_over_real_choices():
    agent = learner(1, steps=400, batch=256)
    observation = np.array([[1], [1], [1], [-1]], np.float32)
    batch = Batch(observation, np.array([0, 1, 1, 0]), np.array([2, 1, 5, 1e6]))
    agent.remember(batch, 0, own=True)
    for step in range(1, 401):
        agent.learn(step)
    np.testing.assert_allclose(agent.q_values(observation[:1]), [[2, 3]], atol=0.1)
    np.testing.assert_allclose(agent.surprise(batch), [0, 2, 2, 0], atol=0.1)
    assert agent.greedy_votes(observation, stream(0, "votes")).tolist() == [True] * 3 + [False]
    assert not agent.act(-np.ones((200, 1), np.float32), 0).any()


def test_exploration_mixes_uniform_and_boltzmann_choice():
    agent = learner(actions=4, steps=100, explore_share=1, epsilon=(1, 0.2), temperature=(1, 0.1))
    observation = np.ones((40_000, 3), np.float32)
    weight = np.exp(agent.q_values(observation[:1])[0] / 0.1)
    assert [agent.exploration(step) for step in (0, 50, 500)] == pytest.approx([1, 0.6, 0.2])
    shares = np.bincount(agent.act(observation, 500)) / 40_000
    np.testing.assert_allclose(shares, 0.05 + 0.8 * weight / weight.sum(), atol=0.01)
    votes = agent.votes(np.tile(np.arange(4), 5000)).reshape(-1, 4)
    np.testing.assert_allclose(votes.mean(axis=0), [0, 0, 0.5, 1], atol=0.02)


@pytest.mark.parametrize("peers", [0, 2])
def test_exchange_does_not_change_the_number_of_updates(peers):
    agent = learner(lanes=8, update_steps=3.2, warmup_steps=20, steps=40, fit_steps=0)
    rng = np.random.default_rng(0)
    for step in range(8, 81, 8):
        for source in range(1 + peers):
            agent.remember(tuples(rng, 8), source, own=source == 0)
        before = agent.weights()["layer0.bias"]
        loss = agent.learn(step)
        assert (loss is None) == (step < 20) == (agent.weights()["layer0.bias"] == before).all()
    assert agent.updates == 80 / 3.2 - 16 / 3.2


@pytest.mark.parametrize("peers", [0, 2])
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"fit_steps": 16}, [*range(1, 12), 13, 15]),
        ({"steps": 3}, [1, 2, 3]),
        ({"warmup_steps": 5, "fit_steps": 6}, [5, 6]),
        ({"warmup_steps": 5, "fit_steps": 2}, [5]),
        ({"fit_steps": 0}, []),
        ({"returns": "one-step"}, []),
    ],
)
def test_fits_come_early_and_follow_the_faps_own_tuples(settings, expected, peers):
    agent, rng, fitted = learner(**settings), np.random.default_rng(0), []
    agent.online.fit_last_layer = lambda *_: fitted.append(step)
    for step in range(1, 20):
        for source in range(1 + peers):
            agent.remember(tuples(rng, 3, "returns" in settings), source, own=source == 0)
        agent.learn(step)
        agent.learn(step)  # nothing new has come
    assert fitted == expected


def test_a_fit_takes_each_useful_tuple_once():
    rng = np.random.default_rng(0)
    replay, batch = Replay(100, 3, False, lambda seen: seen[:, 0] > -1), tuples(rng, 30)
    replay.add(batch, 0, own=True)
    useful = np.delete(batch.reward, np.s_[::3]).tolist()
    assert replay.distinct(50, rng).reward.tolist() == useful
    assert len(set(replay.distinct(15, rng).reward.tolist()) & set(useful)) == 15


def test_a_fit_on_part_of_the_replay_sees_every_step_of_the_episode():
    rng, replay = np.random.default_rng(0), Replay(4000, 3, False)
    replay.add(replace(tuples(rng, 4000), reward=np.arange(4000) % 20), 0, own=True)
    assert set(replay.distinct(400, rng).reward) == set(range(20))


@pytest.mark.parametrize("returns", ["episode", "one-step"])
def test_a_restored_learner_continues_bit_for_bit(returns):
    settings = {"returns": returns, "replay_steps": 30, "target_steps": 7, "include_newest": True}

    def advance(agent, steps):
        trace = []
        for step in steps:
            batch = tuples(np.random.default_rng(step), 4, returns == "one-step")
            agent.remember(batch, step % 3, own=step % 3 == 0)
            trace.append((agent.act(batch.observation, step).tolist(), agent.learn(step)))
        return trace, [each.tolist() for each in agent.weights().values()], agent.replay_summary(5)

    first, second = learner(**settings), learner(seed=1, **settings)
    advance(first, range(40))
    first._context = SimpleNamespace()
    recall(second, unpack_state(pack_state(capture(first))))
    first.replay_summary(3)  # looking must change nothing
    first.surprise(tuples(np.random.default_rng(0), 4, returns == "one-step"))
    assert advance(first, range(40, 80)) == advance(second, range(40, 80))


def test_a_subclass_keeps_its_own_mask_and_its_own_target_network():
    class Mine(DoubleDQN):
        def has_choice(self, observation):
            return observation[:, 1] > 0

    agent = learner(kind=Mine, returns="one-step", shortlist=False, replay_steps=30)
    rng = stream(0, "test")
    agent.online.layer2.bias.data[-1] = 100  # yes is by far the better action
    batch = tuples(rng, 30, one_step=True)
    allowed = batch.observation[:, 1] > 0
    assert (agent.greedy_votes(batch.observation, rng) == allowed).all()
    assert not agent.act(batch.observation, 0)[~allowed].any()

    agent.remember(batch, 0, own=True)
    drawn = agent.replay.sample(40, rng)
    before = agent.targets(drawn)
    agent.target.layer2.bias.data[0] += 1  # the value's bias
    np.testing.assert_allclose(agent.targets(drawn), before + ~drawn.done, atol=1e-5)


def numbered(start, count):
    reward = np.arange(start, start + count, dtype=np.float32)
    return Batch(np.ones((count, 1), np.float32), np.zeros(count, np.uint8), reward)


@pytest.mark.parametrize("peer_tuples", [0, 1, 5])
def test_replay_forgets_by_age_however_much_peers_send(peer_tuples):
    replay, rng = Replay(20, 1, one_step=False), np.random.default_rng(0)
    for start in range(0, 100, 5):
        replay.add(numbered(start, 5), 0, own=True)
        replay.add(numbered(start, peer_tuples), 2, own=False)
    assert set(replay.sample(2000, rng).reward) == set(range(80, 100))
    assert replay.sample(1, rng, include_newest=True).reward == 99
    summary = replay.summary(1)
    assert summary["by_source"] == {0: 20} | ({2: 4 * peer_tuples} if peer_tuples else {})
    assert summary["samples"][0]["source"] == (2 if peer_tuples else 0)


def test_a_flood_of_peers_tuples_is_bounded():
    replay = Replay(20, 1, one_step=False)
    for start in range(0, 5000, 10):
        replay.add(numbered(start, 10), 1, own=False)
    assert len(replay) == 20 * MOST_PER_STEP
    assert replay.sample(500, np.random.default_rng(0)).reward.min() >= 5000 - len(replay)


def test_weights_of_another_shape_are_refused():
    with pytest.raises(InputError, match=r"layer0.weight is \(16, 4\) in the weights"):
        learner().load_weights(learner(inputs=4).weights())
