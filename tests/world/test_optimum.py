from itertools import product
from pathlib import Path

import numpy as np
import pytest

from fogran.errors import InputError
from fogran.model.backhaul import Backhaul
from fogran.problems.association.game.episode import play
from fogran.problems.association.game.physics import assess
from fogran.problems.association.policies import optimum
from fogran.problems.association.policies.local_search import local_search
from fogran.problems.association.policies.optimum import can_solve, optimal
from fogran.problems.association.snapshots.file import read_snapshot_file
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.scenario.load import load
from fogran.scenario.topology import backhaul_links

REFERENCE = Path(__file__).parents[1] / "data" / "snapshots.npz"


def drawn(settings, count, down=()):
    scenario = load("default", settings)
    backhaul = Backhaul(
        scenario.network.faps,
        backhaul_links(scenario.backhaul, scenario.network.faps),
        frozenset(down),
    )
    return scenario, SnapshotSource(scenario).evaluation(count), backhaul


def served(case, association):
    assert assess(*case, association).feasible.all()
    return association.any(axis=1).sum(axis=1)


def enumerated(scenario, snapshots, backhaul):
    """The most served in each snapshot, and the most without a UE that has several FAPs."""
    _, faps, ues = snapshots.holds.shape
    choices = [
        [row for row in product([False, True], repeat=ues) if sum(row) <= antennas]
        for antennas in np.broadcast_to(scenario.network.antennas, faps)
    ]
    every = np.array(list(product(*choices)))
    count, unshared = every.any(axis=1).sum(axis=1), every.sum(axis=1).max(axis=1) <= 1
    for row in range(len(snapshots)):
        feasible = assess(scenario, snapshots[np.full(len(every), row)], backhaul, every).feasible
        yield count[feasible].max(), count[feasible & unshared].max()


@pytest.fixture
def no_head_start(monkeypatch):
    """The heuristic alone would solve most small cases, and hide a wrong bound."""
    monkeypatch.setattr(optimum, "HEAD_START_MOVES", 0)


@pytest.mark.parametrize(
    ("settings", "down"),
    [
        ({}, ()),
        ({}, (1,)),
        ({"network.faps": 1, "network.antennas": 4, "network.min_rate_bps": 4e7}, ()),
        ({"network.faps": 2, "network.antennas": 3, "network.ues": 7, "radio.precoder": "mrt"}, ()),
        ({"network.faps": 4, "network.antennas": [1, 2, 1, 2], "radio.power_w": [30, 2, 9, 1]}, ()),
        ({"network.min_rate_bps": 1.2e7}, ()),
        ({"network.min_rate_bps": 0, "content.delay_limits_s": [0.001, 0.005, 0.01, 0.1]}, ()),
        ({"content.cache_size": 1, "network.power_limit_w": 375, "backhaul.topology": "line"}, ()),
        ({"content.cache_size": 2, "backhaul.rate_bps": 1e7, "network.delay_limit_s": 0.02}, ()),
        ({"radio.coherent": True, "network.min_rate_bps": 1e7}, ()),
    ],
)
def test_optimal_matches_plain_enumeration(settings, down, no_head_start):
    case = drawn({"network.ues": 5, "network.antennas": 2} | settings, 8, down)
    assert served(case, optimal(*case)).tolist() == [most for most, _ in enumerated(*case)]


def test_optimal_serves_a_ue_from_several_faps_when_that_pays(no_head_start):
    weak = {"network.ues": 3, "network.antennas": 2, "radio.power_w": 0.004}
    case = drawn(weak, 60)
    most, unshared = np.transpose(list(enumerated(*case)))
    assert (most > unshared).any()
    assert np.array_equal(served(case, optimal(*case)), most)


def test_both_searches_on_the_reference_file():
    file, rows = read_snapshot_file(REFERENCE, load()), slice(1, None, 2)
    case = (
        file.scenario,
        file.snapshots[rows],
        Backhaul(3, backhaul_links(file.scenario.backhaul, file.scenario.network.faps)),
    )
    expected = np.load(REFERENCE)["expected_optimum"][rows]
    assert np.array_equal(served(case, optimal(*case)), expected)
    gap = expected - served(case, local_search(*case, np.random.default_rng(0)))
    assert gap.min() >= 0 and gap.mean() < 0.6


def test_local_search_takes_over_where_optimal_refuses():
    case = drawn({"network.faps": 7, "network.ues": 50, "backhaul.topology": "ring"}, 4, (2,))
    assert not can_solve(case[0]) and can_solve(load())
    assert not can_solve(load("default", {"radio.coherent": True}))
    with pytest.raises(InputError, match=r"7 FAPs with 4 antennas and 50 UEs.*local-search"):
        optimal(*case)
    found = served(case, local_search(*case, np.random.default_rng(0)))
    assert (found > served(case, play(*case, "lookahead").outcome().association)).all()


def test_optimal_never_passes_off_an_unfinished_search(monkeypatch):
    monkeypatch.setattr(optimum, "MAX_CALLS", 0)
    with pytest.raises(InputError, match="limit of work"):
        optimal(*drawn({"network.ues": 6, "network.min_rate_bps": 3e7}, 1))
