"""The life of a run: join, train, evaluate, and perhaps keep serving."""

import logging
import math
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

from fogran.emulator.controls import Controls
from fogran.emulator.live import Live
from fogran.emulator.records import Records
from fogran.emulator.results import finish
from fogran.emulator.scoring import Scoring
from fogran.emulator.succession import Succession
from fogran.errors import FogranError
from fogran.rest.logs import JsonLines
from fogran.runtime.conditions import Address
from fogran.runtime.problem import team_of
from fogran.runtime.roster import Transport
from fogran.runtime.schedule import Schedule
from fogran.storage.files import writing
from fogran.storage.folder import RunFolder
from fogran.wire.frames import EMULATOR
from fogran.wire.overhead import total

log = logging.getLogger(__name__)

_IDLE_S = 0.05
_STOP_PATIENCE_S = 4.0  # for a node that holds up the checkpoint of a run that is being stopped


class _Abandoned(Exception):
    """The run was told to stop while it could not reach a checkpoint."""


class Run:
    def __init__(
        self, folder: RunFolder, transport: Transport, testbed: str, cloud: Address | None = None
    ) -> None:
        self.folder, self.scenario = folder, folder.scenario
        team = team_of(self.scenario)
        self._world = team.problem.world(self.scenario)
        self.schedule = Schedule(team, transport, testbed, cloud)
        self._scoring = Scoring(self.schedule)
        self.schedule.barrier.while_waiting = self._while_waiting
        self._records = Records(folder, self.schedule, self._world)
        self.controls = Controls(self.schedule, self._records)
        self.live = Live(folder.path.name, self.schedule, self._world, self._records, self.controls)
        self._succession = Succession(folder, self.controls, testbed)
        self._stop_asked_s: float | None = None
        self._held_up_since_s: float | None = None
        self._ticked_s = 0.0

    def stop(self) -> None:
        """Ask, from any thread or a signal handler, for a checkpoint at the episode's end."""
        self._stop_asked_s = self._stop_asked_s or time.monotonic()

    def play(self, stay: bool) -> None:
        """Returns once the run is stopped or, without `stay`, finished."""
        try:
            with self.folder.owned(), ExitStack() as leaving:
                leaving.callback(self._succession.withdraw)
                self._play(stay)
        except _Abandoned:
            log.warning(
                "stopped without a new checkpoint: no answer from %s",
                ", ".join(self.live.waiting_for),
            )
            self.live.state = "stopped"
        except Exception as error:
            self.live.state, self.live.error = "failed", str(error)
            raise

    def _play(self, stay: bool) -> None:
        states = self._records.load()
        for row in self.folder.metrics():
            self.live.add_episode(row)
        self.live.restart_rates()
        with self._logging_to_folder():
            self._take_over()
            self.schedule.start(states)
            if stay:
                threading.Thread(target=self._find_references, daemon=True).start()
            if not self._records.sealed:
                self._train()
                self.controls.pace_hz = self.scenario.runtime.serving_pace_hz
                self._succession.update()
        if stay and self._records.sealed:
            self.live.state = "serving"
            while not self._stop_asked_s:
                self._tick()
        self.live.state = "finished" if self._records.sealed else "stopped"

    def _take_over(self) -> None:
        if self._records.sealed:
            self.controls.pace_hz = self.scenario.runtime.serving_pace_hz
        if self._succession.take_over():
            log.error("the emulator was killed; the run goes on from tick %d", self.schedule.tick)
            self._records.mark("emulator killed")

    @contextmanager
    def _logging_to_folder(self) -> Iterator[None]:
        if self._records.sealed:
            yield
            return
        path = self.folder.path / "log.jsonl"
        with writing(path, self.folder.require_present):  # opened now, while the path is ours
            handler = logging.FileHandler(path, encoding="utf-8")
        handler.setFormatter(JsonLines(EMULATOR, lambda: self.schedule.tick))
        logging.getLogger("fogran").addHandler(handler)
        try:
            yield
        except FogranError as error:
            handler.handle(logging.makeLogRecord({"msg": str(error), "levelname": "ERROR"}))
            raise
        finally:
            logging.getLogger("fogran").removeHandler(handler)
            handler.close()

    def _train(self) -> None:
        schedule, records = self.schedule, self._records
        planned_ticks = self.scenario.training_ticks
        self.live.state = "training"
        records.flush()
        while schedule.tick < planned_ticks:
            if self._stop_asked_s and schedule.tick % self.scenario.episode_ticks == 0:
                records.checkpoint(periodic=False)
                return
            self._tick()
        self.live.state = "evaluating"
        self.live.publish()
        if self.scenario.runtime.checkpoint_episodes:
            records.checkpoint(periodic=True, keep=1)
        scores = finish(self.folder, schedule, self._world, self._scoring, records)
        if "optimal" in scores:
            best = float(scores["optimal"][self.live.layout["headline"]].mean())
            self.live.references = self.live.references | {"optimal": best}

    def _tick(self) -> None:
        """Play one tick, unless the controls hold it back for now."""
        controls, schedule, records = self.controls, self.schedule, self._records
        controls.take(min(self._wait_s(), _IDLE_S), self._publish)
        if self._wait_s() > 0:
            schedule.barrier.listen(0)
        else:
            started_s = time.monotonic()
            # Kept on a grid, so that sleeping a little too long does not lower the pace.
            period_s = 1 / controls.pace_hz if controls.pace_hz else 0
            self._ticked_s = min(max(self._ticked_s + period_s, started_s - period_s), started_s)
            metrics = schedule.advance(self._world)
            self.live.waiting_for, self._held_up_since_s = (), None
            records.train_wall_s += time.monotonic() - started_s
            if metrics is not None:
                self._end_episode(metrics)
            if controls.single_steps:
                controls.single_steps -= 1
                self._publish()
        if self.live.due:
            self._publish()

    def _wait_s(self) -> float:
        controls = self.controls
        if self._stop_asked_s or controls.single_steps:
            return 0
        if controls.paused:
            return math.inf
        return (
            max(self._ticked_s + 1 / controls.pace_hz - time.monotonic(), 0)
            if controls.pace_hz
            else 0
        )

    def _end_episode(self, metrics: dict[str, float]) -> None:
        scenario, schedule, records = self.scenario, self.schedule, self._records
        episodes = schedule.tick // scenario.episode_ticks
        steps = schedule.tick * scenario.train.lanes
        position = {"tick": schedule.tick, "step": steps}
        records.add_episode(position | metrics)
        self.live.add_episode(position | metrics)
        last = schedule.tick == scenario.training_ticks
        every_steps, episode_steps = scenario.evaluation.every_steps, steps // episodes
        if every_steps and not records.sealed and (last or steps % every_steps < episode_steps):
            self.live.publish()  # a check can take seconds, in which nothing is published
            traffic = total(schedule.transit.accounts())
            costs = {name: traffic[name] for name in ("tuples_sent", "payload_bytes", "wire_bytes")}
            check = self._scoring.check()
            records.add_check(position | {"train_wall_s": records.train_wall_s} | costs | check)
        every_episodes = scenario.runtime.checkpoint_episodes
        if every_episodes and episodes % every_episodes == 0 and not last:
            self._publish()
            started_s = time.monotonic()
            records.checkpoint(periodic=True)
            records.train_wall_s += time.monotonic() - started_s

    def _publish(self) -> None:
        self.live.publish()
        self._records.flush()
        self._succession.update()

    def _while_waiting(self, awaited: Collection[str]) -> None:
        self.live.waiting_for = tuple(awaited)
        if self.live.due:
            self.live.publish()
        if self._stop_asked_s:
            self._held_up_since_s = self._held_up_since_s or time.monotonic()
            if (
                self.live.state == "starting"
                or time.monotonic() - self._held_up_since_s > _STOP_PATIENCE_S
            ):
                raise _Abandoned

    def _find_references(self) -> None:
        self.live.references = self._scoring.references() | self.live.references
