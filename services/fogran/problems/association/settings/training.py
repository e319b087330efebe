"""Settings of the FAPs' learners. Every count of steps is summed over lanes."""

from typing import Annotated, Literal

from pydantic import Field

from fogran.scenario.backhaul import Chance
from fogran.scenario.base import Algorithm, CommonTraining

Width = Annotated[int, Field(ge=1, le=16_384)]
Temperature = Annotated[float, Field(ge=0)]
FeatureGroup = Literal["margins", "outlook", "trial", "plan"]


class Training(CommonTraining):
    algorithm: Algorithm = Field(
        "ma-ddqn",
        description="`ma-ddqn`, `iddqn`, `planner`, `external` or a plug-in; "
        "or a list, with one for each FAP.",
    )
    network: str = Field("mlp", description="The Q-network: `mlp` or a plug-in.")
    steps: int = Field(256_000, ge=1, le=10**12, description="Training steps, summed over lanes.")
    lanes: int = Field(128, ge=1, le=8192, description="Independent snapshots played in each tick.")
    observation: str = Field("extended", description="`paper`, `extended` or a plug-in.")
    without: tuple[FeatureGroup, ...] = Field(
        (), description="Groups of `extended` features that are set to zero, for ablations."
    )
    shortlist: bool = Field(
        True, description="Vote no, unasked, on UEs that `extended` does not mark as candidates."
    )
    reward: str = Field("gain", description="`paper` (eq. 17), `gain` or a plug-in.")
    power_weight: float = Field(
        0, ge=0, description="What `gain` charges, in UEs, for using the whole power limit."
    )
    delay_weight: float = Field(
        0, ge=0, description="What `gain` charges, in UEs, for a UE's delay as long as its limit."
    )
    returns: Literal["episode", "one-step"] = Field(
        "episode", description="Regress on whole-episode returns, or on double-DQN targets."
    )
    discount: float = Field(1.0, ge=0, le=1, description="Discount per step.")
    hidden: tuple[Width, ...] = Field(
        (64, 64), max_length=16, description="Widths of the hidden layers."
    )
    actions: Literal[2, 4] = Field(
        2, description="2: no, yes. 4: skip, no, yes with probability ½, yes."
    )
    learning_rate: float = Field(4e-3, gt=0, le=10, description="Adam's step size at the start.")
    anneal: bool = Field(True, description="Lower the step size linearly, to 1% at the end.")
    weight_decay: float = Field(
        0.15,
        ge=0,
        le=10,
        description="Each update shrinks the weights by this times the step size.",
    )
    batch: int = Field(256, ge=1, le=65_536, description="Tuples in each update.")
    include_newest: bool = Field(False, description="Every batch holds the FAP's newest own tuple.")
    update_steps: float = Field(128, ge=0.01, description="Steps between updates.")
    warmup_steps: int = Field(0, ge=0, description="Steps before the first update.")
    fit_steps: int = Field(
        32_000,
        ge=0,
        description="Steps for which a DQN refits its last layer to episodes' returns; 0: never.",
    )
    target_steps: int = Field(
        6400, ge=1, description="Steps between copies to the target network, for `one-step`."
    )
    replay_steps: int = Field(
        10_240,
        ge=1,
        le=10**8,
        description="Steps for which a tuple stays in replay, be it the FAP's own or a peer's.",
    )
    epsilon: tuple[Chance, Chance] = Field(
        (0.3, 0.02), description="Chance of a uniform action, at the start and at its floor."
    )
    temperature: tuple[Temperature, Temperature] = Field(
        (0.1, 0.08),
        description="Boltzmann temperature of the other actions, likewise; 0 takes the best.",
    )
    explore_share: float = Field(
        0.2, gt=0, le=1, description="Share of the steps over which both fall to their floors."
    )
