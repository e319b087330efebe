"""Agents and fixed policies, played on the same unseen placements."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from fogran.arrays import Array, joined
from fogran.errors import InputError
from fogran.problems.subchannels.baselines import BASELINES
from fogran.problems.subchannels.cell import Placements, observe, place, rates_bps
from fogran.problems.subchannels.rewards import measures
from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.runtime.conditions import Conditions
from fogran.runtime.problem import Played, Scorer, Use
from fogran.runtime.stage import Stage, turn
from fogran.streams import stream

_BLOCK = 1000
# A UE observes its previous powers, so each scored step follows these, played from silence.
_LEAD_IN_STEPS = 2


class Steps(NamedTuple):
    lead_in: list[Placements]
    scored: Placements


Policy = Callable[[Steps], Array]  # gives bool [B, N, C]


class PlacementScorer(Scorer):
    def __init__(self, scenario: SubchannelScenario, use: Use, count: int) -> None:
        self.scenario, self._use, self._count = scenario, use, count

    def agents(self, stage: Stage, full: bool = False) -> Played:
        names, hub = self.scenario.agent_names, stage.team.hub

        def act(seen: Array) -> Array:
            lanes = stage.lanes or len(seen)
            rows = np.arange(lanes) % len(seen)  # a last, short batch is filled up
            turns = {
                name: turn(lanes, {"observation": seen[rows, ue]}) for ue, name in enumerate(names)
            }
            actions = stage.actions(stage.ask(turns), lanes)
            if hub:
                stage.ask({hub: turn(lanes)})
            stage.end_tick()
            return actions[: len(seen)]

        # Each check meets fresh placements, so that one lucky set cannot decide `steps_to_99`.
        index = stage.after_ticks if self._use == "checks" else 0
        return self.played(self.observing(act, stage.lanes), full, index)

    def policies(
        self, policies: Mapping[str, Any], conditions: Conditions, full: bool = False
    ) -> dict[str, Played]:
        up = np.array([name not in conditions.down for name in self.scenario.agent_names])
        named = {name: self._named(policy) for name, policy in policies.items()}
        return {name: self.played(policy, full, up=up) for name, policy in named.items()}

    def remarks(self, played: Played) -> tuple[dict[str, Any], list[str]]:
        return headline_figures(played.measures), []

    def observing(self, act: Callable[[Array], Array], lanes: int | None = None) -> Policy:
        """`act` takes every UE's observations [B, N, features], and gives bool [B, N, C]."""

        def play(steps: Steps) -> Array:
            on = np.zeros(steps.scored.gain.shape, bool)
            width = lanes or len(on)
            for rows in (slice(first, first + width) for first in range(0, len(on), width)):
                for placements in (*steps.lead_in, steps.scored):
                    part = Placements(*(values[rows] for values in placements))
                    on[rows] = act(observe(self.scenario, part, on[rows]))
            return on

        return play

    def played(
        self, policy: Policy, full: bool = False, index: int = 0, up: Array | None = None
    ) -> Played:
        """`up` is bool [N]: a UE that is down is silent."""
        measured, arrays, per_ue = [], [], []
        for steps in self._blocks(index):
            on, placed = policy(steps), steps.scored
            on = on if up is None else on & up[:, None]
            rate_bps = rates_bps(self.scenario.radio, placed.gain, on)
            measured.append(measures(self.scenario, on, rate_bps))
            results = {"xy_m": placed.xy_m, "gain": placed.gain, "on": on, "rate_bps": rate_bps}
            arrays.append(results if full else {})
            per_ue.append({"ue_rate_bps": rate_bps})
        return Played(joined(measured), joined(arrays), joined(per_ue))

    def _blocks(self, index: int) -> Iterator[Steps]:
        """Placements that training never draws. A smaller count gives the start of a larger."""
        for block, first in enumerate(range(0, self._count, _BLOCK)):
            rng = stream(self.scenario.evaluation.seed, self._use, index, block)
            drawn = (place(self.scenario, rng, _BLOCK) for _ in range(_LEAD_IN_STEPS + 1))
            left = self._count - first
            *lead_in, scored = (Placements(*(part[:left] for part in each)) for each in drawn)
            yield Steps(lead_in, scored)

    def _named(self, name: Any) -> Policy:
        if callable(name):
            raise InputError("voting functions are for the association problem only")
        if name == "optimal":
            from fogran.problems.subchannels.optimum import optimum

            return lambda steps: optimum(self.scenario, steps.scored.gain)
        rng = stream(self.scenario.evaluation.seed, "policy")
        return lambda steps: BASELINES[name](steps.scored.gain, rng)


def headline_figures(measured: Mapping[str, Array]) -> dict[str, Any]:
    return {
        "success_rate": float(measured["success"].mean()),
        "mean_rate_bps": float(measured["mean_rate_bps"].mean()),
    }
