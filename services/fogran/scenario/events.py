"""Things that happen during a run. Scripted, live and real ones all take this form."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fogran.scenario.backhaul import ExchangeChange, FapIndex, LinkChange
from fogran.scenario.section import Section


class Timed(Section):
    tick: int = Field(ge=0, description="The first tick that the event affects.")


class Outage(Timed):
    until: int | None = Field(None, description="The first tick after it; never if left out.")

    def covers(self, tick: int) -> bool:
        return self.tick <= tick and (self.until is None or tick < self.until)

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.until is not None and self.until <= self.tick:
            raise ValueError(f"until ({self.until}) must come after tick ({self.tick})")
        return self


class LinkEvent(LinkChange, Timed):
    kind: Literal["link"] = "link"


class ExchangeEvent(ExchangeChange, Timed):
    kind: Literal["exchange"] = "exchange"


class NodeDown(Outage):
    kind: Literal["down"] = "down"
    node: str
    phase: int = Field(0, ge=0, description="The first phase of that tick which the node misses.")


class Partition(Outage):
    kind: Literal["partition"] = "partition"
    faps: tuple[FapIndex, ...] = Field(min_length=1, description="FAPs cut off from the rest.")


class CloudOutage(Outage):
    kind: Literal["cloud-outage"] = "cloud-outage"


Event = Annotated[
    LinkEvent | ExchangeEvent | NodeDown | Partition | CloudOutage, Field(discriminator="kind")
]


class Happening(Section):
    origin: Literal["scripted", "live", "real"]
    event: Event
    detail: str = ""


def replayed(happenings: Iterable[Happening]) -> tuple[Event, ...]:
    """The events that repeat a run. A real outage of the cloud changed no decision, and a scripted
    one would, so it is left out."""
    return tuple(
        each.event
        for each in happenings
        if not (each.origin == "real" and isinstance(each.event, CloudOutage))
    )
