"""What `GET overhead` answers in training, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from fogran.emulator import live
from fogran.emulator.scoring import Scoring
from fogran.storage.folder import RunFolder
from fogran.wire.overhead import total
from support import run_here, tiny

CHECK_S = 5.0


@pytest.mark.parametrize("tick_wall_s", [0.01, 0.15])  # several episodes a second, and about one
def test_the_overhead_is_under_a_second_behind_the_ledger(tmp_path, monkeypatch, tick_wall_s):
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(live, "time", clock)
    scenario = tiny({"train.steps": 720, "evaluation.every_steps": 600})
    run, _ = run_here(RunFolder.create(tmp_path, scenario))
    schedule, ended_s, wire_bytes, lags_s = run.schedule, [0.0], [0], []

    def look_after(wait_s):
        clock.now_s += wait_s
        shown = run.live.overhead()
        assert shown.wire_bytes == wire_bytes[shown.step]
        if shown.step < schedule.tick:
            lags_s.append(clock.now_s - ended_s[shown.step + 1])
            assert lags_s[-1] <= shown.stale_s < 1

    def advance(world, real=schedule.advance):
        look_after(tick_wall_s)
        metrics = real(world)
        ended_s.append(clock.now_s)
        wire_bytes.append(total(schedule.transit.accounts())["wire_bytes"])
        return metrics

    def check(scoring, real=Scoring.check):
        look_after(CHECK_S)
        return real(scoring)

    monkeypatch.setattr(schedule, "advance", advance)
    monkeypatch.setattr(Scoring, "check", check)
    run.play(stay=False)
    assert lags_s and len(run.folder.checks()) == 2
    assert run.live.overhead().wire_bytes == run.folder.summary["exchange"]["wire_bytes"] > 0
