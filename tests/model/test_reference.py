"""The model against two files made by a separate implementation."""

from pathlib import Path

import numpy as np
import pytest

from fogran.model.backhaul import Backhaul
from fogran.problems.association.game.episode import Episode, assess, play
from fogran.problems.association.policies.baselines import BASELINES
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots
from fogran.scenario.backhaul import Link

SCENARIO = AssociationScenario()
MESH = Backhaul(3, {(a, b): Link() for a in range(3) for b in range(3) if a != b})


def read(name):
    arrays = dict(np.load(Path(__file__).parents[1] / "data" / f"{name}.npz"))
    request = arrays["request"]
    holds = np.take_along_axis(arrays["cached"], request[:, None], axis=2)
    sizes, limits = np.full(request.shape, 125_000.0), np.full(request.shape, 0.1)
    return Snapshots(arrays["channel"], holds, request, sizes, limits), arrays


@pytest.mark.parametrize("name", ["snapshots", "corners"])
def test_physics(name):
    snapshots, arrays = read(name)
    outcome = assess(SCENARIO, snapshots, MESH, arrays["association"])
    for field in ("sinr", "rate_bps", "delay_s", "power_w", "feasible"):
        np.testing.assert_allclose(getattr(outcome, field), arrays[f"expected_{field}"], rtol=1e-6)


@pytest.mark.parametrize("name", ["snapshots", "corners"])
@pytest.mark.parametrize("policy", sorted({*BASELINES} - {"random", "matching", "planner"}))
def test_baselines(name, policy):
    snapshots, arrays = read(name)
    expected = arrays[f"expected_{policy.replace('-', '_')}"]
    np.testing.assert_array_equal(play(SCENARIO, snapshots, MESH, policy).association, expected)


def test_scripted_votes_and_the_papers_reward():
    snapshots, arrays = read("corners")
    episode = Episode(AssociationScenario(train={"reward": "paper"}), snapshots, MESH)
    rewards = np.stack([episode.step(arrays["votes"][:, :, t]) for t in range(20)], axis=1)
    np.testing.assert_array_equal(episode.association, arrays["expected_voted"])
    np.testing.assert_allclose(rewards, arrays["expected_reward_paper"], rtol=1e-6)
