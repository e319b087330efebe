"""Real faults: signals to the testbed's own processes."""

import shutil
import signal

import psutil
import pytest

from fogran.errors import InputError, NodeError
from fogran.experiments.run import run
from fogran.runtime.problem import team_of
from fogran.runtime.schedule import Schedule
from fogran.scenario.load import load
from fogran.storage.folder import RunFolder
from fogran.testbed.inproc import DirectTransport
from support import ENDLESS, ONE_STEP, Rig, assert_balanced, online, tiny

PACED = {"train.steps": 4 * 600, "runtime.pace_hz": 5, "runtime.checkpoint_episodes": 2}


def finished(live):
    live.post("pace", ticks_per_s=0)
    live.until(lambda: live.folder.finished)
    return live.folder.summary


def test_a_killed_fap_rejoins_and_its_fault_replays(tmp_path):
    with online(tmp_path / "real", tiny(PACED, ONE_STEP, {"backhaul.delay_s": 0.003})) as live:
        live.until_ticks(3)
        live.post("pause")
        pid = live.signal("fap-1", signal.SIGKILL)
        live.post("resume")
        live.until(lambda: live.get("status")["damaged"])
        live.until(lambda: live.node("fap-1")["alive"] and live.node("fap-1")["pid"] != pid)
        summary = finished(live)
    (fault,) = summary["events"]
    assert summary["damaged"] and fault["origin"] == "real" and fault["event"]["node"] == "fap-1"
    assert live.folder.events()["happenings"] == [fault]
    assert "fap-1 is down" in (live.folder.path / "log.jsonl").read_text()
    assert summary["exchange"]["tuples_dropped_by_cause"]["node_lost"] > 0
    assert_balanced(summary["exchange"])
    replayed = run(
        load(live.folder.path / "replay.toml", {"runtime.pace_hz": 0}), tmp_path / "replay"
    )
    assert replayed.summary["digest"] == summary["digest"]


def test_a_stalled_fap_is_awaited_then_left_out_then_taken_back(tmp_path):
    with online(tmp_path, tiny(ENDLESS, {"runtime.deadline_s": 4})) as live:
        live.signal("fap-2", signal.SIGSTOP)
        live.until(lambda: "fap-2" in live.get("status")["waiting_for"])
        live.until(lambda: not live.node("fap-2")["alive"])
        live.until_ticks(12)
        assert [fap["alive"] for fap in live.get("faps")] == [True, True, False]
        live.signal("fap-2", signal.SIGCONT)
        live.until(lambda: live.node("fap-2")["alive"])
        (fault,) = live.get("history")["happenings"]
        assert "no answer within 4 s" in fault["detail"] and fault["event"]["until"]
        for link in live.get("overhead")["links"]:
            assert_balanced(link)


def test_the_run_outlives_its_emulator_its_console_and_its_cloud(tmp_path):
    scenario = tiny(PACED, {"runtime.pace_hz": 10, "content.cache_size": 1})
    with online(tmp_path, scenario) as live:
        live.until(lambda: list(tmp_path.glob("checkpoints/*/manifest.json")))
        live.signal("console", signal.SIGKILL)
        pid = live.signal("emulator", signal.SIGKILL)
        live.until(
            lambda: (
                live.node("emulator")["pid"] != pid and live.get("status")["state"] == "training"
            )
        )
        assert not live.get("status")["damaged"]
        live.signal("cloud", signal.SIGSTOP)
        live.until(lambda: live.get("status")["damaged"])
        live.signal("cloud", signal.SIGKILL)
        live.until(lambda: live.node("cloud")["alive"])
        summary = finished(live)
        pids = live.testbed.pids().values()
    assert summary["digest"] == Rig(scenario).play().digest()
    assert summary["resumed_from_step"] > 0 and summary["deliveries"]["unavailable"] > 0
    assert {each["event"]["kind"] for each in summary["events"]} == {"cloud-outage"}
    assert not any(psutil.pid_exists(pid) for pid in pids)


def test_a_killed_emulator_is_recorded_and_its_pause_and_pace_hold(tmp_path):
    scenario = tiny({"runtime.pace_hz": 5, "runtime.checkpoint_episodes": 1})
    with online(tmp_path, scenario) as live:
        live.post("pace", ticks_per_s=7)
        live.until(lambda: list(tmp_path.glob("checkpoints/*/manifest.json")))
        live.post("pause")
        pid = live.signal("emulator", signal.SIGKILL)
        live.until(
            lambda: (
                live.node("emulator")["pid"] != pid and live.get("status")["state"] == "training"
            )
        )
        status = live.get("status")
        assert status["paused"] and status["pace_hz"] == 7
        live.post("resume")
        summary = finished(live)
    assert [mark["text"] for mark in live.folder.events()["marks"]].count("emulator killed") == 1
    assert "the emulator was killed" in (tmp_path / "log.jsonl").read_text()
    assert not summary["damaged"] and summary["digest"] == Rig(scenario).play().digest()


def test_an_emulator_is_not_restarted_into_another_run(tmp_path):
    with online(tmp_path / "run", tiny(ENDLESS)) as live:
        live.post("pause")
        live.signal("emulator", signal.SIGKILL)
        shutil.rmtree(tmp_path / "run")
        second = RunFolder.create(tmp_path / "run", tiny(ENDLESS))
        with pytest.raises(InputError, match="deleted, moved or replaced"):
            live.until(lambda: False)
    assert sorted(path.name for path in second.path.iterdir()) == ["run.json", "scenario.toml"]
    with pytest.raises(InputError, match="deleted, moved or replaced"):
        RunFolder(second.path, live.folder.id)


def test_a_node_that_never_comes_is_named(tmp_path):
    scenario = tiny({"runtime.join_deadline_s": 0.3})
    with pytest.raises(NodeError, match="fap-0, fap-1, fap-2 did not join"):
        Schedule(team_of(scenario), DirectTransport({}), "ours").start({})
