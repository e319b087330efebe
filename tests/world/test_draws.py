from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

from fogran.model.draws import Draws
from fogran.model.layout import Layout
from fogran.model.mobility import RandomWaypoint
from fogran.model.radio.pathloss import abg_db, loss_db, umi_db, umi_los_chance
from fogran.problems.association.snapshots import source as world_module
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.scenario.load import load
from fogran.scenario.world import Mobility, Network, Radio

EXAMPLES = Path(__file__).parents[2] / "examples"
LARGE = {"content.files": 50, "content.cache_size": 10, "content.zipf": 0.8}
MOVING = {"mobility.model": "random-waypoint", "mobility.speed_mps": [5, 30]}
WORLDS = [
    {},
    LARGE | {"radio.path_loss": "umi", "network.sites": EXAMPLES / "sites.csv"},
    LARGE | MOVING | {"content.policy": "lru"},
    LARGE | {"content.policy": "rr"},
    LARGE | {"content.policy": "fifo"},
    {"content.trace": EXAMPLES / "trace.txt", "content.policy": "lfu", "content.cache_size": 9},
]


def world(settings):
    return SnapshotSource(load("default", settings))


def same(one, other):
    return all(map(np.array_equal, astuple(one), astuple(other)))


@pytest.mark.parametrize("settings", WORLDS)
def test_evaluation_depends_only_on_its_own_seed(settings, monkeypatch):
    whole = world(settings).evaluation(12)
    other = world(settings | {"seed": 5})
    trained = other.training(0, 12)
    monkeypatch.setattr(world_module, "BATCH_VALUES", 3 * 240)
    assert same(other.evaluation(8), whole[:8])
    reseeded = world(settings | {"evaluation.seed": 1}).evaluation(12)
    for apart in (trained, world(settings).training(0, 12), other.checks(12), reseeded):
        assert not np.isin(apart.channel, whole.channel).any()


@pytest.mark.parametrize("settings", WORLDS)
def test_a_restored_world_goes_on_exactly(settings):
    first, second = world(settings), world(settings)
    for episode in range(5):
        first.training(episode, 3)
    second.restore(first.state())
    for episode in range(4, 20):
        snapshots = first.training(episode, 3)
        assert same(snapshots, second.training(episode, 3))
        assert first.live.directory == second.live.directory
        assert first.live.handovers == second.live.handovers
        for holds, held in zip(snapshots.holds[0], first.live.directory, strict=True):
            assert holds.tolist() == [file in held for file in snapshots.request[0]]
    assert same(snapshots, world(settings).training(19, 3))


def test_channels_have_the_mean_gain_of_their_distance():
    one = world({"radio.shadowing_db": 0, "network.antennas": 256, "network.ues": 5})
    gain = (abs(one.training(0, 1).channel[0]) ** 2).mean(axis=2)
    for fap, ue in np.ndindex(3, 5):
        distance = np.hypot(np.linalg.norm(one.fap_xy[fap] - one.live.ue_xy[ue]), 8.5)
        loss = 26 * np.log10(distance) + 24 + 16 * np.log10(28)
        assert -10 * np.log10(gain[fap, ue]) == pytest.approx(loss, abs=1)


def test_missing_antennas_are_zero():
    channel = world({"network.antennas": [1, 4, 2]}).evaluation(2).channel
    assert np.count_nonzero(channel, axis=3)[1, :, 7].tolist() == [1, 4, 2]


def test_path_loss_matches_the_test_values_of_sharc_and_ns3():
    abg = abg_db(np.array([100, 500]), 27e9, (3.4, 19.2, 2.3))
    assert abg == pytest.approx([120.121, 143.886], abs=1e-3)
    los, nlos = umi_db(np.array([10, 100, 1000, 5000]), 5e9, 10, 1.5)
    assert los == pytest.approx([69.8591, 88.4122, 119.3114, 147.2696], abs=1e-4)
    assert nlos == pytest.approx([76.7563, 107.9432, 143.1886, 167.8617], abs=1e-4)


