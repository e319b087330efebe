"""What the REST API takes and gives. The services, the console and the client share these."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from fogran.scenario.backhaul import End, Exchange, Link
from fogran.scenario.events import Happening
from fogran.scenario.section import Section

RunState = Literal[
    "starting", "training", "evaluating", "serving", "finished", "stopped", "failed", "unreachable"
]
Series = dict[str, list[float | None]]  # columns of equal length


class NodeStatus(BaseModel):
    name: str
    alive: bool
    pid: int | None = None
    url: str | None = Field(None, description="Its own REST API, as the other services reach it.")
    role: Literal["agent", "hub", "service"] = "service"
    index: int | None = Field(None, description="An agent's number, by which links name it.")
    algorithm: str | None = None
    updates: int | None = None


class LinkStatus(Link):
    source: End
    target: End


class Mark(BaseModel):
    """A control that was used, or a resumption."""

    tick: int
    text: str


class Status(BaseModel):
    state: RunState = Field(description="`unreachable` means that the emulator does not answer.")
    step: int = Field(description="Ticks played.")
    planned_ticks: int
    lanes: int
    paused: bool
    pace_hz: float = Field(description="The limit on ticks a second; 0 for none.")
    ticks_per_s: float = Field(description="The present pace; 0 while the clock is stopped.")
    scenario: str
    problem: str
    run: str = Field(description="The name of the run folder.")
    nodes: list[NodeStatus]
    waiting_for: list[str] = Field(description="Nodes that are holding up the clock.")
    damaged: bool = Field(description="A real fault has touched this run.")
    error: str | None
    exchange: Exchange | None
    links: list[LinkStatus]
    latest: dict[str, float | None] = Field(description="Metrics of the latest episode.")


class Traffic(BaseModel):
    """Counts and means since the start of the run.

    `_per_s` is in wall time: the latest whole episodes' traffic, at the present pace.
    """

    tuples_sent: int
    tuples_delivered: int
    tuples_dropped: int
    tuples_in_flight: int
    tuples_dropped_by_cause: dict[str, int]
    messages_sent: int
    messages_delivered: int
    messages_dropped: int
    messages_in_flight: int
    messages_dropped_by_cause: dict[str, int]
    offered_bytes: int
    payload_bytes: int
    wire_bytes: int
    socket_bytes: int
    delivered_bytes: int
    busy_s: float
    queueing_s: float | None
    transit_s: float | None
    age_s: float | None
    encode_cpu_s: float
    decode_cpu_s: float
    messages_sent_per_s: float
    tuples_sent_per_s: float
    tuples_delivered_per_s: float
    payload_bytes_per_s: float
    wire_bytes_per_s: float


class LinkTraffic(Traffic):
    source: str
    target: str
    kind: str
    utilisation: float
    recent_utilisation: float


class TrafficTotals(Traffic):
    """The top level counts learning traffic: all that agents send, on any topic."""

    step: int
    stale_s: float = Field(description="Wall time for which the ledger may have moved on since.")
    tuples_per_step: float
    payload_bytes_per_step: float
    wire_bytes_per_step: float
    paper: dict[str, float] | None = Field(description="The F-RAN paper's J(J−1) tuples a step.")
    usable_tuples_sent_if_all: int | None = Field(description="Usable tuples, over every link.")
    kinds: dict[str, Traffic] = Field(description="By topic.")
    learning_kinds: list[str] = Field(description="The agents' topics; the rest are the testbed's.")


class Overhead(TrafficTotals):
    """Learning traffic in all, then every kind, then every directed link and kind."""

    links: list[LinkTraffic]


class LinkLoad(BaseModel):
    """A few of the fields of `LinkTraffic`."""

    source: str
    target: str
    kind: str
    wire_bytes: int
    wire_bytes_per_s: float
    tuples_delivered_per_s: float
    messages_dropped: int
    age_s: float | None
    recent_utilisation: float


class BriefOverhead(TrafficTotals):
    links: list[LinkLoad]


class History(BaseModel):
    """The whole run, thinned to a bounded size."""

    episodes: Series
    checks: Series
    overhead: Series
    references: dict[str, float | None] = Field(
        description="Each baseline's headline measure, on the network before any event. "
        "`optimal` is that of the final evaluation."
    )
    network_changed_tick: int | None = Field(description="When an event first changed the network.")
    happenings: list[Happening]
    marks: list[Mark]


class WorldView(BaseModel):
    layout: dict[str, Any]
    episode: dict[str, Any] = Field(description="Lane 0's latest finished episode.")


class Measure(BaseModel):
    key: str
    heading: str
    factor: float = Field(description="From SI to the heading's unit.")
    decimals: int
    least: float | None
    most: float | None


class ProblemView(BaseModel):
    """The problem's scoreboard, and the files of its own part of the dashboard."""

    measures: list[Measure] = Field(description="The first is the headline.")
    central: list[str] = Field(description="Policies that may know more than one agent can.")
    searches: list[str] = Field(description="Yardsticks, which never count as a baseline.")
    strongest_rule: str | None
    policy_notes: dict[str, str]
    optimum_note: str
    files: list[str] = Field(description="The console serves each as /problem/NAME.")


