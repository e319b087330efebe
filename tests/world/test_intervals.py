"""95% intervals hold the true mean 95 times in 100, also where snapshots depend on each other."""

import numpy as np
import pytest
from scipy import signal, stats

import fogran
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.runtime.problem import problem_of
from fogran.scenario.load import load
from fogran.statistics import Dependence, estimate
from support import TINY


def coverage(series, dependence):
    """Of the true mean, 0."""
    found = [estimate(values, dependence) for values in series]
    return np.mean([abs(each["mean"]) <= each["ci95"] for each in found])


def correlated(correlation, count):
    """500 series [500, count] of a first-order autoregression."""
    noise = np.random.default_rng(0).normal(size=(500, 500 + count))
    return signal.lfilter([1], [1, -correlation], noise)[:, 500:]


@pytest.mark.parametrize(("correlation", "naive"), [(0, 0.98), (0.9, 0.45), (0.98, 0.25)])
def test_coverage_of_a_correlated_series(correlation, naive):
    series = correlated(correlation, 2000)
    assert coverage(series, None) < naive
    assert 0.92 < coverage(series, Dependence()) < 0.98


@pytest.mark.parametrize(("period", "correlation"), [(3, 0), (7, 0), (300, 0.7)])
def test_coverage_of_a_recording_that_is_replayed(period, correlation):
    series = correlated(correlation, period)[:, np.arange(2000) % period]
    series += np.random.default_rng(1).normal(size=series.shape)  # channels are drawn afresh
    assert coverage(series, Dependence()) < 0.8
    assert 0.92 < coverage(series, Dependence(period)) < 0.98


def students(values):
    return stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)


def test_intervals_agree_with_scipy():
    values = np.random.default_rng(0).normal(size=200)
    assert estimate([*values, np.nan])["ci95"] == pytest.approx(students(values))
    of_batches = students(values.reshape(5, 40).mean(axis=1))
    assert estimate(values, Dependence())["ci95"] == pytest.approx(of_batches)
    assert estimate(np.tile(values, 5), Dependence(200))["ci95"] == pytest.approx(of_batches)
    assert estimate(values, Dependence(1)) == {"mean": values.mean(), "ci95": None}


def test_scenarios_know_their_dependence(tmp_path):
    np.save(tmp_path / "own.npy", np.full((20, 3, 5, 2), 1j))
    for policy, dependence in [("random", None), ("popular", None), ("lru", Dependence())]:
        assert load("default", {"content.policy": policy}).dependence() == dependence
    assert load("default", {"radio.channels": tmp_path / "own.npy"}).dependence() == Dependence()


def test_coverage_where_blocks_share_their_luck():
    rng = np.random.default_rng(0)
    series = rng.normal(size=(500, 4)).repeat(128, axis=1)[:, :390] + rng.normal(size=(500, 390))
    assert coverage(series, Dependence()) < 0.88
    assert 0.92 < coverage(series, Dependence(block=128)) < 0.98
    assert estimate(series[0, :255], Dependence(block=128))["ci95"] is None


LFU = {"content.policy": "lfu", "content.files": 30, "content.zipf": 0.8, "content.warm_up": 60}


def test_the_interval_of_lfu_holds_the_mean_over_its_starts():
    def hits(seed, restart_snapshots):
        settings = {"evaluation.seed": seed, "content.restart_snapshots": restart_snapshots}
        scenario = load("default", LFU | settings | {"network.ues": 6})
        return SnapshotSource(scenario).evaluation(100).holds.mean(axis=(1, 2)), scenario

    once = np.array([hits(seed, 0)[0] for seed in range(100)])
    assert coverage(once - once.mean(), Dependence()) < 0.8
    restarted, scenarios = zip(*(hits(seed, 20) for seed in range(100)), strict=True)
    assert coverage(restarted - np.mean(restarted), scenarios[0].dependence()) > 0.9


def test_caches_on_a_trace_start_again_from_the_requests_just_before(saved):
    # Each snapshot asks for one file alone, and so does the one after it.
    rows = "".join(f"file{number // 12},100\n" for number in range(1200))
    settings = {"content.trace": saved("file,bytes\n" + rows), "network.ues": 6, "network.faps": 1}
    settings |= {"content.cache_size": 2, "content.warm_up": 6, "content.restart_snapshots": 1}
    scenario = load("default", {"content.policy": "lfu"} | settings)
    scenario = problem_of(scenario).resolve(scenario)
    holds = SnapshotSource(scenario).evaluation(40).holds.all(axis=(1, 2))
    assert holds.tolist() == [False, True] * 20


def test_caches_that_never_start_again_give_no_interval():
    settings = {"content.policy": "lfu", "content.restart_snapshots": 0}
    assert fogran.evaluate("max-snr", None, LFU, snapshots=100).summary()["served_ci95"] > 0
    summary = fogran.evaluate("max-snr", None, settings, snapshots=100).summary()
    assert summary["served_mean"] > 0 and summary["served_ci95"] is None
    assert "no interval" in summary["notes"][-1]


def test_a_run_and_its_evaluation_count_a_replayed_trace_once(saved, tmp_path):
    # The held-out part fills ten snapshots. Those that ask for `big` serve nobody.
    rows = ("small,100\n" * 30 + "big,2000000\n" * 30) * 5
    settings = {"content.trace": saved("file,bytes\n" + rows), "evaluation.snapshots": 200}
    run = fogran.run("default", TINY | settings, out=tmp_path / "run", mode="inproc")
    served = run.scores()["max-snr"]["served"]
    right = students(served.reshape(20, 5, 2).mean(axis=(0, 2)))
    assert right > 4 * students(served)
    assert run.summary["policies"]["max-snr"]["served"]["ci95"] == pytest.approx(right)
    assert fogran.evaluate("max-snr", run.scenario).summary()["served_ci95"] == pytest.approx(right)
