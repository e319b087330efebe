import math

import numpy as np
import pytest
import torch

from fogran.errors import InputError
from fogran.learning.ppo import advantages, ppo_loss
from fogran.problems.association.agents.mappo import TeamCritic
from fogran.runtime.problem import team_of
from fogran.wire.overhead import total
from support import Rig, tiny


@pytest.mark.parametrize(
    ("chance", "advantage", "gain", "moves"),
    [(0.55, 2, 2.2, True), (0.8, 2, 2.4, False), (0.8, -2, -3.2, True), (0.2, -2, -1.6, False)],
)
def test_the_loss_clips_only_a_ratio_that_has_gained(chance, advantage, gain, moves):
    logit = torch.tensor([chance]).logit().requires_grad_()
    played = torch.zeros(1), torch.ones(1), torch.tensor([float(advantage)])
    loss = ppo_loss(logit, *played, clip=0.2, entropy_weight=0)
    loss.backward()
    assert loss.item() == pytest.approx(-gain) and bool(logit.grad) == moves
    entropy = -chance * math.log(chance) - (1 - chance) * math.log(1 - chance)
    assert ppo_loss(logit, *played, 0.2, 0.5).item() == pytest.approx(-gain - entropy / 2)


def test_advantages_are_the_weighted_sum_of_errors_between_decisions():
    rng, discount, gae_lambda = np.random.default_rng(0), 0.9, 0.6
    (reward, value), chose = rng.normal(size=(2, 5, 7)), rng.random((5, 7)) < 0.5
    expected = []
    for lane in range(5):
        steps = np.flatnonzero(chose[lane]).tolist()
        worth = np.append(value[lane], 0)
        errors = [
            sum(discount ** (t - now) * reward[lane, t] for t in range(now, then))
            + discount ** (then - now) * worth[then]
            - worth[now]
            for now, then in zip(steps, [*steps[1:], 7], strict=True)
        ]
        expected += [
            sum(
                gae_lambda ** (k - first) * discount ** (steps[k] - steps[first]) * errors[k]
                for k in range(first, len(steps))
            )
            for first in range(len(steps))
        ]
    got = advantages(reward, chose, value[chose], discount, gae_lambda)
    assert got == pytest.approx(expected, abs=1e-5)


class Bandit:
    """In place of an encoding. Yes pays 1 where the first feature is positive, and −1 elsewhere."""

    def __init__(self, inputs):
        self.rng, self.inputs = np.random.default_rng(0), inputs

    def observe(self, view):
        self.rows = np.zeros((view.lanes, self.inputs), np.float32)
        self.rows[:, 0] = self.rng.choice([-1, 1], view.lanes)
        return self.rows

    def has_choice(self, rows):
        return np.ones(len(rows), bool)


def test_ppo_finds_each_context_its_better_arm():
    settings = {"train.network": "mlp", "train.lanes": 16, "train.steps": 16 * 6 * 10}
    settings["algorithm.policy_learning_rate"] = 0.02
    rig = Rig(tiny(settings, {"train.algorithm": ["ippo", "planner", "planner"]}))
    agent = rig.agent(0)
    bandit = agent.encoding = Bandit(len(agent.input_names()))
    rewarded = agent.rewarded
    agent.rewarded = lambda _, view: rewarded(bandit.rows[:, 0] * agent.latest[2], view)

    def chances_of_yes():
        rows = np.outer([1, -1], np.eye(bandit.inputs)[0])
        return agent._logits(agent.tensor(rows)).sigmoid().tolist()

    assert np.ptp(chances_of_yes()) < 0.2
    rig.play()
    assert chances_of_yes() == pytest.approx([1, 0], abs=0.15)


def test_the_teams_critic_knows_the_past_of_its_lane_and_nothing_else():
    torch.manual_seed(0)
    critic = TeamCritic(torch.nn.Linear(3, 2), 3, np.random.default_rng(0))
    torch.nn.init.normal_(critic.correction[-1].weight)
    chose, rows = np.ones((2, 2, 3), bool), torch.randn(12, 3)
    yes, reward = np.zeros((2, 2, 3), bool), np.zeros((2, 3), np.float32)
    chose[1, 0, 2] = False

    def values():
        got = np.zeros(chose.shape)
        got[chose] = critic((rows[:11],), yes[chose], chose, reward).detach().numpy()
        return got

    before = values()
    yes[1, 0, 1], reward[0, 1] = True, 1  # FAP 1's vote at step 1 of lane 0, and its reward
    assert np.argwhere(values() != before).tolist() == [[0, 0, 2]]


@pytest.mark.parametrize("network", ["sets", "mlp"])
def test_both_make_the_same_updates_and_only_mappo_sends(network):
    settings = {"train.network": network, "train.lanes": 16, "train.steps": 16 * 6 * 3}
    ippo, mappo = (Rig(tiny(settings, {"train.algorithm": a})).play() for a in ("ippo", "mappo"))
    assert {rig.agent(fap).updates for rig in (ippo, mappo) for fap in range(3)} == {2 * 8}
    assert total(ippo.accounts())["messages_sent"] == 0
    for topic in "views", "values":
        figures = total(mappo.accounts(), topic)
        assert figures["messages_sent"] == figures["messages_delivered"] == 2 * 3


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"train.steps": 24}, "no update"), ({"train.actions": 4}, "train.actions=2")],
)
def test_what_it_cannot_learn_is_refused(settings, reason):
    with pytest.raises(InputError, match=reason):
        team_of(tiny({"train.algorithm": "ippo"}, settings)).prepared()