def test_umi_mixes_both_sights_by_their_chance():
    chance = 0.18 + np.exp(-100 / 36) * 0.82
    assert umi_los_chance(np.array([0, 18, 100])) == pytest.approx([1, 1, chance])

    def drawn(model):
        radio = Radio(path_loss=model, carrier_hz=5e9)
        return loss_db(np.full(20_000, 100.0), 8.5, radio, Draws(0, "test"))

    assert (drawn("umi-los").std(), drawn("umi-nlos").std()) == pytest.approx((4, 7.82), rel=0.02)
    assert drawn("umi").mean() == pytest.approx(chance * 88.41 + (1 - chance) * 107.94, abs=0.2)


def test_zipf_shares():
    request = world({"content.zipf": 1}).evaluation(1000).request
    assert np.bincount(request.ravel()) / request.size == pytest.approx(
        np.array([12, 6, 4, 3]) / 25, abs=0.01
    )


def test_random_caches_of_a_large_catalogue_are_uniform_subsets():
    one = world({"content.files": 20, "content.cache_size": 5, "network.ues": 250})
    snapshots = one.training(0, 500)
    assert [len(set(held)) for held in one.live.directory] == [5, 5, 5]
    assert max(map(max, one.live.directory)) < 20
    cached = np.zeros((500, 3, 20), bool)
    np.put_along_axis(cached, snapshots.request[:, None], snapshots.holds, axis=2)
    assert np.array_equal(
        np.take_along_axis(cached, snapshots.request[:, None], 2), snapshots.holds
    )
    assert (cached.sum(axis=2) == 5).mean() > 0.99  # rarely, nobody asks for one of them
    assert cached.mean(axis=(0, 1)) == pytest.approx(0.25, abs=0.04)


def test_lane_0_feeds_the_cache_of_each_ues_strongest_fap():
    one = world(LARGE | {"content.policy": "lru", "content.warm_up": 0})
    expected = [[], [], []]
    for episode in range(6):
        snapshots = one.training(episode, 4)
        assert one.live.directory == [sorted(held) for held in expected]
        for n, j, k in np.ndindex(4, 3, 20):
            assert snapshots.holds[n, j, k] == (snapshots.request[n, k] in expected[j])
        for ue, file in enumerate(snapshots.request[0]):
            fap = np.argmax([np.vdot(h, h).real for h in snapshots.channel[0, :, ue]])
            expected[fap] = [*(held for held in expected[fap] if held != file), file][-10:]


@pytest.mark.parametrize("policy", ["lru", "popular"])
def test_a_trace_is_replayed_in_order_and_never_leaks_its_future(tmp_path, policy):
    trace = tmp_path / "trace.txt"
    trace.write_text("\n".join(map(str, range(200))))
    settings = {"content.policy": policy, "content.cache_size": 100, "content.warm_up": 0}
    one = world(settings | {"content.trace": trace})
    assert max(one.training(episode, 2).request.max() for episode in range(20)) == 139
    assert one.checks(1).request.tolist() == [list(range(140, 160))]
    evaluation = one.evaluation(4)
    assert evaluation.request.ravel().tolist() == 2 * list(range(160, 200))
    assert not evaluation.holds.any()


def test_ues_move_at_their_speed_and_handovers_are_counted():
    one = world({"mobility.model": "random-waypoint", "mobility.speed_mps": 5})
    path = []
    for episode in range(60):
        one.training(episode, 1)
        path.append(one.live.ue_xy)
    steps = np.linalg.norm(np.diff(path, axis=0), axis=2)
    assert np.median(steps) == pytest.approx(5) and steps.max() < 5 + 1e-9
    nearest = [[np.linalg.norm(one.fap_xy - ue, axis=1).argmin() for ue in ues] for ues in path]
    assert one.live.handovers == np.count_nonzero(np.diff(nearest, axis=0)) > 0


def test_the_first_state_of_random_waypoint_is_its_long_run_state():
    settings = Mobility(speed_mps=(1, 20), pause_s=5, interval_s=900)
    walk, rng = RandomWaypoint(settings, Layout(Network())), np.random.default_rng(0)

    def figures(legs):
        return (
            abs(legs.xy).mean(),
            np.median(legs.travel_s),
            (legs.elapsed_s < legs.travel_s).mean(),
        )

    first = walk.steady(1, 8000, rng)
    assert figures(first) == pytest.approx(figures(walk.moved(first, rng)), rel=0.04)
    assert abs(first.xy).mean() < 45  # 50 if uniform
