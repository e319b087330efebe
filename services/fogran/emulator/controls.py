"""Pause, pace and live changes. Requests queue up, and the run takes them between ticks."""

import queue
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from fogran.emulator.records import Records
from fogran.errors import FogranError, InputError
from fogran.plugins import lookup
from fogran.runtime.schedule import Schedule
from fogran.scenario.backhaul import ExchangeChange, LinkChange
from fogran.scenario.base import MAX_EVENTS
from fogran.scenario.events import ExchangeEvent, Happening, LinkEvent


class Controls:
    def __init__(self, schedule: Schedule, records: Records) -> None:
        self.paused = False
        self.pace_hz = schedule.scenario.runtime.pace_hz
        self.single_steps = 0
        self._schedule, self._records = schedule, records
        self._requests: queue.SimpleQueue[tuple[Callable[[], None], Future[int]]] = (
            queue.SimpleQueue()
        )

    def submit(self, control: Callable[..., None], *arguments: Any) -> Future[int]:
        """For any thread. The future gives the tick at which the control took effect."""
        future: Future[int] = Future()
        self._requests.put((lambda: control(*arguments), future))
        return future

    def take(self, timeout_s: float, announce: Callable[[], None]) -> None:
        """Apply the next request, if one comes in time, and `announce` it before answering."""
        try:
            control, future = self._requests.get(timeout=timeout_s)
        except queue.Empty:
            return
        if not future.set_running_or_notify_cancel():
            return
        try:
            control()
        except FogranError as error:
            future.set_exception(error)
        else:
            announce()
            future.set_result(self._schedule.tick)

    def pause(self) -> None:
        self.paused = True
        self._records.mark("pause")

    def resume(self) -> None:
        self.paused = False
        self._records.mark("resume")

    def step(self) -> None:
        self.paused = True
        self.single_steps += 1
        self._records.mark("step")

    def pace(self, ticks_per_s: float) -> None:
        self.pace_hz = ticks_per_s
        self._records.mark(f"pace {ticks_per_s:g} ticks/s" if ticks_per_s else "full pace")

    def change_link(self, change: LinkChange) -> None:
        try:
            change.applied(self._schedule.team.links)
        except ValueError as error:
            raise InputError(str(error)) from error
        self._record(LinkEvent(tick=self._schedule.tick, **change.model_dump()))

    def change_exchange(self, change: ExchangeChange) -> None:
        if self._schedule.scenario.exchange_settings is None:
            raise InputError("this problem has no exchange between peers")
        if change.strategy is not None:
            lookup("strategy", change.strategy)
        self._record(ExchangeEvent(tick=self._schedule.tick, **change.model_dump()))

    def _record(self, event: LinkEvent | ExchangeEvent) -> None:
        timeline = self._schedule.timeline
        if len(timeline.happenings) >= MAX_EVENTS:
            raise InputError(f"a run takes at most {MAX_EVENTS:,} events")
        timeline.add(Happening(origin="live", event=event))
