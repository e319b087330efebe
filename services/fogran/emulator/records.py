"""What the emulator writes in the run folder while it trains, and reads back to resume."""

import math
from collections import deque
from typing import Any

from fogran.arrays import Row
from fogran.errors import InputError
from fogran.rest.answers import Mark
from fogran.runtime.curves import Curve
from fogran.runtime.problem import World
from fogran.runtime.schedule import Saved, Schedule
from fogran.scenario.events import Happening
from fogran.storage.files import json_bytes
from fogran.storage.folder import RunFolder
from fogran.storage.metrics import MetricsFile
from fogran.storage.migration import upgraded
from fogran.storage.state import pack_state, unpack_state

_EMULATOR = "emulator"
_FALLBACK = ".fallback"
_MAX_MARKS = 1000


class Records:
    def __init__(self, folder: RunFolder, schedule: Schedule, world: World) -> None:
        self._folder, self._schedule, self._world = folder, schedule, world
        self.checks: list[Row] = []
        self.traffic = Curve(schedule.scenario.training_ticks)  # for the live charts alone
        self.marks: deque[Mark] = deque(maxlen=_MAX_MARKS)
        self.train_wall_s = 0.0
        self.resumed_from_step: int | None = None
        self.sealed = folder.finished  # a finished run's files are never written again
        self._metrics = MetricsFile(folder)
        self._saved_tick: int | None = None
        self._written_events: tuple[Any, ...] | None = None

    def load(self) -> dict[str, Saved]:
        """Go back to the newest whole checkpoint, if any, and give each node's state."""
        schedule, events = self._schedule, self._folder.events()
        checkpoint, nodes = self._folder.checkpoints.latest(), {}
        if checkpoint:
            parts = upgraded(checkpoint, schedule.scenario)
            state = unpack_state(parts.pop(_EMULATOR))
            schedule.restore(state["schedule"])
            self._world.restore(state["world"])
            nodes = {name: Saved(**unpack_state(blob)) for name, blob in parts.items()}
            schedule.fallbacks = {
                name: nodes.pop(name + _FALLBACK, nodes[name]) for name in schedule.roster.names
            }
            self.checks, self.train_wall_s = state["checks"], state["train_wall_s"]
            self._saved_tick = schedule.tick
            self.traffic.restore(state["traffic"])
        if self.sealed and self._saved_tick != schedule.scenario.training_ticks:
            raise InputError(
                f"{self._folder.path} has finished, and kept no checkpoint to serve from"
            )
        self.marks.extend(Mark(**mark) for mark in events["marks"])
        if self.sealed:
            return nodes
        # Live changes made after the checkpoint are played again; real faults after it are undone.
        live = [Happening(**each) for each in events["happenings"] if each["origin"] == "live"]
        for happening in live[
            sum(each.origin == "live" for each in schedule.timeline.happenings) :
        ]:
            schedule.timeline.add(happening)
        if self._metrics.path.exists():
            self.resumed_from_step = schedule.tick * schedule.scenario.train.lanes
            self.mark("resumed")
            self._metrics.cut_back(schedule.tick // schedule.scenario.episode_ticks)
        elif checkpoint:
            raise InputError(f"{self._metrics.path} is missing")
        return nodes

    def add_episode(self, row: Row) -> None:
        if not self.sealed:
            self._metrics.add(row)

    def flush(self, durably: bool = False) -> None:
        """Bring the metrics and the events on disk up to date."""
        if self.sealed:
            return
        self._metrics.flush(durably)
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
        down, nodes = schedule.down, schedule.save()
        if not periodic and schedule.down != down:
            return  # a node died as the run stopped; the checkpoint before still has all its state
        if periodic:
            schedule.fallbacks = dict(nodes)
        if self.sealed:
            return
        if not periodic and keep > 1:
            nodes |= {
                name + _FALLBACK: saved
                for name, saved in schedule.fallbacks.items()
                if saved.state != nodes[name].state
            }
        parts = {name: pack_state(saved._asdict()) for name, saved in nodes.items()}
        self.flush(durably=True)
        self.write_checks()
        parts[_EMULATOR] = pack_state(
            {
                "schedule": schedule.state(),
                "checks": self.checks,
                "traffic": self.traffic.state(),
                "train_wall_s": self.train_wall_s,
                "world": self._world.state(),
            }
        )
        self._folder.checkpoints.write(schedule.tick, parts, keep)
        self._saved_tick = schedule.tick

    def write_checks(self) -> None:
        if self.checks:
            # Checks made by an older release lack the newer measures.
            blank = {name: math.nan for row in reversed(self.checks) for name in row}
            self._folder.write_table("checks.csv", [blank | row for row in self.checks])
