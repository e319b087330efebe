"""What FAPs observe: its range, its rule, and what it is worth."""

from dataclasses import replace

import numpy as np
import pytest

from fogran.model.backhaul import Backhaul
from fogran.problems.association.features.extended import GROUPS, ExtendedObservation
from fogran.problems.association.game.episode import Episode, play
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.scenario.topology import backhaul_links

FEATURES = ExtendedObservation.features


def world(lanes=16, **settings):
    scenario = AssociationScenario(**settings)
    backhaul = Backhaul(
        scenario.network.faps, backhaul_links(scenario.backhaul, scenario.network.faps)
    )
    return scenario, SnapshotSource(scenario).checks(lanes), backhaul


@pytest.mark.parametrize("observation", ["paper", "extended"])
@pytest.mark.parametrize(
    "settings",
    [
        {"network": {"faps": 1, "ues": 1, "antennas": 1}},
        {"network": {"faps": 2, "ues": 30, "antennas": 9, "min_rate_bps": 0}},
        {"network": {"faps": 7, "order": "margin"}, "backhaul": {"topology": "line"}},
        {"network": {"antennas": (1, 2, 4), "delay_limit_s": 1e-3, "power_limit_w": 50}},
        {"radio": {"precoder": "mrt", "coherent": True}, "content": {"cache_size": 0}},
    ],
)
def test_features_stay_within_one(observation, settings):
    scenario, snapshots, backhaul = world(train={"observation": observation}, **settings)
    channel = snapshots.channel.copy()
    channel[0] = channel[1:8, 0, ::2] = 0
    channel[8] = channel[8, :, :1]
    episode = Episode(scenario, replace(snapshots, channel=channel), backhaul)
    rng = np.random.default_rng(0)
    while not episode.done:
        if episode.t == 12:
            episode.set_backhaul(Backhaul(backhaul.faps, backhaul.links, frozenset({1})))
        seen = episode.observe()
        assert seen.shape == (episode.faps, 16, 5 if observation == "paper" else len(FEATURES))
        assert (np.abs(seen) <= 1).all()
        episode.step(rng.random((16, episode.faps)) < 0.4)


def test_the_papers_five_values():
    scenario, snapshots, backhaul = world(2, train={"observation": "paper"})
    holds = np.zeros_like(snapshots.holds)
    holds[0, 0] = True
    seen = Episode(scenario, replace(snapshots, holds=holds), backhaul).observe()
    assert seen[:, :, 0].T.tolist() == [[-1, 0, 0], [1, 1, 1]]
    snr = 30 * np.linalg.norm(snapshots.channel[0, 0, 0]) ** 2 / scenario.radio.noise_w
    delay_s = 125e-6 + 125_000 / (5e6 * np.log2(1 + snr))
    expected = [-1, np.log10(1 + snr) / 4 - 1, np.log2(1 + snr) / 5 - 1, delay_s / 0.05 - 1]
    np.testing.assert_allclose(seen[0, 0, 1:], np.clip(expected, -1, 1), atol=1e-6)


def test_a_fap_sees_nothing_of_other_faps_channel_vectors_but_its_trial():
    """Turn the peers' channels to the UEs that nobody serves: strengths and trials stay."""
    scenario, snapshots, backhaul = world(64)
    rng, planned = np.random.default_rng(0), 0
    for steps in (0, 6, 12):
        episodes, votes = [Episode(scenario, snapshots, backhaul)], []
        for _ in range(steps):
            votes.append(episodes[0].presented(episodes[0].margin) > 2)
            episodes[0].step(votes[-1])
        turned = snapshots.channel.copy()
        turned[:, 1:, steps + 1 :] *= np.exp(2j * np.pi * rng.random((64, 2, 19 - steps, 4)))
        episodes.append(Episode(scenario, replace(snapshots, channel=turned), backhaul))
        for vote in votes:
            episodes[1].step(vote)
        before, after = (episode.observe() for episode in episodes)
        np.testing.assert_allclose(after[0], before[0], atol=1e-6)
        assert np.abs(after[1:] - before[1:]).max() > 0.05  # their owners do notice
        planned += (before[0, :, FEATURES.index("candidate")] > 0).sum()
    assert planned > 20


@pytest.mark.parametrize("group", ["margins", "outlook", "trial", "plan"])
def test_a_group_that_is_left_out_is_zero(group):
    episode = Episode(*world(train={"without": [group]}))
    seen = []
    while not episode.done:
        seen.append(episode.observe())
        episode.step(episode.presented(episode.margin) > 1)
    zero = {name for name, used in zip(FEATURES, np.any(seen, (0, 1, 2)), strict=True) if not used}
    assert zero - {"power_price"} == {
        *GROUPS[group],
        *(GROUPS["plan"] if group == "trial" else ()),
    } - {"power_price"}


def test_the_plan_beats_the_best_baseline():
    given = world(300)
    served = {name: play(*given, name).totals.served.mean() for name in ("planner", "lookahead")}
    assert served["planner"] > served["lookahead"] + 0.5
