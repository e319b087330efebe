"""What the run shows of itself. Its thread publishes moments; REST threads only read them."""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from fogran.arrays import Row
from fogran.emulator.controls import Controls
from fogran.emulator.rates import Rates, Reading, over_the_run
from fogran.emulator.records import Records
from fogran.rest.answers import (
    BriefOverhead,
    Flow,
    History,
    LinkStatus,
    NodeStatus,
    Overhead,
    RunState,
    Series,
    Status,
    Topic,
    WorldView,
)
from fogran.runtime.conditions import Conditions
from fogran.runtime.curves import Curve, finite, series
from fogran.runtime.problem import World
from fogran.runtime.schedule import Schedule
from fogran.scenario.backhaul import Links
from fogran.scenario.events import ExchangeEvent
from fogran.wire.frames import EMULATOR
from fogran.wire.ledger import TESTBED_TOPICS
from fogran.wire.overhead import Figures, total

PUBLISH_EVERY_S = 0.25
_MID_EPISODE_EVERY_S = 0.4  # longer, so that a fast run is published at episodes' ends alone


@dataclass(frozen=True)
class Moment(Reading):
    wall_s: float
    playing_s: float  # wall time inside ticks
    running: bool  # whether the clock goes on from here
    latest: Row
    view: dict[str, Any]
    usable_tuples: int | None