class Cost(BaseModel):
    steps: int
    topics: dict[str, int] = Field(description="Wire bytes on each of the agents' topics.")


class Figures(BaseModel):
    """What the dashboard draws."""

    problem: ProblemView
    overhead: BriefOverhead
    history: History
    world: WorldView
    policies: dict[str, dict[str, dict[str, float | None]]] | None = Field(
        description="The final evaluation, as in the summary, once training has finished."
    )
    results_damaged: bool | None = Field(description="The summary's `damaged`, likewise.")
    costs: dict[str, Cost] = Field(description="Of `training` and of the `evaluation`, likewise.")


class Glance(BaseModel):
    status: Status
    figures: Figures | None = Field(description="None while the emulator does not answer.")
    refresh_s: float = Field(description="How long this answer is kept; ask again after that.")


class Applied(BaseModel):
    tick: int = Field(description="The first tick that the control affects.")


class Pace(Section):
    ticks_per_s: float = Field(ge=0, le=1e6, description="0 lifts the limit.")


class FapView(BaseModel):
    """Any agent or hub, in brief."""

    name: str
    index: int
    alive: bool = True
    steps: int | None = None
    updates: int | None = None
    loss: float | None = None
    exploration: float | None = None


class CachedFile(BaseModel):
    file: int
    size_bytes: int
    sha256: str
    hits: int = Field(description="Times it was read since it entered the cache.")


class CacheView(BaseModel):
    capacity: int
    policy: str
    files: list[CachedFile]
    deliveries: dict[str, int] = Field(description="Lane 0's files by origin, checked by hash.")


class ReplayView(BaseModel):
    size: int
    capacity: int
    own: int
    received: dict[str, int] = Field(
        description="Tuples now in the buffer, by the peer that sent them."
    )
    samples: list[dict[str, Any]] = Field(description="The latest tuples, newest first.")


class ModelView(BaseModel):
    algorithm: str
    layers: list[int]
    parameters: int
    updates: int
    actions: list[str]
    features: list[str]
    observation: list[float] | None = Field(description="Lane 0's latest.")


Number = bool | int | float | Literal["Infinity", "-Infinity", "NaN"]


class ArrayView(BaseModel):
    type: str = Field(description="numpy's name for it.")
    shape: list[int]
    values: list[Number] = Field(description="Row by row. Of complex numbers, the real parts.")
    imaginary: list[Number] | None = None

    def numpy(self) -> np.ndarray:
        array = np.empty(len(self.values), self.type)
        array.real = np.array(self.values, object)
        if self.imaginary is not None:
            array.imag = np.array(self.imaginary, object)
        return array.reshape(self.shape)


class NodeView(BaseModel):
    arrays: dict[str, ArrayView] = Field(
        description="Without the axis of lanes. Empty for a hub, and before an agent's first turn."
    )


class Layer(BaseModel):
    name: str = Field(description="Within its module; empty for the module itself.")
    kind: str
    shapes: dict[str, list[int]] = Field(description="Of each of its parameters.")
    parameters: int


class ModuleView(BaseModel):
    name: str = Field(description="Where the agent holds it, such as `online` or `critics[0]`.")
    kind: str
    parameters: int = Field(description="A parameter that layers share counts once.")
    layers: list[Layer]


class Flow(BaseModel):
    """A few of the fields of `Traffic`."""

    messages_sent: int
    messages_delivered: int
    messages_dropped: int
    messages_in_flight: int
    payload_bytes: int
    wire_bytes: int
    delivered_bytes: int
    age_s: float | None


class Topic(BaseModel):
    name: str
    learning: bool = Field(description="False for the testbed's own topics.")
    sent: Flow = Field(description="Over the links that leave this node.")
    received: Flow = Field(description="Over the links that end at it.")


class NodeGlance(BaseModel):
    """All that one agent or hub shows. What it does not have, or cannot give now, is null."""

    node: FapView
    topics: list[Topic]
    curves: Series
    trouble: str | None = Field(None, description="Why the node itself gave nothing, or not all.")
    view: NodeView | None = Field(None, description="With the first values of each array.")
    modules: list[ModuleView] | None = None
    model: ModelView | None = None
    cache: CacheView | None = None
    replay: ReplayView | None = None


class Observation(Section):
    observation: list[Annotated[float, Field(ge=-1e6, le=1e6)]] = Field(max_length=100_000)


class QValues(BaseModel):
    actions: list[str]
    q_values: list[float | None]
    best: str
    has_choice: bool = Field(
        True, description="False off the shortlist: the FAP votes no, whatever the values."
    )
