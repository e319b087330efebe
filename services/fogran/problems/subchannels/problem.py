"""The subchannel problem as the rest of the testbed knows it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fogran.errors import InputError
from fogran.plugins import register
from fogran.problems.subchannels.baselines import BASELINES
from fogran.problems.subchannels.cell import UeView
from fogran.problems.subchannels.measures_table import SCOREBOARD
from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.runtime.footprint import Footprint
from fogran.runtime.problem import Problem, Scorer, Use, World

if TYPE_CHECKING:
    from fogran.runtime.agent import Agent


@register("problem", "subchannels")
class Subchannels(Problem):
    scenario = SubchannelScenario
    scoreboard = SCOREBOARD
    environment = "fogran.envs.subchannels:SubchannelEnv"
    dashboard = Path(__file__).with_name("dashboard")

    def agents(self) -> Mapping[str, type["Agent"]]:
        from fogran.problems.subchannels.agents.ue import AGENTS

        return AGENTS

    def world(self, scenario: SubchannelScenario) -> World:
        from fogran.problems.subchannels.world import SubchannelWorld

        return SubchannelWorld(scenario)

    def footprint(self, scenario: SubchannelScenario) -> Footprint:
        from fogran.problems.subchannels.footprint import footprint

        return footprint(scenario)

    def scorer(self, scenario: SubchannelScenario, use: Use, count: int) -> Scorer:
        from fogran.problems.subchannels.scoring import PlacementScorer

        return PlacementScorer(scenario, use, count)

    def baselines(self) -> Sequence[str]:
        return list(BASELINES)

    def yardsticks(self, scenario: SubchannelScenario) -> Mapping[str, int]:
        return {"optimal": scenario.evaluation.optimum_snapshots}

    def policies(self) -> Sequence[str]:
        return [*BASELINES, "optimal"]

    def central(self, scenario: SubchannelScenario) -> Sequence[str]:
        return "matched", "optimal"

    def for_scoring(
        self, trained: SubchannelScenario, chosen: SubchannelScenario, file: Path | None
    ) -> tuple[SubchannelScenario, list[str]]:
        sizes = [f"{each.network.ues}×{each.network.subchannels}" for each in (trained, chosen)]
        if sizes[0] != sizes[1]:
            raise InputError(
                f"the run was trained with UEs × subchannels of {sizes[0]}, not {sizes[1]}"
            )
        # Fading may come or go, but the UEs observe what they were trained to.
        return chosen.model_copy(update={"observes_fading": trained.sees_fading}), []

    def action_shape(self, scenario: SubchannelScenario) -> tuple[int, ...]:
        return (scenario.network.subchannels,)

    def view(self, arrays: dict[str, Any], memo: dict[str, Any]) -> UeView:
        return UeView(**arrays)
