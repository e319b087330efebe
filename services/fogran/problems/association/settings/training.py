"""Settings of the FAPs' learners. Every count of steps is summed over lanes."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from fogran.plugins import lookup, origins
from fogran.scenario.backhaul import Chance
from fogran.scenario.base import Algorithm, CommonTraining

Width = Annotated[int, Field(ge=1, le=16_384)]
Temperature = Annotated[float, Field(ge=0)]
FeatureGroup = Literal["margins", "outlook", "trial", "plan"]

# Only a network over flat features has these settings, so to give one is to choose `mlp`.
FLAT_ONLY = ("observation", "without", "returns", "actions", "fit_steps", "target_steps")
FLAT_DEFAULTS: dict[str, Any] = {
    "network": "mlp",
    "steps": 256_000,
    "hidden": (64, 64),
    "learning_rate": 4e-3,
    "weight_decay": 0.15,
    "batch": 256,
    "update_steps": 128.0,
    "fit_steps": 32_000,
    "replay_steps": 10_240,
    "average_share": 0.0,
    "epsilon": (0.3, 0.02),
    "temperature": (0.1, 0.08),
    "explore_share": 0.2,
}


class Training(CommonTraining):
    algorithm: Algorithm = Field(
        "ma-ddqn",
        description="`ma-ddqn`, `iddqn`, [another way to cooperate](cooperation.md), `planner`, "
        "`external` or a plug-in; or a list, with one for each FAP.",
    )
    network: str = Field(
        "sets",
        description="The Q-network: `sets`, `mlp` or a plug-in. "
        "The last two have [other defaults](learning.md#the-mlp-network).",
    )
    steps: int = Field(409_600, ge=1, le=10**12, description="Training steps, summed over lanes.")
    lanes: int = Field(128, ge=1, le=8192, description="Independent snapshots played in each tick.")
    observation: str = Field(
        "extended",
        description="What `mlp` and environments see: `paper`, `extended` or a plug-in.",
    )
    without: tuple[FeatureGroup, ...] = Field(
        (), description="Groups of `extended` features that are set to zero, for ablations."
    )
    shortlist: bool = Field(
        True,
        description="Vote no, unasked, on UEs that are stronger elsewhere or fail the trial.",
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
        (32, 32), max_length=16, description="Widths of the hidden layers."
    )
    actions: Literal[2, 4] = Field(
        2, description="2: no, yes. 4: skip, no, yes with probability ½, yes."
    )
    learning_rate: float = Field(4e-3, gt=0, le=10, description="Adam's step size at the start.")
    anneal: bool = Field(True, description="Lower the step size linearly, to 1% at the end.")
    weight_decay: float = Field(
        0,
        ge=0,
        le=10,
        description="Each update shrinks the weights by this times the step size.",
    )
    batch: int = Field(192, ge=1, le=65_536, description="Tuples in each update.")
    include_newest: bool = Field(False, description="Every batch holds the FAP's newest own tuple.")
    update_steps: float = Field(256, ge=0.01, description="Steps between updates.")
    warmup_steps: int = Field(0, ge=0, description="Steps before the first update.")
    fit_steps: int = Field(
        0,
        ge=0,
        description="Steps for which `mlp` refits its last layer to episodes' returns; 0: never.",
    )
    target_steps: int = Field(
        6400, ge=1, description="Steps between copies to the target network, for `one-step`."
    )
    replay_steps: int = Field(
        81_920,
        ge=1,
        le=10**8,
        description="Steps for which a tuple stays in replay, be it the FAP's own or a peer's.",
    )
    average_share: float = Field(
        0.1,
        ge=0,
        le=1,
        description="Score the mean weights over this latest share of the updates; 0: the last.",
    )
    epsilon: tuple[Chance, Chance] = Field(
        (0.02, 0.005), description="Chance of a uniform action, at the start and at its floor."
    )
    temperature: tuple[Temperature, Temperature] = Field(
        (0.15, 0.05),
        description="Boltzmann temperature of the other actions, likewise; 0 takes the best.",
    )
    explore_share: float = Field(
        1, gt=0, le=1, description="Share of the steps over which both fall to their floors."
    )

    @model_validator(mode="after")
    def _fit_the_network(self) -> Self:
        given = self.model_fields_set
        implied = given.intersection(FLAT_ONLY) or any(map(_is_flat_plugin, self.algorithms))
        if self.network != "sets" or (implied and "network" not in given):
            # They stay unset, so that further settings can change what they follow from.
            vars(self).update({k: v for k, v in FLAT_DEFAULTS.items() if k not in given})
            return self
        for name in FLAT_ONLY:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"the `sets` network has no {name}; set train.network=mlp")
        return self


def _is_flat_plugin(algorithm: str) -> bool:
    """Whether it is a subclass of `BaseLearner`, which this module cannot import."""
    if algorithm in origins("agent"):
        return hasattr(lookup("agent", algorithm), "observation_of")
    return algorithm in origins("learner")
