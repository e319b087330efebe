"""Runs that would learn nothing, or would not fit in memory, do not start."""

import itertools
import threading
import tracemalloc

import pytest
from typer.testing import CliRunner

from fogran.cli import heartbeat, training
from fogran.cli.main import app
from fogran.errors import FogranError, InputError
from fogran.experiments import capacity, memory
from fogran.experiments.evaluate import evaluate
from fogran.experiments.run import run
from fogran.experiments.sweep import Plan, Sweeper
from fogran.runtime.problem import team_of
from fogran.scenario.load import load
from fogran.storage.folder import RunFolder
from fogran.testbed.inproc import InprocTestbed
from support import TINY, Rig, tiny

ONE_EPISODE = {"train.lanes": 8192, "network.ues": 32, "train.steps": 8192 * 32}
CELL = {"train.steps": 8, "train.lanes": 4, "evaluation.snapshots": 4, "evaluation.every_steps": 0}


def passes(scenario):
    try:
        team_of(scenario).prepared()
    except InputError:
        return False
    return True


def test_exactly_the_runs_that_make_no_update_are_refused():
    verdicts = []
    for returns, ues, steps, warmup, period in itertools.product(
        ("episode", "one-step"), (1, 3), (4, 12, 24), (0, 24, 25), (2.5, 13, 24, 25)
    ):
        settings = {"train.returns": returns, "network.ues": ues, "train.steps": steps}
        settings |= {"train.warmup_steps": warmup, "train.update_steps": period}
        scenario = tiny(settings, {"network.faps": 1, "train.observation": "paper"})
        verdicts.append(passes(scenario))
        assert verdicts[-1] == (Rig(scenario).play().agent(0).updates > 0), settings
    assert any(verdicts) and not all(verdicts)


@pytest.mark.parametrize(
    ("base", "settings", "remedy"),
    [
        ("default", ONE_EPISODE, "lower train.lanes"),
        ("default", {"train.warmup_steps": 10**6}, "lower train.warmup_steps"),
        ("default", {"train.update_steps": 10**6}, "lower train.update_steps"),
    ],
)
def test_the_refusal_says_what_to_change(base, settings, remedy, tmp_path):
    with pytest.raises(InputError, match=remedy):
        run(load(base, settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_baseline_is_scored_whatever_the_training_settings():
    assert evaluate("lookahead", settings=ONE_EPISODE, snapshots=2).summary()["served_mean"] > 0


@pytest.mark.parametrize("algorithm", ["iql", "qtran"])
def test_one_tick_of_the_subchannel_problem_is_an_update(algorithm, tmp_path):
    scenario = load("qtran-5x5", CELL | {"train.steps": 1, "train.algorithm": algorithm})
    assert run(scenario, tmp_path).summary["updates"] == 1


@pytest.mark.parametrize(
    ("base", "settings", "fault", "idle"),
    [
        ("default", TINY, {"node": "fap-2", "until": 58}, "fap-2"),
        ("qtran-5x5", CELL, {"node": "station"}, "ue-4"),
    ],
)
def test_a_learner_that_ends_with_no_update_is_not_scored(base, settings, fault, idle, tmp_path):
    events = [{"kind": "down", "tick": 0} | fault]
    with pytest.raises(FogranError, match=f"{idle} made no update"):
        run(load(base, settings | {"events": events}), tmp_path)
    assert not RunFolder(tmp_path).finished


@pytest.mark.parametrize(
    ("base", "settings", "cause"),
    [
        ("default", {"train.hidden": [16384, 16384]}, "train.hidden"),
        ("default", {"train.lanes": 8192, "network.ues": 680, "train.steps": 10**8}, "train.lanes"),
        ("qtran-5x5", {"train.hidden": [1024] * 8, "network.ues": 32}, "train.hidden"),
    ],
)
def test_a_run_too_large_for_the_machine_is_refused(base, settings, cause, monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "free_bytes", lambda: 4e9)
    monkeypatch.setattr(InprocTestbed, "start", lambda self: pytest.fail("it was started"))
    with pytest.raises(InputError, match=f"needs about .* GB of memory.*{cause}"):
        run(load(base, settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_state_too_large_for_a_checkpoint_is_refused_on_any_machine(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 1e15)
    with pytest.raises(InputError, match=r"a node's state .*train\.hidden"):
        memory.require_room(load("default", {"train.hidden": [16384, 16384]}), "inproc")


def test_a_sweep_runs_no_more_at_once_than_fit(monkeypatch, tmp_path):
    peak = sum(memory.estimate(tiny(), "inproc").values())
    monkeypatch.setattr(memory, "free_bytes", lambda: 2.5 * peak)
    assert memory.runs_at_once([tiny()] * 5, most=4) == 2
    with (
        Sweeper(tmp_path, workers=3) as sweeper,
        pytest.raises(InputError, match="use --workers 2"),
    ):
        sweeper.run(Plan(settings=TINY))


def test_the_estimate_grows_as_the_episodes_arrays_do():
    def sizes(lanes):
        scenario = tiny({"train.lanes": lanes, "train.steps": 12 * lanes, "network.faps": 8})
        scenario = load(scenario, {"train.update_steps": lanes, "exchange.strategy": "none"})
        rig = Rig(scenario)
        tracemalloc.start()
        try:
            rig.play().schedule.save()
            return tracemalloc.get_traced_memory()[1], sum(
                memory.estimate(scenario, "inproc").values()
            )
        finally:
            tracemalloc.stop()

    sizes(4)  # loads the compiled physics
    (small, small_estimate), (large, large_estimate) = sizes(200), sizes(600)
    assert 1 <= (large_estimate - small_estimate) / (large - small) <= 4


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "usage", "cache"),
    [
        ("0::/job/step", "job", "memory.max", "memory.current", "inactive_file"),
        (
            "4:memory:/unseen",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ),
    ],
)
def test_a_control_groups_limit_counts(membership, folder, limit, usage, cache, tmp_path):
    group = f"sys/fs/cgroup/{folder}"
    files = {"proc/self/cgroup": membership, f"{group}/memory.stat": f"anon 7\n{cache} 100"}
    for name, text in (files | {f"{group}/{limit}": "1000", f"{group}/{usage}": "400"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert capacity.free_bytes(tmp_path) == 1000 - (400 - 100)
    (tmp_path / group / limit).write_text("max\n")
    assert capacity.free_bytes(tmp_path) > 10**6


def test_a_long_start_prints_progress_into_a_log(monkeypatch, tmp_path):
    beats, doing = threading.Semaphore(0), heartbeat._doing

    def slow_start(testbed):
        assert beats.acquire(timeout=60) and beats.acquire(timeout=60)
        raise FogranError("long enough")

    monkeypatch.setattr(heartbeat, "EVERY_S", 0.01)
    monkeypatch.setattr(heartbeat, "_doing", lambda status: beats.release() or doing(status))
    monkeypatch.setattr(InprocTestbed, "start", slow_start)
    monkeypatch.setattr(training, "interrupt_on_signals", lambda: None)
    monkeypatch.setattr("fogran.rest.logs.log_to_stderr", lambda node: None)
    assert " s: starting\n" in CliRunner().invoke(app, ["run", "--out", str(tmp_path)]).stderr