class Live:
    def __init__(
        self, run: str, schedule: Schedule, world: World, records: Records, controls: Controls
    ) -> None:
        self._state: RunState = "starting"
        self.error: str | None = None
        self.waiting_for: Collection[str] = ()
        self.references: Row = {}
        headline = schedule.team.problem.scoreboard.headline.key
        common = {"headline": headline, "notes": list(world.notes)}
        self.layout: dict[str, Any] = common | world.layout()
        self._world = world
        self._run, self._schedule, self._records, self._controls = run, schedule, records, controls
        self._episodes = Curve(schedule.scenario.training_ticks)
        self._checks, self._checks_seen = Curve(schedule.scenario.training_ticks), 0
        self._latest: Row = {}
        self._links: tuple[Links, list[LinkStatus]] = {}, []
        self._now: Moment
        self._rates: Rates
        self.restart_rates()

    @property
    def state(self) -> RunState:
        return self._state

    @state.setter
    def state(self, state: RunState) -> None:
        self._state = state
        if state != "failed":
            self.publish()

    @property
    def due(self) -> bool:
        clock_s, now = time.monotonic(), self._now
        if self._ends_episode and self._schedule.tick > now.tick:
            return self._running_s(now, clock_s) - self._rates.last_end_s >= PUBLISH_EVERY_S
        return clock_s - now.wall_s >= _MID_EPISODE_EVERY_S

    def add_episode(self, row: Row) -> None:
        self._latest = row
        self._episodes.add(row)

    def publish(self) -> None:
        self._now = self._moment(self._running_s(self._now, time.monotonic()))
        self._rates.add(self._now, self._ends_episode)
        for row in self._records.checks[self._checks_seen :]:
            self._checks.add(row)
            self._checks_seen += 1

    def restart_rates(self) -> None:
        """After a resume, so that what was restored does not count as traffic of the moment."""
        scenario, self._now = self._schedule.scenario, self._moment(0.0)
        self._rates = Rates(
            self._now, scenario.train.lanes, scenario.runtime.tick_s, self._records.traffic
        )

    def status(self) -> Status:
        schedule, controls, now = self._schedule, self._controls, self._now
        conditions = schedule.timeline.before(now.tick)
        return Status(
            state=self.state,
            step=now.tick,
            planned_ticks=schedule.scenario.training_ticks,
            lanes=schedule.scenario.train.lanes,
            paused=controls.paused,
            pace_hz=controls.pace_hz,
            ticks_per_s=self._ticks_per_s(now),
            scenario=schedule.scenario.name,
            problem=schedule.scenario.problem,
            run=self._run,
            nodes=self._nodes(conditions),
            waiting_for=list(self.waiting_for),
            damaged=any(each.origin == "real" for each in schedule.timeline.happenings),
            error=self.error,
            exchange=conditions.exchange,
            links=self._link_statuses(conditions.links),
            latest={name: finite(value) for name, value in now.latest.items()},
        )

    def overhead(self) -> Overhead:
        return Overhead(**self._traffic())

    def brief_overhead(self) -> BriefOverhead:
        return BriefOverhead(**self._traffic())

    def history(self) -> History:
        happenings = list(self._schedule.timeline.happenings)
        changes = (each.event for each in happenings if not isinstance(each.event, ExchangeEvent))
        past_ticks = [event.tick for event in changes if event.tick <= self._now.tick]
        return History(
            episodes=series(self._episodes.columns()),
            checks=series(self._checks.columns()),
            overhead=series(over_the_run(self._records.traffic)),
            references={name: finite(value) for name, value in self.references.items()},
            network_changed_tick=min(past_ticks, default=None),
            happenings=happenings,
            marks=list(self._records.marks),
        )

    def world(self) -> WorldView:
        return WorldView(layout=self.layout, episode=self._now.view)

    def topics(self, node: str) -> list[Topic]:
        """The agents' own topics come first."""
        accounts = self._now.accounts.items()
        sent, received = (
            {link: table for link, table in accounts if link[end] == node} for end in (0, 1)
        )
        names = {topic for _, _, topic in (*sent, *received)}
        return [
            Topic(
                name=name,
                learning=name not in TESTBED_TOPICS,
                sent=Flow(**total(sent, name)),
                received=Flow(**total(received, name)),
            )
            for name in sorted(names, key=lambda name: (name in TESTBED_TOPICS, name))
        ]

    def curves(self, node: str) -> Series:
        return series(self._schedule.logbook.curves[node].columns())

    @property
    def _ends_episode(self) -> bool:
        return self._schedule.tick % self._schedule.scenario.episode_ticks == 0

    @property
    def _running(self) -> bool:
        return self.state in ("training", "serving") and not self._controls.paused

    def _moment(self, running_s: float) -> Moment:
        schedule = self._schedule
        return Moment(
            tick=schedule.tick,
            running_s=running_s,
            pace_hz=self._controls.pace_hz,
            accounts=schedule.transit.accounts(),
            wall_s=time.monotonic(),
            playing_s=self._records.train_wall_s,
            running=self._running,
            latest=self._latest,
            view=self._world.view(),
            usable_tuples=schedule.logbook.usable_tuples,
        )

    def _running_s(self, since: Moment, clock_s: float) -> float:
        """A single step in a pause counts for the time that it took to play."""
        if since.running:
            return since.running_s + clock_s - since.wall_s
        return since.running_s + self._records.train_wall_s - since.playing_s

    def _ticks_per_s(self, now: Moment) -> float:
        if not self._running:
            return 0.0
        return self._rates.ticks_per_s(self._running_s(now, time.monotonic()))

    def _traffic(self) -> Figures:
        now = self._now
        stale_s = 0.0 if now.tick == self._schedule.tick else time.monotonic() - now.wall_s
        about = {"step": now.tick, "stale_s": stale_s, "paper": self.layout.get("paper")}
        about["usable_tuples_sent_if_all"] = now.usable_tuples
        traffic = self._rates.traffic(now, self._ticks_per_s(now))
        about["learning_kinds"] = [name for name in traffic["kinds"] if name not in TESTBED_TOPICS]
        return about | traffic

    def _link_statuses(self, links: Links) -> list[LinkStatus]:
        known, statuses = self._links
        if links != known:
            statuses = [
                LinkStatus(source=source, target=target, **link.model_dump())
                for (source, target), link in links.items()
            ]
            self._links = links, statuses
        return statuses

    def _nodes(self, conditions: Conditions) -> list[NodeStatus]:
        schedule = self._schedule
        members = dict(schedule.roster.members)
        nodes = [NodeStatus(name=EMULATOR, alive=True, pid=os.getpid())]
        for index, name in enumerate(schedule.team.names):
            is_hub = name == schedule.team.hub
            node = NodeStatus(
                name=name,
                alive=name in members and name not in schedule.down,
                role="hub" if is_hub else "agent",
                index=None if is_hub else index,
                algorithm=schedule.team.algorithms[name],
                updates=schedule.logbook.updates[name],
            )
            if member := members.get(name):
                node.pid, port = member.hello.pid, member.hello.rest_port
                node.url = f"http://{member.host}:{port}" if port else None
            nodes.append(node)
        if cloud := schedule.cloud:
            nodes.append(
                NodeStatus(
                    name="cloud", alive=conditions.cloud_up, url=f"http://{cloud.host}:{cloud.port}"
                )
            )
        return nodes
