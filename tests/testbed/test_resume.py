import errno
import json
import shutil
from pathlib import Path

import pytest

from fogran.emulator.run import Run
from fogran.errors import FogranError, InputError
from fogran.experiments.run import resume, run
from fogran.scenario.backhaul import LinkChange
from fogran.storage.checkpoints import FORMAT
from fogran.storage.folder import RunFolder
from fogran.wire.generated.wire_pb2 import Command
from support import ENDLESS, ONE_STEP, ROUGH, assert_balanced, modelled, play, tiny

EVERY_TWO = {"runtime.checkpoint_episodes": 2}
SLOW = {"backhaul.delay_s": 0.009, "exchange.strategy": "budget", "evaluation.every_steps": 48}


class Crash(Exception):
    pass


def crash(run):
    raise Crash


def crashed(path, scenario, tick, at=()):
    with pytest.raises(Crash):
        play(RunFolder.create(path, scenario), dict(at) | {tick: crash})
    return RunFolder(path)


def assert_same_run(resumed, unbroken):
    assert modelled(resumed.summary) | {"resumed_from_step": None} == modelled(unbroken.summary)
    assert (resumed.path / "metrics.csv").read_text() == (unbroken.path / "metrics.csv").read_text()
    assert [row["served"] for row in resumed.checks()] == [
        row["served"] for row in unbroken.checks()
    ]


@pytest.mark.parametrize("settings", [ROUGH, ROUGH | ONE_STEP, SLOW | ONE_STEP | EVERY_TWO])
def test_a_run_stopped_again_and_again_ends_as_the_unbroken_one(settings, tmp_path):
    folder = RunFolder.create(tmp_path / "broken", tiny(settings))
    for tick in (1, 16, 20, 33, 50):
        assert not play(folder, {tick: Run.stop}).finished
    assert resume(folder.path).summary["resumed_from_step"] == 54 * 4
    assert_same_run(RunFolder(folder.path), run(tiny(settings), tmp_path / "unbroken"))


@pytest.mark.parametrize(("tick", "mode"), [(5, "inproc"), (26, "processes")])
def test_a_crashed_run_resumes_in_any_mode(tick, mode, tmp_path):
    resumed = resume(crashed(tmp_path / "broken", tiny(ROUGH), tick).path, mode)
    assert resumed.summary["resumed_from_step"] == tick // 12 * 12 * 4
    assert_same_run(resumed, run(tiny(ROUGH), tmp_path / "unbroken"))


def test_a_live_change_after_the_last_checkpoint_is_not_forgotten(tmp_path):
    def cut(run):
        run.controls.change_link(LinkChange(source=0, target=1, up=False))
        run._publish()

    resumed = resume(crashed(tmp_path / "broken", tiny(EVERY_TWO), 22, {7: cut, 15: cut}).path)
    unbroken = play(RunFolder.create(tmp_path / "unbroken", tiny(EVERY_TWO)), {7: cut, 15: cut})
    assert [each["event"]["tick"] for each in resumed.summary["events"]] == [7, 15]
    assert_same_run(resumed, unbroken)


@pytest.mark.parametrize("torn", ["manifest.json", "fap-1.safetensors"])
def test_a_torn_checkpoint_falls_back_and_old_ones_are_pruned(torn, tmp_path):
    folder = crashed(tmp_path / "broken", tiny(EVERY_TWO), 50)
    older, newest = sorted((folder.path / "checkpoints").iterdir())
    (newest / torn).write_bytes((newest / torn).read_bytes()[:-20])
    resumed = resume(folder.path)
    assert resumed.summary["resumed_from_step"] == 36 * 4 and not older.exists()
    assert_same_run(resumed, run(tiny(EVERY_TWO), tmp_path / "unbroken"))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named_and_harms_nothing_earlier(tmp_path):
    def fill(run):
        doomed = run.folder.path / "checkpoints" / "tick-000000000036"
        doomed.mkdir()
        (doomed / ".fap-1.safetensors.partial").symlink_to("/dev/full")

    folder = RunFolder.create(tmp_path / "broken", tiny(EVERY_TWO))
    with pytest.raises(FogranError, match=r"cannot write .*fap-1.*No space left") as failure:
        play(folder, {30: fill})
    assert failure.value.__cause__.errno == errno.ENOSPC
    assert resume(folder.path).summary["resumed_from_step"] == 24 * 4
    assert_same_run(folder, run(tiny(EVERY_TWO), tmp_path / "unbroken"))


def dies_after_this_tick(run):
    """fap-1 answers its phases, but is gone when next asked for its state."""
    ask = run.schedule.barrier.ask

    def asked(commands, **options):
        if any(command.order == Command.SAVE for command in commands.values()):
            run.schedule.roster.members.pop("fap-1", None)
        return ask(commands, **options)

    run.schedule.barrier.ask = asked


