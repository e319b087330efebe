"""The cell, its rewards and its optimum, against plain loops and the paper's figures."""

import math
from itertools import product

import numpy as np
import pytest

from fogran.errors import InputError
from fogran.problems.subchannels import optimum as search
from fogran.problems.subchannels.baselines import matched, one_each
from fogran.problems.subchannels.cell import feature_names, observe, place, rates_bps
from fogran.problems.subchannels.rewards import global_reward_bps, measures, training_rewards_bps
from fogran.runtime.problem import team_of
from fogran.scenario.load import load
from fogran.streams import stream


def cell(ues, subchannels, **more):
    settings = {key.replace("__", "."): value for key, value in more.items()}
    return load("qtran-6x6", {"network.ues": ues, "network.subchannels": subchannels} | settings)


def test_rates_match_a_plain_loop_in_decibels():
    scenario, rng = cell(4, 3, network__fading=True), stream(0, "test")
    placed = place(scenario, rng, 5)
    on = rng.random(placed.gain.shape) < 0.4
    noise_mw = 10 ** ((-174 + 10 * math.log10(5e6)) / 10)
    expected = np.zeros((5, 4))
    for lane, subchannel in product(range(5), range(3)):
        received_mw = []
        for ue in range(4):
            loss_db = 17.55 + 20 * math.log10(math.hypot(*placed.xy_m[lane, ue]))
            sent_dbm = 10 if on[lane, ue, subchannel] else -60
            received_mw.append(
                10 ** ((sent_dbm - loss_db) / 10) * placed.fading[lane, ue, subchannel]
            )
        for ue in range(4):
            others_mw = sum(received_mw[:ue] + received_mw[ue + 1 :])
            expected[lane, ue] += 5e6 * math.log2(1 + received_mw[ue] / (others_mw + noise_mw))
    np.testing.assert_allclose(rates_bps(scenario.radio, placed.gain, on), expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("preset", "placement", "paper_bps"),
    [("5x5", "fixed", 77.70e6), ("6x6", "fixed", 74.34e6), ("6x6", "random", 67.75e6)],
)
def test_one_subchannel_each_gives_the_papers_brute_force_rate(preset, placement, paper_bps):
    scenario, rng = load(f"qtran-{preset}", {"network.placement": placement}), stream(0, "test")
    gain = place(scenario, rng, 20_000).gain
    rates = rates_bps(scenario.radio, gain, one_each(gain, rng))
    assert rates.mean() == pytest.approx(paper_bps, rel=1e-3)
    assert rates.min() > 40e6


def test_a_ue_observes_its_place_its_previous_powers_and_its_fading():
    scenario, rng = cell(2, 3, network__fading=True), stream(0, "test")
    placed = place(scenario, rng, 4000)
    previous = rng.random(placed.gain.shape) < 0.5
    seen = observe(scenario, placed, previous)
    assert seen.shape[-1] == scenario.features == len(feature_names(scenario))
    assert np.abs(seen).max() <= 1
    np.testing.assert_allclose(seen[..., :2] * 1400, placed.xy_m, rtol=1e-6)
    np.testing.assert_array_equal(seen[..., 2:5], 2.0 * previous - 1)
    inside = np.abs(seen[..., 5:]) < 1
    assert inside.mean() > 0.995
    seen_db = 20 * seen[..., 5:][inside] - 10
    np.testing.assert_allclose(seen_db, 10 * np.log10(placed.fading[inside]), atol=1e-4)
    assert placed.fading.mean() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("algorithm", "reward", "expected"),
    [
        ("iql", "auto", [60, 10, 10, 10]),
        ("iql", "global", [40 - math.sqrt(350)] * 4),
        ("qtran", "auto", [40 - math.sqrt(350) + 22.5] * 4),
    ],
)
def test_rewards_of_a_worked_case(algorithm, reward, expected):
    on = np.array([[[1, 0, 0], [0, 1, 1], [0, 0, 0], [0, 0, 1]]], bool)
    scenario = cell(4, 3, train__algorithm=algorithm, train__reward=reward)
    rewards = training_rewards_bps(scenario, on, np.array([[60.0, 50, 40, 10]]))
    np.testing.assert_allclose(rewards, [expected])


def test_a_step_succeeds_only_if_every_ue_has_its_rate():
    rates = np.array([[40e6, 41e6], [39.9e6, 200e6]])
    assert measures(cell(2, 2), np.ones((2, 2, 2), bool), rates)["success"].tolist() == [1, 0]


@pytest.mark.parametrize("fading", [False, True])
@pytest.mark.parametrize(
    ("ues", "subchannels", "beta", "count"),
    [(3, 3, 1, 60), (4, 4, 1, 3), (4, 2, 1, 30), (2, 5, 1, 30), (3, 3, 0, 30), (3, 3, 5, 60)],
)
def test_the_optimum_equals_plain_enumeration(ues, subchannels, beta, count, fading):
    scenario = cell(ues, subchannels, network__fading=fading, reward__spread_weight=beta)
    every = np.array(list(product([False, True], repeat=ues * subchannels)))
    every = every.reshape(-1, ues, subchannels)
    gain = place(scenario, stream(ues, "test"), count).gain

    def reward(gain, on):
        return global_reward_bps(scenario.reward, rates_bps(scenario.radio, gain, on))

    best = [reward(each, every).max() for each in gain]
    np.testing.assert_allclose(reward(gain, search.optimum(scenario, gain)), best, atol=1e-3)


def test_the_optimum_is_not_always_one_subchannel_each():
    scenario, rng = cell(6, 6), stream(0, "test")
    gain = place(scenario, rng, 20_000).gain
    found, plain = (
        global_reward_bps(scenario.reward, rates_bps(scenario.radio, gain, on))
        for on in (search.optimum(scenario, gain), one_each(gain, rng))
    )
    assert (found > plain - 1e-3).all()
    assert 0 < (found > plain + 1e3).mean() < 0.01


def test_a_search_out_of_reach_is_refused(monkeypatch):
    with pytest.raises(InputError, match="up to 12 UEs"):
        search.optimum(cell(13, 13), np.ones((1, 13, 13)))
    monkeypatch.setattr(search, "MAX_BRANCHES", 10)
    with pytest.raises(InputError, match="10 branches"):
        search.optimum(cell(6, 6), place(cell(6, 6), stream(0, "test"), 1).gain)


def test_matching_gives_up_one_ues_best_subchannel_for_the_pair():
    on = matched(np.array([[[9.0, 8, 1], [9, 1, 1]]]), stream(0, "test"))
    assert on.tolist() == [[[False, True, False], [True, False, False]]]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"network.ues": 0}, "network.ues"),
        ({"train.reward": "individual"}, "one shared reward"),
        ({"train.head": "table", "network.subchannels": 11}, "ranked"),
        ({"train.algorithm": "qtran-alt", "network.subchannels": 20}, "over the limit"),
        ({"network.placement": "fixed", "network.radius_m": 500}, "must not decrease"),
        ({"radio.on_dbm": -70}, "above off_dbm"),
        ({"events": [{"kind": "down", "tick": 1, "node": "fap-0"}]}, "fap-0"),
        ({"events": [{"kind": "cloud-outage", "tick": 1}]}, "only `down`"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        load("qtran-6x6", settings)


def test_the_other_problems_algorithm_is_refused():
    with pytest.raises(InputError, match="unknown algorithm 'ma-ddqn'"):
        team_of(load("qtran-6x6", {"train.algorithm": "ma-ddqn"}))
