"""Physics, routes and admission, against plain numpy and cases worked by hand."""

from dataclasses import replace

import numpy as np
import pytest

from fogran.errors import InputError, PluginError
from fogran.model.backhaul import Backhaul
from fogran.problems.association.game.episode import REFUSALS, Episode, assess, play
from fogran.problems.association.game.fetches import CLOUD, fetches
from fogran.problems.association.game.measures import measures
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots
from fogran.scenario.backhaul import Link

DEFAULT = AssociationScenario()
NOISE_W = DEFAULT.radio.noise_w


def backhaul(faps, pairs=None, down=(), **rates):
    pairs = pairs or [(a, b) for a in range(faps) for b in range(a)]
    links = {
        (a, b): Link(rate_bps=rates.get(f"r{a}{b}", 100e6))
        for pair in pairs
        for a, b in (pair, pair[::-1])
    }
    return Backhaul(faps, links, frozenset(down))


def snapshots(channel, holds=True):
    channel = np.asarray(channel, complex)
    per_ue = np.ones((channel.shape[0], channel.shape[2]))
    holds = np.broadcast_to(holds, channel.shape[:3])
    return Snapshots(channel, holds, per_ue.astype(int), 125_000 * per_ue, 0.1 * per_ue)


def fading(rng, *shape):
    gain = 10 ** rng.uniform(-7.5, -5, (*shape[:3], 1))
    return gain * (rng.normal(size=shape) + 1j * rng.normal(size=shape))


def plain_sinr(channel, association, power_w, precoder, coherent):
    faps, ues, _ = channel.shape
    received = np.zeros((faps, ues, ues), complex)  # [FAP, listener, UE that the beam is for]
    for fap in np.flatnonzero(association.any(axis=1)):
        rows = channel[fap, association[fap]].conj()
        beams = np.linalg.pinv(rows, 1e-10) if precoder == "zf" else rows.conj().T
        beams = beams / np.linalg.norm(beams, axis=0)
        floor = NOISE_W / np.abs(np.diag(rows @ beams)) ** 2
        level = ((power_w[fap] + np.cumsum(np.sort(floor))) / np.arange(1, len(floor) + 1)).min()
        beams = beams * np.sqrt(np.maximum(level - floor, 0))
        received[fap][:, association[fap]] = channel[fap].conj() @ beams
    power = np.abs(received.sum(0)) ** 2 if coherent else (np.abs(received) ** 2).sum(0)
    return np.diag(power) / ((power * (1 - np.eye(ues))).sum(axis=1) + NOISE_W)


@pytest.mark.parametrize("precoder", ["zf", "mrt"])
@pytest.mark.parametrize("coherent", [False, True])
@pytest.mark.parametrize(("faps", "ues", "antennas"), [(1, 3, 2), (3, 7, 3), (5, 9, 6)])
def test_sinr_agrees_with_plain_numpy(precoder, coherent, faps, ues, antennas):
    rng = np.random.default_rng(faps)
    power_w = tuple(rng.uniform(1, 40, faps))
    scenario = AssociationScenario(
        network={"faps": faps, "ues": ues, "antennas": antennas},
        radio={"precoder": precoder, "coherent": coherent, "power_w": power_w},
    )
    channel = fading(rng, 20, faps, ues, antennas)
    channel[:5, :, 1] = 2j * channel[:5, :, 0]  # rank-deficient
    association = rng.random((20, faps, ues)) < 0.45  # shares UEs, and overloads some FAPs
    outcome = assess(scenario, snapshots(channel), backhaul(faps), association)
    for lane in range(20):
        expected = plain_sinr(channel[lane], association[lane], power_w, precoder, coherent)
        np.testing.assert_allclose(outcome.sinr[lane], expected, rtol=1e-6, atol=1e-12)
    assert not outcome.feasible[(association.sum(axis=2) > antennas).any(axis=1)].any()


def test_a_zero_channel_gives_no_rate_and_no_nan():
    given = snapshots([[[[1e-5, 0], [0, 0]]]])
    outcome = assess(DEFAULT, given, backhaul(1), np.ones((1, 1, 2), bool))
    np.testing.assert_allclose(outcome.sinr, [[30e-10 / NOISE_W, 0]])
    assert outcome.delay_s[0, 1] == np.inf
    assert not outcome.feasible[0]


def test_routes_take_the_fewest_hops_and_then_the_fastest_links():
    square = [(0, 1), (1, 3), (0, 2), (2, 3)]
    routes = backhaul(4, square, r01=1e6, r32=1e6)
    assert routes.path(0, 3) == [0, 2, 3]
    assert routes.path(3, 0) == [3, 1, 0]
    assert routes.path(0, 1) == [0, 1]
    assert backhaul(4, square, down=[2], r01=1e6).path(0, 3) == [0, 1, 3]
    assert backhaul(4, square, down=[1, 2]).path(0, 3) is None
    assert Backhaul(2, {(0, 1): Link(up=False), (1, 0): Link()}).path(0, 1) is None


def test_fetches_along_a_line():
    given = snapshots(np.ones((1, 3, 1, 1)), holds=[[True], [False], [False]])
    line = [(0, 1), (1, 2)]
    fetch = fetches(DEFAULT, given, backhaul(3, line, r12=10e6))
    assert fetch.source.ravel().tolist() == [0, 0, 0]
    assert fetch.power_w.ravel().tolist() == [0, 105, 130]
    np.testing.assert_allclose(fetch.delay_s.ravel(), [0.125e-3, 1.375e-3, 13.875e-3])
    for down in (0, 1):
        fetch = fetches(DEFAULT, given, backhaul(3, line, down=[down]))
        assert (fetch.source[0, 2, 0], fetch.power_w[0, 2, 0]) == (CLOUD, 245)
        assert fetch.delay_s[0, 2, 0] == pytest.approx(1.3875e-3)


