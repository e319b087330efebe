"""The scenario of the second problem: UEs choose the subchannels on which they send."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from fogran.scenario.base import (
    Algorithm,
    CheckpointEpisodes,
    CommonTraining,
    EvaluationSettings,
    Runtime,
    Scenario,
)
from fogran.scenario.section import Section

MAX_TABLE_SUBCHANNELS = 10
MAX_COUNTERFACTUALS = 2**20  # QTRAN-alt's joint values in one tick
_AUTO_TABLE_SUBCHANNELS = 6

Width = Annotated[int, Field(ge=1, le=1024)]


class Cell(Section):
    ues: int = Field(6, ge=1, le=32, description="UEs in the cell, each one an agent.")
    subchannels: int = Field(6, ge=1, le=32, description="Subchannels that they share.")
    placement: Literal["random", "fixed"] = Field(
        "random",
        description="`random`: uniform by area over the ring. "
        "`fixed`: evenly spaced distances, shuffled among the UEs, at random angles.",
    )
    fading: bool = Field(
        False, description="Rayleigh fading per UE, subchannel and step. Each UE observes its own."
    )
    inner_radius_m: float = Field(50, ge=1, le=1e5, description="No UE is nearer than this.")
    radius_m: float = Field(1400, ge=1, le=1e5, description="Radius of the cell.")
    fixed_nearest_m: float = Field(200, ge=1, description="The first of the fixed distances.")
    fixed_farthest_m: float = Field(1025, ge=1, description="The last of the fixed distances.")

    @model_validator(mode="after")
    def _distances_are_in_order(self) -> Self:
        order = ["inner_radius_m", "radius_m"]
        if self.placement == "fixed":
            order[1:1] = ["fixed_nearest_m", "fixed_farthest_m"]
        distances = [getattr(self, name) for name in order]
        if distances != sorted(distances):
            stated = ", ".join(f"{name} = {getattr(self, name):g}" for name in order)
            raise ValueError(f"these distances must not decrease: {stated}")
        return self


class Uplink(Section):
    bandwidth_hz: float = Field(5e6, ge=1, le=1e10, description="Width of one subchannel.")
    on_dbm: float = Field(10, ge=-200, le=100, description="Power on a subchannel in use.")
    off_dbm: float = Field(-60, ge=-200, le=100, description="Power on any other subchannel.")
    noise_dbm_per_hz: float = Field(-174, ge=-220, le=0, description="Noise density.")
    loss_at_1m_db: float = Field(17.55, ge=0, le=200, description="Path loss at one metre.")
    loss_exponent: float = Field(2, ge=0, le=8, description="Path loss grows as distance to this.")
    required_rate_bps: float = Field(
        40e6, ge=0, description="A step succeeds if every UE gets this rate."
    )

    @model_validator(mode="after")
    def _on_is_above_off(self) -> Self:
        if self.on_dbm <= self.off_dbm:
            raise ValueError(f"on_dbm ({self.on_dbm:g}) must be above off_dbm ({self.off_dbm:g})")
        return self


class GlobalReward(Section):
    mean_weight: float = Field(1, ge=0, le=100, description="α, the weight of the mean rate.")
    spread_weight: float = Field(
        1, ge=0, le=100, description="β, the weight of the rates' standard deviation."
    )


class FactorisedTraining(CommonTraining):
    algorithm: Algorithm = Field(
        "qtran",
        description="`iql`, `vdn`, `qmix`, `qtran`, `qtran-alt`, `external` or a plug-in; "
        "or a list, with one for each UE.",
    )
    steps: int = Field(38_400, ge=1, le=10**12, description="Training episodes, summed over lanes.")
    lanes: int = Field(
        64, ge=1, le=8192, description="Placements played in each tick; they form one batch."
    )
    reward: Literal["auto", "individual", "global", "team"] = Field(
        "auto",
        description="`team` is the global reward plus the mean individual one. "
        "`auto` is `individual` for `iql`, and `team` for the others.",
    )
    reward_unit_bps: float = Field(1e8, ge=1, description="Learners see rewards divided by this.")
    head: Literal["auto", "table", "ranked"] = Field(
        "auto",
        description="A UE's outputs. `table`: one for each of the 2^N actions. `ranked`: one for "
        "each subchannel and each count of subchannels. `auto`: `table` up to 6 subchannels.",
    )
    hidden: tuple[Width, ...] = Field(
        (32,), max_length=8, description="Widths of the hidden layers of a UE's network."
    )
    joint: Literal["pooled", "dense"] = Field(
        "pooled",
        description="QTRAN's joint network. `pooled` treats UEs alike and subchannels alike; "
        "`dense` is a plain perceptron over all observations and actions.",
    )
    station_hidden: int = Field(32, ge=1, le=256, description="Width of the station's networks.")
    learning_rate: float = Field(
        2e-3, gt=0, le=1, description="The UEs' Adam step. It falls to 0 over the second half."
    )
    station_learning_rate: float = Field(5e-3, gt=0, le=1, description="The station's, likewise.")
    lambda_opt: float = Field(1, ge=0, le=1e6, description="Weight of QTRAN's greedy-action loss.")
    lambda_nopt: float = Field(10, ge=0, le=1e6, description="Weight of its other-action loss.")
    exploration: Literal["together", "apart", "uniform"] = Field(
        "together",
        description="`together`: all UEs of a lane explore at once, and switch each subchannel on "
        "with a chance that the lane draws from 0 to 1. `apart`: the same, but each UE decides "
        "alone whether to explore. `uniform`: alone, and all actions are equally likely.",
    )
    epsilon_start: float = Field(1, ge=0, le=1, description="The chance of exploring at first.")
    epsilon_end: float = Field(0, ge=0, le=1, description="The chance that it falls to.")
    epsilon_fraction: float = Field(
        0.6, gt=0, le=1, description="The share of training over which it falls."
    )
    flips: float = Field(
        0.2,
        ge=0,
        le=1,
        description="Mean number of subchannels that a UE also toggles at random in a step. "
        "It falls with the learning rate.",
    )

    @property
    def central(self) -> bool:
        return self.label != "iql"

    @property
    def reward_name(self) -> str:
        if self.reward == "auto":
            return "team" if self.central else "individual"
        return self.reward

    @model_validator(mode="after")
    def _central_training_has_one_reward(self) -> Self:
        if self.reward == "individual" and {*self.algorithms} & {
            "vdn",
            "qmix",
            "qtran",
            "qtran-alt",
        }:
            raise ValueError(f"{self.label} learns one shared reward: `team` or `global`")
        return self


class PlacementEvaluation(EvaluationSettings):
    snapshots: int = Field(
        10_000, ge=2, le=10**6, description="Unseen placements behind the final figures."
    )
    every_steps: int = Field(
        640,
        ge=0,
        description="Episodes between the greedy checks behind `steps_to_99`; 0 for none.",
    )
    check_snapshots: int = Field(
        1000, ge=2, le=10**6, description="Fresh placements in each such check."
    )


class OneStepRuntime(Runtime):
    checkpoint_episodes: CheckpointEpisodes = 200


class SubchannelScenario(Scenario):
    problem: Literal["subchannels"] = Field("subchannels", description="Or `association`.")
    network: Cell = Cell()
    radio: Uplink = Uplink()
    reward: GlobalReward = GlobalReward()
    train: FactorisedTraining = FactorisedTraining()
    evaluation: PlacementEvaluation = PlacementEvaluation()
    runtime: OneStepRuntime = OneStepRuntime()

    observes_fading: bool | None = Field(
        None, description="Whether a UE observes its fading. If left out, it does if there is any."
    )

    hub_name: ClassVar[str] = "station"

    @property
    def agent_names(self) -> list[str]:
        return [f"ue-{index}" for index in range(self.network.ues)]

    @property
    def episode_ticks(self) -> int:
        return 1

    @property
    def sees_fading(self) -> bool:
        return self.network.fading if self.observes_fading is None else self.observes_fading

    @property
    def features(self) -> int:
        """Length of a UE's observation: x, y, its previous powers and, with fading, its gains."""
        return 2 + self.network.subchannels * (1 + self.sees_fading)

    @property
    def head_name(self) -> str:
        if self.train.head == "auto":
            return "table" if self.network.subchannels <= _AUTO_TABLE_SUBCHANNELS else "ranked"
        return self.train.head

    @model_validator(mode="after")
    def _actions_can_be_listed(self) -> Self:
        ues, subchannels = self.network.ues, self.network.subchannels
        if self.head_name == "table" and subchannels > MAX_TABLE_SUBCHANNELS:
            raise ValueError(
                f"train.head = 'table' takes up to {MAX_TABLE_SUBCHANNELS} subchannels, "
                f"not {subchannels}; use 'ranked'"
            )
        values = self.train.lanes * ues * 2**subchannels
        if "qtran-alt" in self.train.algorithms and values > MAX_COUNTERFACTUALS:
            raise ValueError(
                "qtran-alt values every action of every UE: lanes × UEs × 2^subchannels is "
                f"{values:,}, over the limit of {MAX_COUNTERFACTUALS:,}"
            )
        return self
