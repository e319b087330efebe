"""The association problem's phases: a vote in every tick, and a settling at each episode's end."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from fogran.arrays import LEARNER, Array, Row, Scores, State
from fogran.plugins import lookup, names
from fogran.problems.association.deliveries import Deliveries
from fogran.problems.association.game.episode import REFUSALS, Episode
from fogran.problems.association.game.measures import measures
from fogran.problems.association.game.messenger import parts_of
from fogran.problems.association.scoring import Busy, backhaul_under, healthy_backhaul
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.runtime.conditions import Conditions
from fogran.runtime.problem import Ticked, World
from fogran.runtime.stage import Moves, Stage, turn
from fogran.scenario.backhaul import Codec
from fogran.statistics import defined_mean
from fogran.wire.frames import parsed
from fogran.wire.generated.association_pb2 import FileOrders, Receipts


class AssociationWorld(World):
    def __init__(self, scenario: AssociationScenario) -> None:
        self._scenario, self._names = scenario, scenario.agent_names
        self._source = SnapshotSource(scenario)
        self.notes = self._source.notes
        self._deliveries = Deliveries(self._source)
        self._conditions: Conditions | None = None  # those that the episode's backhaul has
        self._busy: Busy = {}  # each link's share of the episode before that messages took
        self._briefed: set[int] = set()  # FAPs that have the lasting part of their view
        self._reward: Array | None = None
        self._return = np.zeros(scenario.train.lanes)
        self._shown: tuple[Episode, Array | None] | None = None
        self._episode = self._rehearse()

    def tick(self, stage: Stage) -> Ticked:
        lanes = self._scenario.train.lanes
        number, step = divmod(stage.tick, self._scenario.episode_ticks)
        if step == 0:
            self._begin(number, stage)
        self._connect(stage.conditions)
        episode, parts = self._episode, parts_of(self._episode, self._briefed)
        for fap, part in enumerate(parts):
            if part["lasting"]:
                directory = self._deliveries.directory(fap)
                part["extra"] = FileOrders(directory=directory).SerializeToString()
        moves = self._ask(stage, parts, reward_tick=max(stage.tick - 1, 0), learns=True)
        self._briefed = set(range(len(parts)))
        silent = {name for name in self._names if name not in moves}
        self._connect(replace(stage.conditions, down=stage.conditions.down | silent))

        votes = stage.actions(moves, lanes)
        decisions = np.packbits(votes.T, axis=1).tobytes()
        self._reward = episode.step(votes)
        self._return += self._reward
        if not episode.done:
            return Ticked(decisions, None)

        orders = self._deliveries.orders(episode, episode.outcome().association[0])
        extras = (FileOrders(deliveries=orders[fap]) for fap in range(len(parts)))
        parts = [{"extra": extra.SerializeToString()} for extra in extras]
        self._ask(stage, parts, reward_tick=stage.tick, learns=False)
        self._shown = episode, self._source.live.ue_xy
        metrics = {name: defined_mean(values) for name, values in measures(episode).items()}
        return Ticked(decisions, metrics | {"reward": float(self._return.mean())})

    def summary(self, scores: Scores, checks: Sequence[Row]) -> dict[str, Any]:
        return {
            "served_mean": float(scores[LEARNER]["served"].mean()),
            "faps": len(self._names),
            "deliveries": self._deliveries.summary(),
            "handovers": self._source.live.handovers,
        }

    def layout(self) -> dict[str, Any]:
        faps = len(self._names)
        # An observation, the next one, a reward and an action.
        # The paper has no sets, so beside them its tuples hold its own five values.
        train = self._scenario.train
        observation = "paper" if train.network == "sets" else train.observation
        tuple_bytes = 2 * 4 * len(lookup("observation", observation).features) + 4 + 1
        return {
            "fap_xy_m": self._source.fap_xy.tolist(),
            "fap_labels": list(self._source.fap_labels),
            "bounds_m": self._source.bounds.tolist(),
            "ues": self._scenario.network.ues,
            "strategies": names("strategy"),
            "codecs": list(get_args(Codec)),
            "paper": {
                "tuples_per_step": faps * (faps - 1),
                "tuple_bytes": tuple_bytes,
                "bytes_per_step": faps * (faps - 1) * tuple_bytes,
            },
        }

    def view(self) -> dict[str, Any]:
        if not self._shown:
            return {}
        episode, ue_xy = self._shown
        ues: list[dict[str, Any]] = [
            {
                "xy_m": None if ue_xy is None else ue_xy[ue].tolist(),
                "file": self._source.file_label(int(episode.snapshots.request[0, ue])),
                "served_by": [],
                "refusal": REFUSALS[code] if code else None,
                "rate_bps": float(episode.rate_bps[0, ue]),
                "delay_s": float(episode.delay_s[0, ue]),
            }
            for ue, code in enumerate(episode.refusal[0].tolist())
        ]
        for fap, members in enumerate(episode.members[0].tolist()):
            for ue in members[: episode.load[0, fap]]:
                source = int(episode.source[0, fap, ue])
                ues[ue]["served_by"].append({"fap": fap, "source": None if source < 0 else source})
        return {"ues": ues, "deliveries": self._deliveries.summary()}

    def state(self) -> State:
        return {"world": self._source.state(), "deliveries": self._deliveries.totals}

    def restore(self, state: State) -> None:
        self._source.restore(state["world"])
        self._deliveries.totals.update(state["deliveries"])

    def _rehearse(self) -> Episode:
        """Find what would fail later, and load the compiled physics before the clock starts."""
        scenario = self._scenario
        for kind, name in sorted(scenario.named_parts()):
            if kind == "strategy":
                lookup("strategy", name)
        episode = Episode(scenario, self._source.checks(1), healthy_backhaul(scenario))
        episode.observe()
        episode.step(np.ones((1, len(self._names)), bool))
        return episode

    def _begin(self, number: int, stage: Stage) -> None:
        scenario = self._scenario
        self._conditions, self._busy = stage.conditions, stage.take_busy()
        snapshots = self._source.training(number, scenario.train.lanes)
        backhaul = backhaul_under(scenario, stage.conditions, self._busy)
        self._episode = Episode(scenario, snapshots, backhaul)
        self._briefed, self._reward = set(), None
        self._return[:] = 0

    def _connect(self, conditions: Conditions) -> None:
        """Follow a change of the network in mid-episode. Every FAP is then told of it."""
        before = self._conditions
        assert before
        if (conditions.links, conditions.down, conditions.cloud_up) != (
            before.links,
            before.down,
            before.cloud_up,
        ):
            self._conditions, self._briefed = conditions, set()
            self._episode.set_backhaul(backhaul_under(self._scenario, conditions, self._busy))

    def _ask(self, stage: Stage, parts: list[dict[str, Any]], **common: Any) -> Moves:
        """One phase, with the latest reward. A hub gets only that."""
        named = dict(zip(self._names, parts, strict=True))
        named |= {stage.team.hub: {}} if stage.team.hub else {}
        lanes, reward = self._scenario.train.lanes, self._reward
        moves = stage.ask(
            {name: turn(lanes, reward=reward, **common, **part) for name, part in named.items()}
        )
        for name, move in moves.items():
            self._deliveries.book(name, parsed(Receipts, move.extra, name).receipts)
        return moves
