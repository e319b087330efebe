"""The association problem as the rest of the testbed knows it."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fogran.arrays import LEARNER
from fogran.errors import InputError
from fogran.plugins import lookup, names, origins, register
from fogran.problems.association.measures_table import SCOREBOARD
from fogran.problems.association.settings.resolution import fitted_to_files
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.runtime.footprint import Footprint
from fogran.runtime.problem import Problem, Scorer, Store, Use, World
from fogran.scenario.backhaul import Link, Links
from fogran.scenario.topology import backhaul_links

if TYPE_CHECKING:
    from fogran.runtime.agent import Agent
    from fogran.wire.port import Port

_CENTRAL = ("optimal", "local-search")  # these pick an association outright, with no votes


@register("problem", "association")
class Association(Problem):
    scenario = AssociationScenario
    scoreboard = SCOREBOARD
    environment = "fogran.envs.association:AssociationEnv"
    dashboard = Path(__file__).with_name("dashboard")
    laneless = ("antennas", "transmit_w", "up")

    def agents(self) -> Mapping[str, type["Agent"]]:
        from fogran.problems.association.agents.built_in import AGENTS

        return AGENTS

    def world(self, scenario: AssociationScenario) -> World:
        from fogran.problems.association.world import AssociationWorld

        return AssociationWorld(scenario)

    def footprint(self, scenario: AssociationScenario) -> Footprint:
        from fogran.problems.association.footprint import footprint

        return footprint(scenario)

    def scorer(self, scenario: AssociationScenario, use: Use, count: int) -> Scorer:
        from fogran.problems.association.scoring import SnapshotScorer
        from fogran.problems.association.snapshots.source import SnapshotSource

        source = SnapshotSource(scenario)
        batches = source.check_batches if use == "checks" else source.evaluation_batches
        return SnapshotScorer(scenario, partial(batches, count), source.notes)

    def file_scorer(self, scenario: AssociationScenario, file: Path) -> Scorer:
        from fogran.problems.association.scoring import SnapshotScorer
        from fogran.problems.association.snapshots.file import read_snapshot_file

        read = read_snapshot_file(file, scenario)
        return SnapshotScorer(read.scenario, lambda: [read.snapshots], given=read.association)

    def baselines(self) -> Sequence[str]:
        from fogran.problems.association.policies.baselines import BASELINES

        return [*BASELINES, *origins("policy")]

    def yardsticks(self, scenario: AssociationScenario) -> Mapping[str, int]:
        asked = scenario.evaluation
        return {"optimal": asked.optimum_snapshots, "beam-search": asked.beam_snapshots}

    def policies(self) -> Sequence[str]:
        return [*names("policy"), *_CENTRAL, "given"]

    def central(self, scenario: AssociationScenario) -> Sequence[str]:
        flat = (hasattr(each, "input_names") for each in self.team(scenario).classes.values())
        local = hasattr(lookup("observation", scenario.train.observation), "from_view")
        return [
            *origins("policy"),
            *_CENTRAL,
            "beam-search",
            *([LEARNER] if any(flat) and not local else []),
        ]

    def resolve(self, scenario: AssociationScenario) -> AssociationScenario:
        return fitted_to_files(scenario)

    def for_scoring(
        self, trained: AssociationScenario, chosen: AssociationScenario, file: Path | None
    ) -> tuple[AssociationScenario, list[str]]:
        from fogran.problems.association.snapshots.leaks import refuse_seen_data

        refuse_seen_data(trained, chosen, file)
        if trained.train.observation not in names("observation"):
            raise InputError(
                f"the run was trained with the plug-in observation {trained.train.observation!r}, "
                "which is not loaded; give its file with --plugin"
            )
        # Playing needs none of the plug-ins that only training uses.
        train = chosen.train.model_copy(update={"reward": "gain"})
        chosen = chosen.model_copy(update={"train": train, "exchange": trained.exchange})
        return chosen, _size_notes(trained, chosen)

    def links(self, scenario: AssociationScenario) -> Links:
        return backhaul_links(scenario.backhaul, scenario.network.faps)

    def hub_link(self, scenario: AssociationScenario) -> Link:
        backhaul = scenario.backhaul
        return Link(rate_bps=backhaul.fronthaul_bps, delay_s=backhaul.fronthaul_delay_s)

    def view(self, arrays: dict[str, Any], memo: dict[str, Any]) -> Any:
        from fogran.problems.association.game.messenger import view_from

        return view_from(arrays, memo)

    def store(self, port: "Port") -> Store:
        from fogran.problems.association.cache import Cache

        return Cache(port)


def _size_notes(trained: AssociationScenario, chosen: AssociationScenario) -> list[str]:
    then, now = trained.network, chosen.network
    if (then.faps, then.ues) == (now.faps, now.ues):
        return []
    note = (
        f"Trained with {then.faps} FAPs and {then.ues} UEs, scored with {now.faps} and {now.ues}."
    )
    if now.faps > then.faps:
        note += f" FAP j votes by model j modulo {then.faps}."
    return [note]
