"""Settings that both problems share."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, JsonValue, model_validator

from fogran.scenario.backhaul import Exchange, HubLinks
from fogran.scenario.events import Event, LinkEvent, NodeDown
from fogran.scenario.section import Section
from fogran.statistics import Dependence

MAX_EVENTS = 10_000
CheckpointEpisodes = Annotated[
    int,
    Field(ge=0, description="Episodes of a lane between checkpoints; 0 writes one only at a stop."),
]


Algorithm = str | Annotated[tuple[str, ...], Field(min_length=1)]  # one for all, or one an agent


class CommonTraining(Section):
    """The part of `train` that the emulator's clock reads."""

    algorithm: Algorithm
    steps: int = Field(ge=1, le=10**12, description="Training steps, summed over lanes.")
    lanes: int = Field(ge=1, le=8192, description="Independent snapshots played in each tick.")
    device: str = Field("cpu", pattern=r"^(cpu|cuda(:\d+)?)$", description="Where torch computes.")
    threads: int = Field(
        1, ge=1, le=256, description="Threads of torch and of numpy's BLAS, in each process."
    )

    @property
    def algorithms(self) -> tuple[str, ...]:
        return (self.algorithm,) if isinstance(self.algorithm, str) else self.algorithm

    @property
    def label(self) -> str:
        """For tables: the algorithm, or the different ones joined by "+"."""
        return "+".join(dict.fromkeys(self.algorithms))

    def algorithm_of(self, agent: int) -> str:
        """A trained run may be scored on a larger network, which takes its agents in turn."""
        return self.algorithms[agent % len(self.algorithms)]


class EvaluationSettings(Section):
    snapshots: int = Field(
        2000, ge=2, le=10**6, description="Unseen snapshots behind the final figures."
    )
    seed: int = Field(
        0, ge=0, description="Seed of those snapshots. Runs that share it can be paired."
    )
    every_steps: int = Field(
        0, ge=0, description="Steps between greedy checks during training; 0 for none."
    )
    check_snapshots: int = Field(
        500, ge=2, le=10**6, description="Snapshots in each such check, apart from the final ones."
    )
    optimum_snapshots: int = Field(
        0, ge=0, le=10**6, description="How many of the final snapshots are also solved exactly."
    )


class Runtime(Section):
    tick_s: float = Field(1e-3, ge=1e-6, le=60, description="Model time that one tick stands for.")
    pace_hz: float = Field(
        0, ge=0, description="Ticks per wall second in training; 0 for full speed."
    )
    serving_pace_hz: float = Field(
        20, gt=0, description="Ticks per wall second once `up` has finished training."
    )
    checkpoint_episodes: CheckpointEpisodes = 20
    deadline_s: float = Field(
        60, gt=0, description="Wall time for which a slow node is awaited before it counts as down."
    )
    join_deadline_s: float = Field(
        180, gt=0, description="Wall time within which every node must have started."
    )


class Scenario(Section):
    name: str = Field("default", max_length=200, description="A label for tables and charts.")
    about: str = Field("", max_length=2000, description="One line on what the scenario is for.")
    problem: str
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of every random stream in training.")
    train: CommonTraining
    algorithm: dict[str, JsonValue] = Field(
        {}, description="The agent's own settings, as `algorithm.NAME`."
    )
    hub: HubLinks = HubLinks()
    evaluation: EvaluationSettings = EvaluationSettings()
    runtime: Runtime = Runtime()
    events: tuple[Event, ...] = Field(
        (), max_length=MAX_EVENTS, description="Scripted changes of links and exchange, and faults."
    )

    hub_name: ClassVar[str] = "hub"
    # Sections whose defaults depend on other settings, and so may change when those do.
    dependent_sections: ClassVar[tuple[str, ...]] = ()

    @property
    def agent_names(self) -> list[str]:
        """The nodes that act, each named `role-index`."""
        raise NotImplementedError

    @property
    def exchange_settings(self) -> Exchange | None:
        """The settings that `exchange` events change, if the problem has any."""
        return None

    def named_parts(self) -> set[tuple[str, str]]:
        """(kind, name) of each part that it asks for, and that a plug-in may supply."""
        return {(kind, name) for kind in ("agent", "learner") for name in self.train.algorithms}

    @property
    def episode_ticks(self) -> int:
        raise NotImplementedError

    @property
    def training_ticks(self) -> int:
        """`train.steps` as ticks, rounded up to whole episodes."""
        episodes = -(-self.train.steps // (self.train.lanes * self.episode_ticks))
        return episodes * self.episode_ticks

    def dependence(self) -> Dependence | None:
        """How the evaluation's snapshots depend on each other, if they do. May read a file."""
        return None

    def check_event(self, event: Event) -> None:
        """Raise ValueError if the event cannot happen in this scenario."""
        where = f"the event at tick {event.tick}"
        nodes = [*self.agent_names, self.hub_name]
        if not isinstance(event, NodeDown | LinkEvent):
            raise ValueError(
                f"{where} is {event.kind!r}, but this problem has only `down` and `link` events"
            )
        if isinstance(event, NodeDown) and event.node not in nodes:
            raise ValueError(f"{where} names {event.node!r}, but the nodes are {', '.join(nodes)}")

    @model_validator(mode="after")
    def _events_can_happen(self) -> Self:
        for event in self.events:
            self.check_event(event)
        return self
