"""The subchannel problem's phases: the UEs act, the station trains, the UEs learn."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fogran.arrays import LEARNER, Array, Row, Scores, State
from fogran.problems.subchannels.cell import observe, place, rates_bps
from fogran.problems.subchannels.rewards import measures, training_rewards_bps
from fogran.problems.subchannels.scoring import headline_figures
from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.runtime.problem import Ticked, World
from fogran.runtime.stage import Stage, turn
from fogran.streams import stream

TRAINED_SUCCESS = 0.99  # the paper's bar for a "completely trained" model


class SubchannelWorld(World):
    def __init__(self, scenario: SubchannelScenario) -> None:
        self._scenario, self._ues = scenario, scenario.agent_names
        cell = scenario.network
        self._on = np.zeros((scenario.train.lanes, cell.ues, cell.subchannels), bool)
        self._shown: dict[str, Any] = {}

    def tick(self, stage: Stage) -> Ticked:
        scenario, tick, lanes = self._scenario, stage.tick, len(self._on)
        placements = place(scenario, stream(scenario.seed, "training", tick), lanes)
        seen = observe(scenario, placements, self._on)
        turns = {
            name: turn(lanes, {"observation": seen[:, ue]}) for ue, name in enumerate(self._ues)
        }
        on = stage.actions(stage.ask(turns), lanes)  # a UE that is down is silent
        rate_bps = rates_bps(scenario.radio, placements.gain, on)
        rewards = training_rewards_bps(scenario, on, rate_bps) / scenario.train.reward_unit_bps
        training = tick < scenario.training_ticks
        if training:
            _reward(stage, rewards)
        elif stage.team.hub and not stage.team.plays_alone:
            stage.ask({stage.team.hub: turn(lanes)})
        measured = measures(scenario, on, rate_bps)
        self._on = on
        self._shown = {
            "ues": [
                {"xy_m": xy_m.tolist(), "on": row.tolist(), "rate_bps": float(rate)}
                for xy_m, row, rate in zip(placements.xy_m[0], on[0], rate_bps[0], strict=True)
            ],
            "success": bool(measured["success"][0]),
            "training": training,
        }
        metrics = {name: float(values.mean()) for name, values in measured.items()} | {
            "reward": float(rewards.mean()),
            **{f"ue{ue}_rate_bps": rate for ue, rate in enumerate(rate_bps.mean(0).tolist())},
        }
        return Ticked(np.packbits(on).tobytes(), metrics)

    def summary(self, scores: Scores, checks: Sequence[Row]) -> dict[str, Any]:
        first = next((check for check in checks if check["success"] >= TRAINED_SUCCESS), None)
        return {
            **headline_figures(scores[LEARNER]),
            "steps_to_99": first and int(first["step"]),
            "wire_bytes_to_99": first and int(first["wire_bytes"]),
            "head": self._scenario.head_name,
            "ues": len(self._ues),
            "subchannels": self._scenario.network.subchannels,
        }

    def layout(self) -> dict[str, Any]:
        cell = self._scenario.network
        return {
            "algorithm": self._scenario.train.label,
            "ues": cell.ues,
            "subchannels": cell.subchannels,
            "radius_m": cell.radius_m,
            "required_rate_bps": self._scenario.radio.required_rate_bps,
        }

    def view(self) -> dict[str, Any]:
        return self._shown

    def state(self) -> State:
        return {"on": self._on}

    def restore(self, state: State) -> None:
        self._on = state["on"]


def _reward(stage: Stage, rewards: Array) -> None:
    """The phases after the UEs have acted, given their rewards [B, N]. A hub gets their mean."""

    def told(reward: Array) -> Any:
        return turn(len(reward), reward=reward, reward_tick=stage.tick, learns=True)

    if stage.team.hub:
        stage.ask({stage.team.hub: told(rewards.mean(axis=1))})
    stage.ask({name: told(rewards[:, ue]) for ue, name in enumerate(stage.team.agent_names)})