def apart(*owners, faps=2):
    """UEs on orthogonal channels, each heard by its owner alone."""
    channel = np.zeros((1, faps, len(owners), len(owners)))
    channel[0, owners, np.arange(len(owners)), np.arange(len(owners))] = 1e-5
    return channel


def causes(episode):
    return [REFUSALS[code] for code in episode.refusal[0]]


def test_each_refusal_has_its_cause():
    scenario = AssociationScenario(network={"antennas": 2, "power_limit_w": 200})
    given = snapshots(apart(0, 0, 1, 0, 0, 0, 0), holds=np.arange(7) != 4)
    given = replace(given, delay_limit_s=np.where(np.arange(7) == 3, 1e-3, given.delay_limit_s))
    episode = Episode(scenario, given, backhaul(2))
    rewards = [episode.step([[t != 1, False]])[0] for t in range(7)]
    assert causes(episode) == ["none", "no vote", "rate", "delay", "power", "evicted", "none"]
    assert rewards == [1, 0, 0, 0, 0, 1, 0]

    figures = {name: values[0] for name, values in measures(episode).items()}
    rate_bps = 5e6 * np.log2(1 + 15e-10 / NOISE_W)
    refused = dict.fromkeys(["no_vote", "rate", "delay", "power", "evicted"], 1) | {"released": 0}
    assert figures == pytest.approx(
        {
            "served": 2,
            "power_w": 30,
            "power_per_ue_w": 15,
            "delay_s": 125e-6 + 125_000 / rate_bps,
            "sum_rate_bps": 2 * rate_bps,
            "fairness": 1,
            "cache_hit_share": 1,
            "request_hit_share": given.holds[0, 0].mean(),
            **{f"refused_{cause}": count for cause, count in refused.items()},
        }
    )


def test_undefined_measures_are_nan():
    nobody = assess(DEFAULT, snapshots(apart(0, 1)), backhaul(2), np.zeros((1, 2, 2), bool))
    defined = {name for name, values in measures(nobody).items() if values[0] == 0}
    assert defined == {"served", "power_w", "sum_rate_bps"}


@pytest.mark.parametrize(("admission", "load"), [("joint", [0, 0]), ("per-fap", [1, 0])])
def test_a_costly_vote_spoils_only_a_joint_proposal(admission, load):
    scenario = AssociationScenario(network={"admission": admission, "power_limit_w": 100})
    episode = Episode(scenario, snapshots(apart(0), holds=[[True], [False]]), backhaul(2))
    episode.step([[True, True]])
    assert episode.load[0].tolist() == load


def test_margin_order_presents_the_clearest_ue_first():
    channel = np.array([[2, 1, 1], [1, 9, 3]]).reshape(1, 2, 3, 1) * 1e-5
    scenario = AssociationScenario(network={"order": "margin", "antennas": 1})
    assert Episode(scenario, snapshots(channel), backhaul(2)).order.tolist() == [[1, 2, 0]]


def test_a_lost_fap_releases_its_ues_and_then_the_latest_that_no_longer_fit():
    scenario = AssociationScenario(network={"power_limit_w": 400})
    given = snapshots(apart(0, 1, 0, 1), holds=[[False], [True]])
    episode = Episode(scenario, given, backhaul(2))
    total = sum(episode.step([[t != 1, t == 1]]) for t in range(3))
    assert episode.totals.power_w == 270
    episode.set_backhaul(backhaul(2, down=[1]))  # two files from the cloud would take 520 W
    total += episode.step([[False, True]])
    assert causes(episode) == ["none", "released", "released", "no vote"]
    assert (episode.totals.power_w, total) == (275, 1)


@pytest.mark.parametrize("admission", ["joint", "per-fap"])
@pytest.mark.parametrize("radio", [{}, {"coherent": True}, {"precoder": "mrt"}])
def test_incremental_results_equal_a_fresh_assessment(admission, radio):
    rng = np.random.default_rng(1)
    network = {"faps": 4, "antennas": (1, 2, 3, 3), "admission": admission, "order": "margin"}
    scenario = AssociationScenario(network=network, radio=radio)
    channel = fading(rng, 30, 4, 12, 3) * (np.arange(3) < np.array([1, 2, 3, 3])[:, None, None])
    given, routes = snapshots(channel, rng.random((30, 4, 12)) < 0.4), backhaul(4)
    episode = Episode(scenario, given, routes)
    while not episode.done:
        if episode.t == 7:
            episode.set_backhaul(routes := backhaul(4, [(0, 1), (1, 2), (2, 3)], down=[1]))
        trial, votes = episode.trial(), rng.random((30, 4)) < 0.3
        episode.step(votes)
        ours, fresh = episode.outcome(), assess(scenario, given, routes, episode.association)
        assert fresh.feasible.all()
        for field in ("sinr", "delay_s", "power_w"):
            np.testing.assert_allclose(getattr(ours, field), getattr(fresh, field), rtol=1e-6)
        alone = votes & (votes.sum(axis=1, keepdims=True) == 1) & routes.up & (trial.refusal == 0)
        np.testing.assert_allclose(trial.sinr[alone], ours.sinr[alone.any(axis=1)], rtol=1e-6)
    assert episode.totals.served.mean() > 1


def test_wrong_shapes_are_refused_before_compiled_code_sees_them():
    given = snapshots(apart(0, 1))
    with pytest.raises(PluginError, match=r"shape \(3,\), not \(1, 2\)"):
        play(DEFAULT, given, backhaul(2), lambda episode, rng: np.ones(3))
    with pytest.raises(InputError, match="shape"):
        assess(DEFAULT, given, backhaul(2), np.ones((1, 2, 3), bool))
