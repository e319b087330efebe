"""Links' delay, jitter, loss and load reach the UEs' files."""

from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from fogran.model.backhaul import Backhaul
from fogran.problems.association.game.episode import Episode, play
from fogran.problems.association.game.fetches import CLOUD, fetches
from fogran.problems.association.game.measures import measures
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.scenario.backhaul import Link
from fogran.scenario.topology import backhaul_links

DEFAULT = AssociationScenario()


def asking(holds, size_bits=125_000.0):
    holds = np.asarray(holds, bool)
    per_ue = np.ones(holds.shape[::2])
    channel = np.ones((*holds.shape, 1), complex)
    return Snapshots(channel, holds, per_ue.astype(int), size_bits * per_ue, 0.1 * per_ue)


def world(cloud_up=True, **settings):
    scenario = AssociationScenario(content={"cache_size": 1}, **settings)
    links = backhaul_links(scenario.backhaul, 3)
    return scenario, SnapshotSource(scenario).checks(40), Backhaul(3, links, cloud_up=cloud_up)


@pytest.mark.parametrize(("busy", "sending_s"), [(0, 0.0125), (0.5, 0.025), (7, 1.25)])
def test_one_hop_by_hand(busy, sending_s):
    links = {(0, 1): Link(rate_bps=1e7, delay_s=0.003, jitter_s=0.002, loss=0.2)}
    backhaul = Backhaul(2, links, busy={(0, 1): busy, (1, 0): 0.9})
    delay_s = fetches(DEFAULT, asking([[[1], [0]]]), backhaul).delay_s.ravel()
    np.testing.assert_allclose(delay_s, [125e-6, 125e-6 + (sending_s + 0.004) / 0.8])


def test_a_link_that_loses_everything_is_no_route_and_nor_is_a_hub():
    links = {(0, 1): Link(loss=1), (0, 2): Link(), (2, 1): Link()}
    assert Backhaul(3, links).path(0, 1) == [0, 2, 1]
    assert Backhaul(2, links).path(0, 1) is None


def test_fetches_agree_with_trying_every_path():
    rng, faps = np.random.default_rng(0), 7
    links = {
        (a, b): Link(rate_bps=10 ** rng.uniform(6, 9), delay_s=rng.uniform(0, 0.02), loss=loss)
        for (a, b), loss in np.ndenumerate(rng.uniform(0, 0.5, (faps, faps)))
        if (a - b) % faps in (1, 2, 5, 6)
    }
    busy = {pair: rng.uniform(0, 0.9) for pair in links}
    backhaul, graph = Backhaul(faps, links, busy=busy), nx.DiGraph(list(links))
    given = asking(rng.random((1, faps, 60)) < 0.2, 10 ** rng.uniform(3, 7, 60))
    fetch, paths = fetches(DEFAULT, given, backhaul), set()

    def delay_s(path, bits):
        return bits / 1e9 + sum(
            (bits / (links[hop].rate_bps * (1 - busy[hop])) + links[hop].delay_s)
            / (1 - links[hop].loss)
            for hop in pairwise(path)
        )

    for fap, ue in np.ndindex(faps, 60):
        bits, at = given.size_bits[0, ue], (0, fap, ue)
        ways = [
            (len(path) - 1, delay_s(path, bits), path)
            for holder in np.flatnonzero(given.holds[0, :, ue])
            for path in nx.all_shortest_paths(graph, holder, fap)
        ]
        if not ways:
            assert fetch.source[at] == CLOUD
            continue
        hops, least_s, path = min(ways)
        assert (fetch.hops[at], fetch.delay_s[at]) == (hops, pytest.approx(least_s))
        assert backhaul.path(fetch.source[at], fap, bits) == path
        paths.add(tuple(path))
    assert len(paths) > len({(path[0], path[-1]) for path in paths})  # size changed some route


def test_fetch_delays_match_an_outside_implementation():
    given = np.load(Path(__file__).parents[1] / "data" / "estimates.npz")
    scenario = AssociationScenario(backhaul={"delay_s": 0.004, "loss": 0.2})
    holds = np.take_along_axis(given["cached"], given["request"][:, None], axis=2)
    fetch = fetches(scenario, asking(holds), Backhaul(3, backhaul_links(scenario.backhaul, 3)))
    reached = given["expected_rate_bps"] > 0
    expected_s = given["expected_delay_s"][reached] - 125_000 / given["expected_rate_bps"][reached]
    slowest_s = (fetch.delay_s * given["association"]).max(axis=1)
    np.testing.assert_allclose(slowest_s[reached], expected_s, rtol=1e-6)
    assert expected_s.max() > 0.006


def test_the_fronthaul_delays_files_from_the_cloud_alone():
    scenario = AssociationScenario(backhaul={"fronthaul_delay_s": 0.02})
    fetch = fetches(scenario, asking([[[1, 0]]]), Backhaul(1, {}))
    np.testing.assert_allclose(fetch.delay_s.ravel(), [125e-6, 0.0213875])


@pytest.mark.parametrize("fault", [{"delay_s": 1}, {"loss": 1}, {"loss": 0.999}, {"jitter_s": 1}])
def test_no_ue_is_served_over_a_useless_link(fault):
    def from_peers(episode):
        return (episode.association & (episode.fetch.hops > 0) & (episode.source != CLOUD)).sum()

    healthy, faulty = play(*world(), "lookahead"), play(*world(backhaul=fault), "lookahead")
    assert from_peers(healthy) > 40
    assert from_peers(faulty) == 0
    assert faulty.served.sum() < healthy.served.sum()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [("paper", "paper"), ("extended", "gain")])
def test_without_the_cloud_its_files_never_arrive(kind):
    train = dict(zip(("observation", "reward"), kind, strict=True))
    episode = Episode(*world(cloud_up=False, train=train))
    while not episode.done:
        assert np.isfinite(episode.observe()).all()
        assert np.isfinite(episode.step(episode.presented(episode.margin) > 1)).all()
    assert (episode.source == CLOUD).any()
    assert not (episode.association & (episode.source == CLOUD)).any()
    assert np.isfinite(measures(episode)["delay_s"]).all()
