"""What FAPs observe: its range, its rule, and what it is worth."""

from dataclasses import fields, replace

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


def test_a_peers_directions_change_only_the_trial_and_the_sinrs_of_a_view():
    scenario, snapshots, backhaul = world(network={"min_rate_bps": 0, "delay_limit_s": 3600})
    turned = snapshots.channel.copy()
    turned[:, 1] = turned[:, 1] * np.random.default_rng(0).choice([1, 1j, -1, -1j], (16, 20, 4))
    views = []
    for channel in snapshots.channel, turned:
        episode = Episode(scenario, replace(snapshots, channel=channel), backhaul)
        for _ in range(3):  # too few for a limit to bind, so both admit the same UEs
            episode.step(episode.presented(episode.margin) > 1)
        views.append(episode.views()[0])
    before, after = views
    changed = {
        field.name
        for field in fields(before)
        if field.name != "trial"
        and not np.array_equal(getattr(before, field.name), getattr(after, field.name))
    }
    assert changed == {"sinr"}
    assert not np.allclose(before.trial.sinr, after.trial.sinr)


@pytest.mark.parametrize("observation", ["paper", "extended"])
def test_without_a_trial_only_its_features_change(observation):
    train = {"observation": observation, "without": ["trial"]}
    episodes = [Episode(*world(train=train, network={"trial": trial})) for trial in (True, False)]
    while not episodes[0].done:
        expected, seen = (episode.observe() for episode in episodes)
        if observation == "paper":
            expected[..., 3:] = 0
        np.testing.assert_array_equal(seen, expected)
        for episode in episodes:
            episode.step(episode.presented(episode.margin) > 1)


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


@pytest.mark.parametrize("trial", [True, False])
def test_the_plan_beats_the_best_baseline(trial, monkeypatch):
    if not trial:
        monkeypatch.delattr(Episode, "trial")
    given = world(300, network={"trial": trial})
    served = {name: play(*given, name).totals.served.mean() for name in ("planner", "lookahead")}
    assert served["planner"] > served["lookahead"] + 0.5