def test_a_death_at_the_last_checkpoint_does_not_pass_for_a_clean_run(tmp_path):
    summary = play(RunFolder.create(tmp_path, tiny(EVERY_TWO)), {59: dies_after_this_tick}).summary
    assert summary["damaged"] and "fap-1 was down at the end" in summary["notes"][0]
    assert_balanced(summary["exchange"])


def test_a_death_while_stopping_keeps_the_checkpoint_before(tmp_path):
    folder = RunFolder.create(tmp_path / "broken", tiny(EVERY_TWO))
    play(folder, {15: Run.stop, 17: dies_after_this_tick})
    assert resume(folder.path).summary["resumed_from_step"] == 12 * 4
    assert_same_run(folder, run(tiny(EVERY_TWO), tmp_path / "unbroken"))


def test_a_run_that_dies_while_it_evaluates_keeps_its_counts(tmp_path):
    def break_evaluation(run):
        run._scoring.evaluate = lambda: crash(run)

    scenario = tiny({"mobility.model": "random-waypoint", "mobility.interval_s": 60})
    resumed = resume(crashed(tmp_path / "broken", scenario, 99, {0: break_evaluation}).path)
    assert resumed.summary["handovers"] > 0
    assert_same_run(resumed, run(scenario, tmp_path / "unbroken"))


def contents(path):
    return {each: each.is_file() and each.read_bytes() for each in path.rglob("*")}


# Before a checkpoint, before the results, and with nothing left to write but a stop's checkpoint.
@pytest.mark.parametrize(
    ("tick", "episodes", "stop"), [(7, 2, False), (59, 0, False), (7, 0, True)]
)
@pytest.mark.parametrize("successor", ["none", "new", "finished", "copy"])
def test_a_run_touches_only_the_folder_that_it_made(successor, tick, episodes, stop, tmp_path):
    path, scenario = tmp_path / "run", tiny({"runtime.checkpoint_episodes": episodes})
    left = {}

    def replace(first):
        moved = path.rename(tmp_path / "moved")
        if successor == "copy":
            shutil.copytree(moved, path)
        elif successor != "none":
            RunFolder.create(path, scenario)
        shutil.rmtree(moved)
        if successor == "finished":
            resume(path)
        if stop:
            first.stop()
        left.update(contents(tmp_path))

    with pytest.raises(InputError, match=r"^the run folder \S+ was deleted, moved or replaced"):
        play(RunFolder.create(path, scenario), {tick: replace})
    assert contents(tmp_path) == left


@pytest.mark.parametrize("mode", ["inproc", "processes"])
def test_a_run_that_fails_does_not_discard_the_next_one_at_its_path(mode, tmp_path):
    path, left = tmp_path / "run", {}

    def replace(status, url):
        path.rename(tmp_path / "moved")
        RunFolder.create(path, tiny())
        left.update(contents(path))

    with pytest.raises(FogranError, match="deleted, moved or replaced") as failure:
        run(tiny(ENDLESS), path, mode, watch=replace)
    assert "\n" not in str(failure.value) and contents(path) == left


def test_a_pause_outlives_a_kill_only_within_its_own_testbed(tmp_path):
    def pause_and_copy(first):
        first.controls.pause()
        first._publish()
        shutil.copytree(tmp_path / "run", tmp_path / "killed")  # all that a kill leaves
        first.controls.resume()

    unbroken = play(RunFolder.create(tmp_path / "run", tiny(EVERY_TWO)), {15: pause_and_copy})
    resumed = resume(tmp_path / "killed")
    assert_same_run(resumed, unbroken)
    assert {"tick": 12, "text": "emulator killed"} in resumed.events()["marks"]


def test_a_stop_is_not_taken_for_a_kill(tmp_path):
    play(RunFolder.create(tmp_path, tiny()), {15: Run.stop})
    assert [mark["text"] for mark in resume(tmp_path).events()["marks"]] == ["resumed"]


def test_two_emulators_cannot_share_a_folder(tmp_path):
    folder = RunFolder.create(tmp_path, tiny())
    with folder.owned(), pytest.raises(InputError, match="in use"):
        resume(tmp_path)


def test_only_an_unfinished_run_of_the_same_scenario_is_continued(tmp_path):
    first = RunFolder.continue_under(tmp_path, tiny())
    assert RunFolder.continue_under(tmp_path, tiny({"seed": 1})).path != first.path
    assert RunFolder.continue_under(tmp_path, tiny()).path == first.path
    resume(first.path)
    assert RunFolder.continue_under(tmp_path, tiny()).path != first.path


def test_a_folder_that_cannot_be_read_does_not_keep_a_run_from_starting(tmp_path):
    first = RunFolder.create(tmp_path / "a", tiny())
    (tmp_path / "b").mkdir()
    (tmp_path / "b/run.json").write_text(json.dumps({"format": FORMAT + 1}))
    assert RunFolder.continue_under(tmp_path, tiny()).path == first.path


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(InputError, match="newer fogran"):
        RunFolder(tmp_path)
