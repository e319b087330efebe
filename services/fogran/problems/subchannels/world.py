"""The subchannel problem's phases: the UEs act, the station trains, the UEs learn."""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from fogran.arrays import LEARNER, Array, Row, Scores, State, Weights
from fogran.problems.subchannels.agents.schedules import epsilon
from fogran.problems.subchannels.baselines import BASELINES
from fogran.problems.subchannels.cell import observe, place, rates_bps
from fogran.problems.subchannels.rewards import measures, training_rewards_bps
from fogran.problems.subchannels.scoring import Policy, greedy_policy, named_policy, score, trials
from fogran.problems.subchannels.settings import STATION, SubchannelScenario
from fogran.runtime.conditions import Conditions
from fogran.runtime.problem import Bodies, Ticked
from fogran.scenario.backhaul import Exchange, Links
from fogran.statistics import defined_mean
from fogran.streams import stream
from fogran.wire.generated.subchannels_pb2 import Move, Turn
from fogran.wire.subchannels import pack_bits, pack_floats, unpack_bits

TRAINED_SUCCESS = 0.99  # the paper's bar for a "completely trained" model


class SubchannelProblem:
    def __init__(self, scenario: SubchannelScenario) -> None:
        self.links: Links = {}
        self.exchange: Exchange | None = None
        self.notes: Sequence[str] = ()
        self._scenario, self._ues = scenario, scenario.ue_names
        cell = scenario.network
        self._on = np.zeros((scenario.train.lanes, cell.ues, cell.subchannels), bool)
        self._ticks = 0
        self._updates = dict.fromkeys(scenario.node_names, 0)
        self._shown: dict[str, Any] = {}
        if scenario.evaluation.optimum_snapshots:
            self._optimum(1)  # a size that is out of reach is refused before training

    def tick(self, tick: int, conditions: Conditions) -> Generator[Bodies, Bodies, Ticked]:
        scenario = self._scenario
        lanes, _, subchannels = self._on.shape
        placements = place(scenario, stream(scenario.seed, "training", tick), lanes)
        seen = observe(scenario, placements, self._on)
        replies = yield {
            name: Turn(observation=pack_floats(seen[:, ue])).SerializeToString()
            for ue, name in enumerate(self._ues)
        }
        moves = self._read(replies)
        on = np.zeros_like(self._on)  # a UE that is down is silent
        for ue, name in enumerate(self._ues):
            if name in moves:
                on[:, ue] = unpack_bits(moves[name].action, lanes, subchannels)
        rate_bps = rates_bps(scenario.radio, placements.gain, on)
        rewards = training_rewards_bps(scenario, on, rate_bps) / scenario.train.reward_unit_bps
        training = tick < scenario.training_ticks
        losses = (yield from self._train(rewards)) if training else []

        measured = measures(scenario, on, rate_bps)
        self._on, self._ticks = on, tick + 1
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
            "loss": defined_mean(losses),
            "exploration": epsilon(scenario, tick),
            **{f"ue{ue}_rate_bps": rate for ue, rate in enumerate(rate_bps.mean(0).tolist())},
        }
        return Ticked(pack_bits(on), metrics)

    def check(self, weights: dict[str, Weights]) -> Row:
        scenario = self._scenario
        fresh = trials(scenario, scenario.evaluation.check_snapshots, "checks", self._ticks)
        measured = score(scenario, {LEARNER: greedy_policy(scenario, weights)}, fresh)[LEARNER]
        return {name: float(values.mean()) for name, values in measured.items()}

    def evaluate(self, weights: dict[str, Weights]) -> Scores:
        scenario, evaluation = self._scenario, self._scenario.evaluation
        policies = {LEARNER: greedy_policy(scenario, weights), **self._baselines()}
        scores = score(scenario, policies, trials(scenario, evaluation.snapshots, "evaluation"))
        if evaluation.optimum_snapshots:
            scores |= self._optimum(min(evaluation.optimum_snapshots, evaluation.snapshots))
        return scores

    def references(self) -> Row:
        played = trials(self._scenario, self._scenario.evaluation.check_snapshots, "checks")
        scores = score(self._scenario, self._baselines(), played)
        return {name: float(measured["success"].mean()) for name, measured in scores.items()}

    def summary(self, scores: Scores, checks: Sequence[Row]) -> dict[str, Any]:
        first = next((check for check in checks if check["success"] >= TRAINED_SUCCESS), None)
        return {
            "success_rate": float(scores[LEARNER]["success"].mean()),
            "mean_rate_bps": float(scores[LEARNER]["mean_rate_bps"].mean()),
            "steps_to_99": first and int(first["step"]),
            "wire_bytes_to_99": first and int(first["wire_bytes"]),
            "algorithm": self._scenario.train.algorithm,
            "head": self._scenario.head_name,
            "ues": len(self._ues),
            "subchannels": self._scenario.network.subchannels,
            "updates": min(self._updates[name] for name in self._ues),
            "updates_by_agent": self._updates,
        }

    def layout(self) -> dict[str, Any]:
        cell = self._scenario.network
        return {
            "headline": "success",
            "algorithm": self._scenario.train.algorithm,
            "ues": cell.ues,
            "subchannels": cell.subchannels,
            "radius_m": cell.radius_m,
            "required_rate_bps": self._scenario.radio.required_rate_bps,
            "notes": [],
        }

    def view(self) -> dict[str, Any]:
        return self._shown

    def state(self) -> State:
        return {"on": self._on, "ticks": self._ticks, "updates": self._updates}

    def restore(self, state: State) -> None:
        self._on, self._ticks, self._updates = state["on"], state["ticks"], state["updates"]

    def _train(self, rewards: Array) -> Generator[Bodies, Bodies, list[float]]:
        """The phases after the UEs have acted, given their rewards [B, N]. Returns the losses."""

        def told(ue: int) -> bytes:
            return Turn(reward=pack_floats(rewards[:, ue])).SerializeToString()

        if self._scenario.train.central:
            moves = self._read((yield {STATION: told(0)}))
            self._read((yield dict.fromkeys(self._ues, b"")))
        else:
            moves = self._read((yield {name: told(ue) for ue, name in enumerate(self._ues)}))
        return [move.loss for move in moves.values() if move.HasField("loss")]

    def _read(self, bodies: Bodies) -> dict[str, Move]:
        moves = {name: Move.FromString(body) for name, body in bodies.items()}
        self._updates |= {name: move.updates for name, move in moves.items()}
        return moves

    def _baselines(self) -> dict[str, Policy]:
        return {name: named_policy(self._scenario, name) for name in BASELINES}

    def _optimum(self, count: int) -> Scores:
        scenario = self._scenario
        policy = named_policy(scenario, "optimal")
        return score(scenario, {"optimal": policy}, trials(scenario, count, "evaluation"))
