"""Subchannel allocation: each UE switches each subchannel on or off."""

import numpy as np
from gymnasium.spaces import Box, MultiBinary

from fogran.arrays import Array
from fogran.envs.base import Actor, Environment, Info
from fogran.experiments.evaluate import Evaluation
from fogran.problems.subchannels.cell import observe, place, rates_bps
from fogran.problems.subchannels.rewards import measures, training_rewards_bps
from fogran.problems.subchannels.scoring import PlacementScorer
from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.scenario.load import load
from fogran.streams import stream


class SubchannelEnv(Environment):
    """The UEs are placed anew at every step, and only their previous powers carry over."""

    def __init__(
        self, scenario: SubchannelScenario, max_cycles: int | None, render_mode: str | None
    ) -> None:
        self.scenario, cell = scenario, scenario.network
        super().__init__(
            "fogran_subchannels_v0",
            scenario.agent_names,
            lambda: (Box(-1, 1, (scenario.features,), np.float32), MultiBinary(cell.subchannels)),
            100 if max_cycles is None else max_cycles,
            render_mode,
        )
        self._on = np.zeros((1, cell.ues, cell.subchannels), bool)

    def evaluate(self, act: Actor, snapshots: int | None = None) -> Evaluation:
        scenario, name = self.scenario, getattr(act, "__name__", "function")
        if snapshots is not None:
            scenario = load(scenario, {"evaluation.snapshots": snapshots})  # type: ignore[assignment]

        def checked(seen: Array) -> Array:
            each = enumerate(self.possible_agents)
            return np.stack(
                [self._bits(act(agent, seen[:, ue]), len(seen)) for ue, agent in each], 1
            )

        scorer = PlacementScorer(scenario, "evaluation", scenario.evaluation.snapshots)
        played = scorer.played(scorer.observing(checked))
        return Evaluation(name, scenario, played.measures, {}, about=scorer.remarks(played)[0])

    def _begin(self, seed: int, episode: int) -> Array:
        self._rng = stream(seed, "training", episode)
        self._on = np.zeros_like(self._on)
        return self._placed()

    def _advance(self, actions: Array) -> tuple[Array, Array, bool, Info]:
        scenario, self._on = self.scenario, actions[None]
        rate_bps = rates_bps(scenario.radio, self._placements.gain, self._on)
        rewards = training_rewards_bps(scenario, self._on, rate_bps)[0]
        measured = measures(scenario, self._on, rate_bps)
        info = {name: float(values[0]) for name, values in measured.items()}
        return self._placed(), rewards / scenario.train.reward_unit_bps, False, info

    def _placed(self) -> Array:
        self._placements = place(self.scenario, self._rng, 1)
        return observe(self.scenario, self._placements, self._on)[0]

    def _drawn(self) -> str:
        rows = self._by_agent(self._on[0]).items()
        return "\n".join(f"{agent}: {''.join(np.where(row, '#', '.'))}" for agent, row in rows)
