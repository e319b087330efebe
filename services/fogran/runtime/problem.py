"""What a problem supplies. docs/architecture.md walks through it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

from fogran.arrays import Array, Row, Scores, State
from fogran.errors import InputError
from fogran.plugins import lookup
from fogran.runtime.footprint import Footprint
from fogran.scenario.backhaul import Link, Links
from fogran.scenario.base import Scenario
from fogran.scoreboard import Scoreboard

if TYPE_CHECKING:
    from fogran.runtime.agent import Agent
    from fogran.runtime.conditions import Conditions
    from fogran.runtime.stage import Stage
    from fogran.runtime.team import Team
    from fogran.wire.port import Arrival, Port

Use = Literal["checks", "evaluation"]


class Ticked(NamedTuple):
    decisions: bytes  # goes into the digest
    metrics: Row | None  # at the end of an episode: means over lanes, always with the same keys


class Played(NamedTuple):
    measures: dict[str, Array]  # one value a snapshot
    arrays: dict[str, Array]  # in full, as `fogran eval --out` saves them; only when asked for
    per_ue: Mapping[str, Array] = {}  # [snapshots, UEs], for the scoreboard's distributions


class World(ABC):
    """The emulator's side of training."""

    notes: Sequence[str] = ()  # what the user should know about how the inputs were read

    @abstractmethod
    def tick(self, stage: "Stage") -> Ticked:
        """Play `stage.tick`, which goes past the end of training while `up` keeps serving."""

    def summary(self, scores: Scores, checks: Sequence[Row]) -> dict[str, Any]:
        """The problem's own keys in summary.json. Each check also has its `step`."""
        return {}

    def layout(self) -> dict[str, Any]:
        """What never changes in the live view, as JSON values."""
        return {}

    def view(self) -> dict[str, Any]:
        """Lane 0's latest finished episode, as JSON values."""
        return {}

    def state(self) -> State:
        """Called between episodes only."""
        return {}

    def restore(self, state: State) -> None:  # noqa: B027 (a world need not have state)
        """Called on a new world, with what `state` gave."""


class Scorer(ABC):
    """Snapshots that training never meets, on which agents and fixed policies are played alike."""

    scenario: Any
    notes: Sequence[str] = ()

    @abstractmethod
    def agents(self, stage: "Stage", full: bool = False) -> Played:
        """Have the agents play. If `stage.lanes` is set, every turn must have that many."""

    @abstractmethod
    def policies(
        self, policies: Mapping[str, Any], conditions: "Conditions", full: bool = False
    ) -> dict[str, Played]:
        """Play policies, each a name or a user's function, under these conditions."""

    def remarks(self, played: Played) -> tuple[dict[str, Any], list[str]]:
        """The problem's own keys in `fogran eval --json`, and notes on this result."""
        return {}, []


class Fetched(NamedTuple):
    contents: list[bytes]
    wire_bytes: int


@dataclass
class Fetch:
    """A request to the cloud. The transport fills in `answer`, unless the cloud is down."""

    files: list[tuple[int, int]]  # (file, size in bytes)
    topic: str
    answer: Fetched | None = None


class Store(Protocol):
    """What moves real files beside an agent, on the orders in `Turn.extra`."""

    def take(self, arrival: "Arrival") -> None: ...

    def obey(self, orders: bytes) -> Iterator[Fetch]: ...

    def report(self) -> bytes: ...

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class Problem(ABC):
    """Register a subclass as a "problem". Import heavy modules inside its methods: every command
    loads this class."""

    scenario: ClassVar[type[Scenario]]
    scoreboard: ClassVar[Scoreboard]  # its measures, as tables and charts show them
    choices: ClassVar[int] = 2  # each part of an action is a whole number below this
    environment: ClassVar[str | None] = None  # its PettingZoo class, as "module:name"
    dashboard: ClassVar[Path | None] = None  # a folder with its view.js (docs/dashboard.md)
    laneless: ClassVar[tuple[str, ...]] = ()  # the view's arrays that have no axis of lanes

    @abstractmethod
    def agents(self) -> Mapping[str, type["Agent"]]:
        """Its own values of `train.algorithm`."""

    @abstractmethod
    def world(self, scenario: Any) -> World: ...

    @abstractmethod
    def scorer(self, scenario: Any, use: Use, count: int) -> Scorer:
        """The first `count` snapshots of those for checks, or of those for the final figures."""

    def footprint(self, scenario: Any) -> Footprint:
        """The memory that a run takes beyond its programs."""
        return Footprint({}, {})

    def baselines(self) -> Sequence[str]:
        """The policies that every run is scored beside."""
        return ()

    def yardsticks(self, scenario: Any) -> Mapping[str, int]:
        """Slow central policies, each with the number of snapshots on which a run scores it."""
        return {}

    def policies(self) -> Sequence[str]:
        """Every name that `fogran eval` takes."""
        return self.baselines()

    def central(self, scenario: Any) -> Sequence[str]:
        """The rows of a table that may know more than one agent can."""
        return ()

    def resolve(self, scenario: Any) -> Scenario:
        """Read the scenario's files, and fill in the settings that they decide."""
        return scenario

    def team(self, scenario: Scenario) -> "Team":
        """The scenario's agents, with their classes loaded."""
        from fogran.runtime.team import Team

        return Team(self, scenario)

    def for_scoring(
        self, trained: Any, chosen: Any, file: Path | None
    ) -> tuple[Scenario, list[str]]:
        """`chosen`, which has taken over how `trained` was trained, checked; and notes on it."""
        return chosen, []

    def file_scorer(self, scenario: Any, file: Path) -> Scorer:
        raise InputError(f"the {scenario.problem} problem has no snapshot files")

    def links(self, scenario: Any) -> Links:
        """The shaped links between agents, before any event."""
        return {}

    def hub_link(self, scenario: Any) -> Link | None:
        """Each link to and from a hub, before the `hub` settings; None for an ideal one."""
        return None

    def action_shape(self, scenario: Any) -> tuple[int, ...]:
        """Of one agent's action in one lane."""
        return ()

    def view(self, arrays: dict[str, Any], memo: dict[str, Any]) -> Any:
        """The argument of `act`. `memo` is one object for as long as `Turn.lasting` holds."""
        return SimpleNamespace(**arrays)

    def store(self, port: "Port") -> Store | None:
        return None


def problem_of(scenario: Scenario) -> Problem:
    return lookup("problem", scenario.problem)


def team_of(scenario: Scenario) -> "Team":
    return problem_of(scenario).team(scenario)
