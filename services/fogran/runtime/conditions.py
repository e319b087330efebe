"""The state of links, nodes and the cloud at a tick, as the run's events have left it."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fogran.scenario.backhaul import Exchange, Links
from fogran.scenario.events import (
    CloudOutage,
    Event,
    ExchangeEvent,
    Happening,
    LinkEvent,
    NodeDown,
    Partition,
)
from fogran.scenario.section import Section
from fogran.wire.generated.wire_pb2 import Briefing, Endpoint, LinkState

if TYPE_CHECKING:
    from fogran.runtime.team import Team


class Address(Section):
    host: str
    port: int
    incarnation: int = 0


@dataclass(frozen=True)
class Conditions:
    links: Links
    exchange: Exchange | None
    cloud_up: bool = True
    down: frozenset[str] = frozenset()

    @classmethod
    def at_start(cls, team: "Team") -> "Conditions":
        return cls(team.links, team.scenario.exchange_settings)

    def briefings(self, team: "Team", addresses: dict[str, Address]) -> dict[str, bytes]:
        """What each node is told."""
        common = Briefing(
            down=sorted(self.down),
            cloud_up=self.cloud_up,
            endpoints={name: Endpoint(**each.model_dump()) for name, each in addresses.items()},
            exchange_json=self.exchange.model_dump_json() if self.exchange else "",
        ).SerializeToString()
        briefings = {name: Briefing.FromString(common) for name in team.names}
        for (source, target), link in self.links.items():
            leaving = briefings[team.name_of(source)].links
            leaving[team.name_of(target)].CopyFrom(LinkState(**link.model_dump()))
        return {name: briefing.SerializeToString() for name, briefing in briefings.items()}


class Timeline:
    """Every event of a run, past and scripted."""

    def __init__(self, start: Conditions, happenings: list[Happening]) -> None:
        self.start = start
        self.happenings: list[Happening] = []
        self._turning_ticks: set[int | None] = set()
        for happening in happenings:
            self.add(happening)

    @classmethod
    def scripted(cls, start: Conditions, events: Iterable[Event]) -> "Timeline":
        return cls(start, [Happening(origin="scripted", event=event) for event in events])

    def add(self, happening: Happening) -> None:
        self.happenings.append(happening)
        event = happening.event
        # The tick after counts too, for a node that went down part of the way through this one.
        self._turning_ticks |= {event.tick, event.tick + 1, getattr(event, "until", None)}

    def open_faults(self) -> list[Happening]:
        """The real faults that have not ended."""
        real = (each for each in self.happenings if each.origin == "real")
        return [each for each in real if getattr(each.event, "until", 0) is None]

    def end(self, fault: Happening, tick: int) -> None:
        ended = fault.event.model_copy(update={"until": tick})
        self.happenings[self.happenings.index(fault)] = fault.model_copy(update={"event": ended})
        self._turning_ticks.add(tick)

    def turns_at(self, tick: int) -> bool:
        return tick in self._turning_ticks

    def down(self, tick: int, phase: int) -> frozenset[str]:
        """The nodes that miss this phase. Phase -1 is the moment before the tick."""
        outages = (each.event for each in self.happenings if isinstance(each.event, NodeDown))
        return frozenset(
            outage.node
            for outage in outages
            if outage.covers(tick) and (outage.tick, outage.phase) <= (tick, phase)
        )

    def after(self, tick: int) -> Conditions:
        """The conditions in which the tick ends."""
        return replace(self.before(tick), down=self.down(tick, sys.maxsize))

    def before(self, tick: int) -> Conditions:
        """The conditions in which the tick starts."""
        links, exchange, cloud_up = self.start.links, self.start.exchange, True
        sides: list[set[int]] = []
        past = (each for each in self.happenings if each.event.tick <= tick)
        for happening in sorted(past, key=lambda each: each.event.tick):
            match event := happening.event:
                case LinkEvent():
                    links = event.applied(links)
                case ExchangeEvent() if exchange:
                    exchange = event.applied(exchange)
                case Partition() if event.covers(tick):
                    sides.append(set(event.faps))
                # A real outage is only a record: FAPs must keep asking, to see it end.
                case CloudOutage() if event.covers(tick) and happening.origin != "real":
                    cloud_up = False
        cut = {
            (source, target): link.model_copy(update={"up": False})
            for (source, target), link in links.items()
            if any((source in side) != (target in side) for side in sides)
        }
        return Conditions(links | cut, exchange, cloud_up, self.down(tick, -1))
