"""Settings of the links between FAPs, and of what FAPs send over them to learn."""

from typing import Annotated, Any, Final, Literal

from pydantic import Field

from fogran.scenario.section import NamesFile, Section

Rate = Annotated[float, Field(ge=1, le=1e15)]
Seconds = Annotated[float, Field(ge=0, le=3600)]
Chance = Annotated[float, Field(ge=0, le=1)]
Burst = Annotated[float, Field(ge=1, le=1e9)]
QueueBytes = Annotated[int, Field(ge=1, le=10**12)]
Fraction = Annotated[float, Field(gt=0, le=1)]
FapIndex = Annotated[int, Field(ge=0)]
HUB: Final = "hub"
End = FapIndex | Literal["hub"]  # of a link
Codec = Literal["float32", "float16", "int8", "float32+zstd", "float16+zstd", "int8+zstd"]
TOPOLOGIES = ("mesh", "ring", "line", "star")


class LinkQuality(Section):
    rate_bps: Rate = Field(100e6, description="Rate of each directed link.")
    delay_s: Seconds = Field(0.0, description="Propagation delay.")
    jitter_s: Seconds = Field(0.0, description="Extra delay, uniform from 0 to this.")
    loss: Chance = Field(0.0, description="Chance that a message is lost.")
    burst: Burst = Field(1.0, description="Mean length of a run of losses; 1 for independent loss.")
    queue_bytes: QueueBytes = Field(4_000_000, description="Size of the sender's drop-tail queue.")


class Link(LinkQuality):
    """One direction of one link, as it stands now."""

    up: bool = True


class LinkChange(Section):
    """New values for one link. What is left out stays as it is."""

    source: End
    target: End
    both_ways: bool = True
    up: bool | None = None
    rate_bps: Rate | None = None
    delay_s: Seconds | None = None
    jitter_s: Seconds | None = None
    loss: Chance | None = None
    burst: Burst | None = None
    queue_bytes: QueueBytes | None = None

    def applied(self, links: "Links") -> "Links":
        values = self.model_dump(include=set(Link.model_fields), exclude_none=True)
        ends = [(self.source, self.target), (self.target, self.source)][: 1 + self.both_ways]
        if ends[0] not in links:
            raise ValueError(
                f"the backhaul has no link from {_named(self.source)} to {_named(self.target)}"
            )
        present = (pair for pair in ends if pair in links)  # a problem's link may go one way only
        return links | {pair: links[pair].model_copy(update=values) for pair in present}


Links = dict[tuple[Any, Any], Link]  # by (source, target): each an agent's number, or HUB


def _named(end: End) -> str:
    return "the hub" if end == HUB else f"fap-{end}"


class HubLinks(Section):
    """Each link to and from a hub. What is left out is the problem's own."""

    rate_bps: Rate | None = Field(None, description="Rate of each link to and from a hub.")
    delay_s: Seconds | None = Field(None, description="Their propagation delay.")
    jitter_s: Seconds | None = Field(None, description="Their extra delay, uniform from 0 to this.")
    loss: Chance | None = Field(None, description="Chance that they lose a message.")
    burst: Burst | None = Field(None, description="Mean length of a run of their losses.")
    queue_bytes: QueueBytes | None = Field(None, description="Size of each sender's queue.")


class BackhaulSettings(LinkQuality):
    topology: Annotated[str, NamesFile(*TOPOLOGIES)] = Field(
        "mesh", description="`mesh`, `ring`, `line`, `star`, or a file with a graph."
    )
    ring_neighbours: int = Field(
        2, ge=2, multiple_of=2, description="Neighbours of each FAP on a `ring`, half on each side."
    )
    fronthaul_bps: Rate = Field(1e9, description="Rate of the link to the cloud.")
    fronthaul_delay_s: Seconds = Field(0.0, description="Delay added to each fetch from the cloud.")
    links: tuple[LinkChange, ...] = Field((), description="Links that differ from the rest.")


class Exchange(Section):
    strategy: str = Field(
        "td-error",
        description="`none`, `all`, `random`, `td-error`, `budget`, `weights` or a plug-in.",
    )
    codec: Codec = Field("int8+zstd", description="How observations and weights are packed.")
    fraction: Fraction = Field(
        0.1, description="Share of tuples that `random` and `td-error` send."
    )
    budget_bps: Rate = Field(
        100e3, description="Payload rate that `budget` may use on each link of each lane."
    )
    weights_ticks: int = Field(
        20, ge=1, description="Ticks between the models that `weights` sends."
    )


class ExchangeChange(Section):
    """New exchange settings. What is left out stays as it is."""

    strategy: str | None = Field(None, max_length=200)
    codec: Codec | None = None
    fraction: Fraction | None = None
    budget_bps: Rate | None = None
    weights_ticks: int | None = Field(None, ge=1)

    def applied(self, exchange: Exchange) -> Exchange:
        values = self.model_dump(include=set(Exchange.model_fields), exclude_none=True)
        return exchange.model_copy(update=values)
