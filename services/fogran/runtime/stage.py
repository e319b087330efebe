"""A world's way to its agents, in training or in one evaluation: a clock, and a ledger."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fogran.arrays import Array, State
from fogran.errors import Malformed, NodeError
from fogran.runtime.conditions import Conditions
from fogran.runtime.team import Team
from fogran.runtime.transit import Transit
from fogran.wire.arrays import decode, encode, encode_all
from fogran.wire.generated.agent_pb2 import Move, Turn
from fogran.wire.ledger import Ledger

Turns = dict[str, Turn]
Moves = dict[str, Move]


def turn(
    lanes: int,
    view: Mapping[str, Any] | None = None,
    lasting: Mapping[str, Any] | None = None,
    reward: Array | None = None,
    reward_tick: int = 0,
    learns: bool = False,
    extra: bytes = b"",
) -> Turn:
    """proto/agent.proto explains the parts."""
    return Turn(
        lanes=lanes,
        view=encode_all(view or {}),
        lasting=encode_all(lasting or {}),
        reward=None if reward is None else encode("", reward.astype(np.float32, copy=False)),
        reward_tick=reward_tick,
        learns=learns,
        extra=extra,
    )


class Stage:
    def __init__(
        self,
        team: Team,
        conditions: Conditions,
        play: Callable[["Stage", Turns], Moves],
        evaluation: int = 0,
        after_ticks: int = 0,
    ) -> None:
        self.team, self.conditions, self._play = team, conditions, play
        self.evaluation = evaluation  # its number, or 0 in training
        self.after_ticks = after_ticks  # of training, before this evaluation
        # Agents that may keep something for each lane must meet as many lanes as in training.
        self.lanes = None if evaluation and team.plays_alone else team.scenario.train.lanes
        self.tick = self.phase = self.round = 0
        self.steps = 0  # decisions of an agent so far, summed over lanes
        self.ledger = Ledger()
        self.transit = Transit(self.ledger)
        self._busy_tick = 0
        self._drained_ns: dict[tuple[str, str], int] = {}

    def ask(self, turns: Turns) -> Moves:
        """Play one phase. A node that is down gives no move."""
        moves = self._play(self, turns)
        self.steps += next((each.lanes for each in turns.values() if each.view), 0)
        self.phase, self.round = self.phase + 1, self.round + 1
        return moves

    def end_tick(self) -> None:
        """For a scorer to call. In training the schedule does."""
        self.tick, self.phase = self.tick + 1, 0

    def actions(self, moves: Moves, lanes: int) -> Array:
        """[lanes, agents, ...]; zeros for an agent that is down."""
        problem, names = self.team.problem, self.team.agent_names
        shape = lanes, *problem.action_shape(self.team.scenario)
        actions = np.zeros((lanes, len(names), *shape[1:]), bool if problem.choices == 2 else int)
        for index, name in enumerate(names):
            if name not in moves:
                continue
            try:
                action = decode(moves[name].action)
            except Malformed as error:
                raise NodeError(f"{name} gave no readable action: {error}") from None
            if action.shape != shape:
                raise NodeError(f"{name} gave an action of shape {action.shape}, not {shape}")
            if action.dtype != bool and not np.isin(action, range(problem.choices)).all():
                raise NodeError(f"{name} gave an action outside 0 to {problem.choices - 1}")
            actions[:, index] = action
        return actions

    def take_busy(self) -> dict[tuple[int, int], float]:
        """The share of time that agents' messages took since the last call, on each link between
        agents that carried any. A backlog that outlasts that time counts in the next call too."""
        span_ns = round((self.tick - self._busy_tick) * self.team.scenario.runtime.tick_s * 1e9)
        self._busy_tick = self.tick
        number = {name: index for index, name in enumerate(self.team.agent_names)}
        shares = {}
        for (source, target), booked_ns in self.ledger.busy_ns().items():
            drained_ns = self._drained_ns.get((source, target), 0)
            spent_ns = min(booked_ns - drained_ns, span_ns)
            if spent_ns and source in number and target in number:
                self._drained_ns[source, target] = drained_ns + spent_ns
                shares[number[source], number[target]] = spent_ns / span_ns
        return shares

    def snapshots_sharing_luck(self) -> int:
        """The lanes, if a draw of loss or jitter decided a message's fate in all at once; or 0."""
        team, links = self.team, self.conditions.links.items()
        uneven = {
            tuple(map(team.name_of, ends)) for ends, link in links if link.loss or link.jitter_s
        }
        used = {link for link, ns in self.ledger.busy_ns().items() if ns}
        return (self.lanes or 0) if used & uneven else 0

    def state(self) -> State:
        return {
            "tick": self.tick,
            "round": self.round,
            "ledger": self.ledger.state(),
            "transit": self.transit.state(),
            "busy_tick": self._busy_tick,
            "drained_ns": [(*link, ns) for link, ns in self._drained_ns.items()],
        }

    def restore(self, state: State) -> None:
        self.tick, self.round, self._busy_tick = state["tick"], state["round"], state["busy_tick"]
        self._drained_ns = {(source, target): ns for source, target, ns in state["drained_ns"]}
        self.ledger.restore(state["ledger"])
        self.transit.restore(state["transit"])
