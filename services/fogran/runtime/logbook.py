"""What the agents report of themselves: their curves, updates and usable tuples."""

import math
from collections import defaultdict

from fogran.arrays import Row, State
from fogran.errors import NodeError
from fogran.runtime.context import CURVE_NAME, MOST_NAMES
from fogran.runtime.curves import Curve
from fogran.runtime.stage import Moves
from fogran.runtime.team import Team
from fogran.statistics import defined_mean

_ALWAYS = ("loss", "exploration")  # columns of every run


class Logbook:
    def __init__(self, team: Team) -> None:
        self._team = team
        self.updates = dict.fromkeys(team.names, 0)
        self.usable_tuples: int | None = 0  # None in a run begun before they were counted
        self.curves = {name: Curve(team.scenario.training_ticks) for name in team.names}
        self._logged: dict[str, dict[str, list[float]]] = {}  # this episode's, by node and curve
        self._names: dict[str, set[str]] = defaultdict(set)  # of each node's curves

    def add(self, moves: Moves) -> None:
        for node, move in moves.items():
            self.updates[node] = move.updates
            if self.usable_tuples is not None:
                self.usable_tuples += move.usable_tuples
            for name, value in move.logged.items():
                if name not in self._names[node]:
                    self._admit(node, name)
                if math.isfinite(value):
                    self._logged.setdefault(node, {}).setdefault(name, []).append(value)

    def _admit(self, node: str, name: str) -> None:
        if not CURVE_NAME.fullmatch(name) or len(self._names[node]) == MOST_NAMES:
            raise NodeError(
                f"{node} logs {name!r:.70}, but a node has up to {MOST_NAMES} curves, "
                "each named by a letter and then letters, digits or _./-"
            )
        self._names[node].add(name)

    def end_episode(self, tick: int, metrics: Row) -> Row:
        """The world's metrics, and then each curve's mean over the nodes that logged it."""
        means: dict[str, list[float]] = defaultdict(list)
        for node, logged in self._logged.items():
            own = {name: defined_mean(logged[name]) for name in sorted(logged)}
            for name, mean in own.items():
                if name in metrics or name in ("tick", "step"):
                    raise NodeError(
                        f"{node}: {self._team.who(node)} logs {name!r}, which is already a "
                        "column of metrics.csv; choose another name"
                    )
                means[name].append(mean)
            self.curves[node].add({"tick": tick} | own)
        self._logged = {}
        logged_means = {name: defined_mean(values) for name, values in means.items()}
        return metrics | dict.fromkeys(_ALWAYS, math.nan) | logged_means

    def state(self) -> State:
        curves = {name: curve.state() for name, curve in self.curves.items()}
        return {"updates": self.updates, "usable_tuples": self.usable_tuples, "curves": curves}

    def restore(self, state: State) -> None:
        self.updates, self.usable_tuples = state["updates"], state["usable_tuples"]
        for name, saved in state["curves"].items():
            self.curves[name].restore(saved)
