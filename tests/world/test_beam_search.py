"""`beam-search` against every sequence of votes, and `matching` against a stable matching."""

from itertools import product

import numpy as np
import pytest

import fogran
from fogran.errors import InputError
from fogran.experiments.standings import Standings
from fogran.model.backhaul import Backhaul
from fogran.plugins import lookup
from fogran.problems.association.game.episode import Episode, play
from fogran.problems.association.game.physics import DELAY, POWER, RATE
from fogran.problems.association.measures_table import SCOREBOARD
from fogran.problems.association.policies.beam_search import search_votes
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.scenario.load import load
from fogran.scenario.topology import backhaul_links

CASES = [
    ({}, ()),
    ({"network.admission": "per-fap", "network.order": "margin"}, ()),
    ({"radio.precoder": "mrt"}, ()),
    ({"network.antennas": [1, 3], "radio.power_w": [40, 5]}, ()),
    ({"content.cache_size": 1, "network.power_limit_w": 300, "network.delay_limit_s": 0.012}, ()),
    ({}, (1,)),
]


def drawn(settings, count, down=()):
    scenario = load("default", settings)
    links = backhaul_links(scenario.backhaul, scenario.network.faps)
    backhaul = Backhaul(scenario.network.faps, links, frozenset(down))
    return scenario, SnapshotSource(scenario).evaluation(count), backhaul


def no_yes_was_refused(episode):
    return not np.isin(episode.refusal, (RATE, DELAY, POWER)).any()


@pytest.mark.parametrize(("settings", "down"), CASES)
def test_a_wide_beam_finds_the_best_of_all_votes(settings, down):
    small = {"network.faps": 2, "network.ues": 5, "network.antennas": 2}
    case = scenario, snapshots, backhaul = drawn(small | settings, 25, down)
    every = np.array(list(product([False, True], repeat=10))).reshape(-1, 5, 2)
    episode = Episode(scenario, snapshots[np.repeat(np.arange(25), len(every))], backhaul)
    while not episode.done:
        episode.step(np.tile(every[:, episode.t], (25, 1)))
    searched = play(*case, "beam-search")
    assert searched.totals.served.tolist() == episode.totals.served.reshape(25, -1).max(1).tolist()
    assert no_yes_was_refused(searched)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"network.admission": "per-fap"},
        {"radio.coherent": True},
        {"network.faps": 6, "network.ues": 30},
    ],
)
def test_a_narrow_beam_beats_the_planner_with_no_refusal(settings):
    case = drawn(settings | {"evaluation.beam_width": 50}, 40)
    searched, planned = (play(*case, name) for name in ("beam-search", "planner"))
    assert searched.totals.served.mean() > planned.totals.served.mean() + 0.3
    assert no_yes_was_refused(searched)


def test_a_search_from_the_middle_of_an_episode_votes_only_for_later_steps():
    case = drawn({}, 40)
    episode, planner = Episode(*case), lookup("policy", "planner")
    while episode.t < 8:
        episode.step(planner(episode, None))
    start = episode.order, episode.load, episode.members, episode.t
    votes = search_votes(episode.constants, *start, 100, up=episode.backhaul.up, joint=True)
    assert not votes[:, :8].any()
    episode.refusal[:] = 0
    while not episode.done:
        episode.step(votes[:, episode.t])
    assert no_yes_was_refused(episode)
    assert episode.totals.served.mean() > play(*case, "planner").totals.served.mean()


def test_it_searches_again_when_a_fap_fails():
    case = drawn({"evaluation.beam_width": 20}, 20)
    episode, policy = Episode(*case), lookup("policy", "beam-search")
    while not episode.done:
        if episode.t == 6:
            episode.set_backhaul(Backhaul(3, case[2].links, frozenset({0}), cloud_up=False))
        votes = policy(episode, None)
        assert episode.t < 6 or not votes[:, 0].any()
        episode.step(votes)
    assert no_yes_was_refused(episode)


@pytest.mark.parametrize(
    "settings", [{"evaluation.beam_width": 10**7}, {"network.faps": 40, "network.ues": 600}]
)
def test_a_search_out_of_reach_is_refused(settings):
    with pytest.raises(InputError, match=r"lower evaluation\.beam_width"):
        play(*drawn(settings, 2), "beam-search")


def test_its_score_says_that_it_is_a_lower_bound():
    result = fogran.evaluate("beam-search", "default", {"evaluation.beam_width": 2}, snapshots=2)
    assert "lower bound" in result.summary()["note"]
    scores = {name: {"served": np.arange(5.0)} for name in ("learner", "planner")}
    standings = Standings(SCOREBOARD, scores | {"beam-search": result.measures})
    assert standings.baselines == ["planner"]
    assert "voters can reach. Its row covers only the first 2." in standings.table().caption


@pytest.mark.parametrize("down", [(), (1,)])
def test_matching_votes_for_the_one_stable_matching(down):
    """When both sides rank by one number, taking the strongest free pair first gives it."""
    episode = Episode(*drawn({"network.antennas": [2, 4, 3]}, 20, down))
    expected = np.zeros((20, 3, 20), bool)
    for lane, held in enumerate(expected):
        for fap, ue in sorted(np.ndindex(3, 20), key=lambda pair: -episode.strength[lane][pair]):
            room = fap not in down and held[fap].sum() < episode.antennas[fap]
            held[fap, ue] = room and not held[:, ue].any()
    while not episode.done:
        votes = lookup("policy", "matching")(episode, None)
        np.testing.assert_array_equal(votes, expected[:, :, episode.t])
        episode.step(votes)
