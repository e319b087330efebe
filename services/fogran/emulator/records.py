"""What the emulator writes in the run folder while it trains, and reads back to resume."""

import os
from collections import deque
from typing import Any

from fogran.arrays import Row
from fogran.errors import InputError
from fogran.rest.answers import Mark
from fogran.runtime.curves import Curve
from fogran.runtime.schedule import Schedule
from fogran.scenario.events import Happening
from fogran.storage.files import json_bytes
from fogran.storage.folder import RunFolder
from fogran.storage.state import pack_state, unpack_state

_EMULATOR = "emulator"
_FALLBACK = ".fallback"
_MAX_MARKS = 1000


class Records:
    def __init__(self, folder: RunFolder, schedule: Schedule) -> None:
        self._folder, self._schedule = folder, schedule
        self.checks: list[Row] = []
        self.traffic = Curve(schedule.scenario.training_ticks)  # for the live charts alone
        self.marks: deque[Mark] = deque(maxlen=_MAX_MARKS)
        self.train_wall_s = 0.0
        self.resumed_from_step: int | None = None
        self.sealed = folder.finished  # a finished run's files are never written again
        self._metrics = folder.path / "metrics.csv"
        self._metrics_bytes = 0
        self._saved_tick: int | None = None
        self._lines: list[str] = []
        self._written_events: tuple[Any, ...] | None = None

    def load(self) -> dict[str, bytes]:
        """Go back to the newest whole checkpoint, if any, and give each node's state."""
        schedule, events = self._schedule, self._folder.events()
        parts = self._folder.checkpoints.latest() or {}
        if parts:
            state = unpack_state(parts.pop(_EMULATOR))
            schedule.restore(state["schedule"])
            schedule.fallbacks = {
                name: parts.get(name + _FALLBACK, parts[name]) for name in schedule.roster.names
            }
            self.checks, self.train_wall_s = state["checks"], state["train_wall_s"]
            self._metrics_bytes, self._saved_tick = state["metrics_bytes"], schedule.tick
            if "traffic" in state:
                self.traffic.restore(state["traffic"])
        if self.sealed and self._saved_tick != schedule.scenario.training_ticks:
            raise InputError(
                f"{self._folder.path} has finished, and kept no checkpoint to serve from"
            )
        self.marks.extend(Mark(**mark) for mark in events["marks"])
        if self.sealed:
            return parts
        # Live changes made after the checkpoint are played again; real faults after it are undone.
        live = [Happening(**each) for each in events["happenings"] if each["origin"] == "live"]
        for happening in live[
            sum(each.origin == "live" for each in schedule.timeline.happenings) :
        ]:
            schedule.timeline.add(happening)
        if self._metrics.exists():
            self.resumed_from_step = schedule.tick * schedule.scenario.train.lanes
            self.mark("resumed")
            if self._metrics.stat().st_size < self._metrics_bytes:
                raise InputError(f"{self._metrics} is shorter than its checkpoint remembers")
            with self._folder.appending(self._metrics.name) as file:
                file.truncate(self._metrics_bytes)
        elif parts:
            raise InputError(f"{self._metrics} is missing")
        return parts

    def add_episode(self, row: Row) -> None:
        if self.sealed:
            return
        if not self._metrics_bytes and not self._lines:
            self._lines.append(",".join(row))
        self._lines.append(",".join(f"{value:.12g}" for value in row.values()))

    def flush(self, durably: bool = False) -> None:
        """Bring the metrics and the events on disk up to date."""
        if self.sealed:
            return
        with self._folder.appending(self._metrics.name) as file:
            self._metrics_bytes += file.write("".join(f"{line}\n" for line in self._lines).encode())
            self._lines.clear()
            if durably:
                file.flush()
                os.fsync(file.fileno())
        happenings = self._schedule.timeline.happenings
        if (events := (*happenings, *self.marks)) != self._written_events:
            self._written_events = events
            listed = {
                "happenings": [
                    each.model_dump(mode="json", exclude_none=True) for each in happenings
                ],
                "marks": [mark.model_dump() for mark in self.marks],
            }
            self._folder.write("events.json", json_bytes(listed))

    def mark(self, text: str) -> None:
        self.marks.append(Mark(tick=self._schedule.tick, text=text))

    def add_check(self, row: Row) -> None:
        self.checks.append(row)

    def checkpoint(self, periodic: bool, keep: int = 2) -> None:
        """Save every node at this boundary between episodes.

        Only a periodic checkpoint becomes the state that a node rejoins with, so that stopping a
        run never changes its course.
        """
        schedule = self._schedule
        if schedule.tick == self._saved_tick:  # writing it again would put a whole one at risk
            return
        down, parts = schedule.down, schedule.save()
        if not periodic and schedule.down != down:
            return  # a node died as the run stopped; the checkpoint before still has all its state
        if periodic:
            schedule.fallbacks = dict(parts)
        if self.sealed:
            return
        if not periodic and keep > 1:
            parts |= {
                name + _FALLBACK: blob
                for name, blob in schedule.fallbacks.items()
                if blob != parts[name]
            }
        self.flush(durably=True)
        self.write_checks()
        parts[_EMULATOR] = pack_state(
            {
                "schedule": schedule.state(),
                "checks": self.checks,
                "traffic": self.traffic.state(),
                "train_wall_s": self.train_wall_s,
                "metrics_bytes": self._metrics_bytes,
            }
        )
        self._folder.checkpoints.write(schedule.tick, parts, keep)
        self._saved_tick = schedule.tick

    def write_checks(self) -> None:
        if self.checks:
            self._folder.write_table("checks.csv", self.checks)
