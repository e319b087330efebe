"""What a problem supplies: a world for the emulator, and an agent for each learning node."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from fogran.arrays import Row, Scores, State, Weights
from fogran.runtime.conditions import Briefing, Conditions
from fogran.scenario.backhaul import Exchange, Links
from fogran.wire.ledger import Kind

Bodies = dict[str, bytes]  # one encoded message for each node, by name


class Ticked(NamedTuple):
    decisions: bytes  # goes into the digest
    metrics: Row | None  # at the end of an episode: means over lanes, always with the same keys


class Problem(Protocol):
    """Built as `Problem(scenario)`."""

    links: Links  # shaped links before any event; empty if the problem has none
    exchange: Exchange | None
    notes: Sequence[str]  # what the user should know about how the inputs were read

    def tick(self, tick: int, conditions: Conditions) -> Generator[Bodies, Bodies, Ticked]:
        """Yield each phase's commands, and be sent its replies. A node that is down gives none.

        `tick` goes past the end of training while `up` keeps serving.
        """

    def check(self, weights: dict[str, Weights]) -> Row:
        """Score the greedy policy on the check snapshots."""

    def evaluate(self, weights: dict[str, Weights]) -> Scores:
        """Score the greedy policy, as LEARNER, and the baselines on the same unseen snapshots."""

    def references(self) -> Row:
        """Each baseline's headline measure, for the live charts. Runs in a thread of its own."""

    def summary(self, scores: Scores, checks: Sequence[Row]) -> dict[str, Any]:
        """The problem's own keys in summary.json. Each check also has its `step`."""

    def layout(self) -> dict[str, Any]:
        """What never changes in the live view, as JSON values."""

    def view(self) -> dict[str, Any]:
        """Lane 0's latest finished episode, as JSON values."""

    def state(self) -> State:
        """Called between episodes only."""

    def restore(self, state: State) -> None: ...


class Fetched(NamedTuple):
    contents: list[bytes]
    wire_bytes: int


@dataclass
class Fetch:
    """A request to the cloud. The transport fills in `answer`, unless the cloud is down."""

    files: list[tuple[int, int]]  # (file, size in bytes)
    kind: Kind
    answer: Fetched | None = None


class Agent(Protocol):
    """Built as `Agent(scenario, port)`, with the `fogran.wire.port.Port` of its node."""

    def brief(self, briefing: Briefing) -> None:
        """Take note of changed conditions. Comes before the first phase, and may repeat."""

    def phase(self, tick: int, body: bytes) -> Iterator[Fetch | bytes]:
        """Yield any fetches, then the reply.

        Work after the reply overlaps the emulator's, but may no longer use the port.
        """

    def weights(self) -> Weights: ...

    def state(self) -> State:
        """Called between episodes only."""

    def restore(self, state: State) -> None: ...
