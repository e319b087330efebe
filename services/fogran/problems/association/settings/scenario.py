"""The scenario of the first problem: FAPs choose which UEs to serve."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from fogran.problems.association.settings.first_update import first_update_tick
from fogran.problems.association.settings.limits import check_named_faps, check_sizes
from fogran.problems.association.settings.training import Training
from fogran.scenario.backhaul import TOPOLOGIES, BackhaulSettings, Exchange
from fogran.scenario.base import EvaluationSettings, Scenario
from fogran.scenario.catalogue import load_trace
from fogran.scenario.events import Event
from fogran.scenario.parts import parts, snapshots_in
from fogran.scenario.world import Content, Mobility, Network, Power, Radio
from fogran.statistics import Dependence

SETS_FRACTION = 0.8  # of its tuples, which are already the closer decisions


class AssociationEvaluation(EvaluationSettings):
    beam_snapshots: int = Field(
        0, ge=0, le=10**6, description="How many of the final snapshots `beam-search` also plays."
    )
    beam_width: int = Field(
        2000, ge=1, le=10**7, description="States that `beam-search` keeps after each step."
    )


class AssociationScenario(Scenario):
    problem: Literal["association"] = Field("association", description="Or `subchannels`.")
    network: Network = Network()
    mobility: Mobility = Mobility()
    radio: Radio = Radio()
    content: Content = Content()
    power: Power = Power()
    backhaul: BackhaulSettings = BackhaulSettings()
    exchange: Exchange = Exchange()
    train: Training = Training()
    evaluation: AssociationEvaluation = AssociationEvaluation()

    dependent_sections = ("train", "exchange")

    @property
    def agent_names(self) -> list[str]:
        return [f"fap-{index}" for index in range(self.network.faps)]

    @property
    def exchange_settings(self) -> Exchange:
        return self.exchange

    def named_parts(self) -> set[tuple[str, str]]:
        switches = (getattr(event, "strategy", None) for event in self.events)
        return super().named_parts() | {
            ("reward", self.train.reward),
            ("observation", self.train.observation),
            ("network", self.train.network),
            ("cache", self.content.policy),
            *(("strategy", name) for name in (self.exchange.strategy, *switches) if name),
        }

    @property
    def episode_ticks(self) -> int:
        return self.network.ues

    @property
    def names_files(self) -> bool:
        network, content = self.network, self.content
        paths = network.sites, network.ue_positions, content.trace, content.catalogue
        return any((*paths, self.radio.channels)) or self.backhaul.topology not in TOPOLOGIES

    def dependence(self) -> Dependence | None:
        content = self.content
        block = content.restart_snapshots if content.never_forgets else 1
        if not block:
            return Dependence(lasting=True)
        if content.trace:
            trace = load_trace(content).rows
            held_out = parts(len(trace), content.held_out, "the trace's requests")["evaluation"]
            return Dependence(snapshots_in(held_out, self.network.ues), block=block)
        return Dependence(block=block) if self.radio.channels or content.has_memory else None

    @model_validator(mode="after")
    def _exchange_fits_the_network(self) -> Self:
        given = self.exchange.model_fields_set
        if "fraction" not in given:
            fraction = SETS_FRACTION if self.train.network == "sets" else Exchange().fraction
            values: dict[str, Any] = vars(self.exchange) | {"fraction": fraction}
            vars(self)["exchange"] = Exchange.model_construct(given, **values)
        return self

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        # Files may yet change J, K, M and F, so then `resolve` makes these checks.
        if not self.names_files:
            check_sizes(self)
        return self

    def first_update_tick(self) -> int:
        return first_update_tick(self.train, self.episode_ticks, self.training_ticks)

    def check_event(self, event: Event) -> None:
        if not self.names_files:
            check_named_faps(event, self.network.faps)
