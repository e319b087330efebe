"""The association problem's phases: a vote in every tick, and a settling at each episode's end."""

import math
from collections.abc import Generator, Sequence
from functools import cached_property
from typing import Any, get_args

import numpy as np

from fogran.arrays import LEARNER, Array, Row, Scores, State, Weights
from fogran.model.backhaul import Backhaul
from fogran.plugins import lookup, names, origins
from fogran.plugins.needs import provenance
from fogran.problems.association.agents.build import feature_names, greedy_policy
from fogran.problems.association.deliveries import Deliveries
from fogran.problems.association.game.episode import REFUSALS, Episode
from fogran.problems.association.game.measures import measures
from fogran.problems.association.policies.baselines import BASELINES
from fogran.problems.association.scoring import healthy_backhaul, score
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.runtime.conditions import Conditions
from fogran.runtime.problem import Bodies, Ticked
from fogran.scenario.backhaul import Codec, Exchange, Links
from fogran.scenario.events import ExchangeEvent
from fogran.statistics import defined_mean
from fogran.wire.generated.association_pb2 import Step, Votes


class AssociationProblem:
    def __init__(self, scenario: AssociationScenario) -> None:
        self._scenario, self._names = scenario, scenario.node_names
        self._world = SnapshotSource(scenario)
        self._backhaul = healthy_backhaul(scenario)
        self.links: Links = self._backhaul.links
        self.exchange: Exchange | None = scenario.exchange
        self.notes: Sequence[str] = self._world.notes
        self._deliveries = Deliveries(self._world)
        self._updates = dict.fromkeys(self._names, 0)
        self._stocked: set[str] = set()  # FAPs that know this episode's cache directory
        self._reward = b""
        self._return = np.zeros(scenario.train.lanes)
        self._losses: list[float] = []
        self._exploration = math.nan
        self._shown: tuple[Episode, Array | None] | None = None
        self._episode = self._rehearse()

    def tick(self, tick: int, conditions: Conditions) -> Generator[Bodies, Bodies, Ticked]:
        number, step = divmod(tick, self._scenario.episode_ticks)
        if step == 0:
            self._begin(number, conditions)
        self._connect(conditions.links, conditions.down)
        episode = self._episode
        observations = episode.observe()
        bodies = {}
        for fap, name in enumerate(self._names):
            directory = None if name in self._stocked else self._deliveries.directory(fap)
            command = Step(
                observation=observations[fap].tobytes(), reward=self._reward, directory=directory
            )
            bodies[name] = command.SerializeToString()
        replies = self._read((yield bodies))
        self._stocked = set(replies)
        self._connect(conditions.links, frozenset(self._names).difference(replies))

        lanes = self._scenario.train.lanes
        nothing = Votes(votes=bytes(-(-lanes // 8)))
        decisions = b"".join(replies.get(name, nothing).votes for name in self._names)
        bits = np.frombuffer(decisions, np.uint8).reshape(len(self._names), -1)
        reward = episode.step(np.unpackbits(bits, axis=1, count=lanes).T)
        self._reward = reward.tobytes()
        self._return += reward
        if not episode.done:
            return Ticked(decisions, None)

        outcome = episode.outcome()
        orders = self._deliveries.orders(episode, outcome.association[0])
        self._read(
            (
                yield {
                    name: Step(reward=self._reward, deliveries=orders[fap]).SerializeToString()
                    for fap, name in enumerate(self._names)
                }
            )
        )
        self._shown = episode, self._world.live.ue_xy
        return Ticked(decisions, self._metrics())

    def check(self, weights: dict[str, Weights]) -> Row:
        policy = greedy_policy(self._scenario, list(weights.values()))
        measured = score({LEARNER: policy}, self._scenario, [self._check_snapshots])[LEARNER]
        return {name: defined_mean(values) for name, values in measured.items()}

    def evaluate(self, weights: dict[str, Weights]) -> Scores:
        scenario = self._scenario
        policy = greedy_policy(scenario, list(weights.values()))
        batches = self._world.evaluation_batches(scenario.evaluation.snapshots)
        rivals = {name: name for name in (*BASELINES, *origins("policy"))}
        scores = score({LEARNER: policy, **rivals}, scenario, batches)
        if count := min(scenario.evaluation.optimum_snapshots, scenario.evaluation.snapshots):
            scores |= score({"optimal": "optimal"}, scenario, self._world.evaluation_batches(count))
        return scores

    def references(self) -> Row:
        batches = SnapshotSource(self._scenario).check_batches(
            self._scenario.evaluation.check_snapshots
        )
        scores = score({name: name for name in BASELINES}, self._scenario, batches)
        return {name: float(measured["served"].mean()) for name, measured in scores.items()}

    def summary(self, scores: Scores, checks: Sequence[Row]) -> dict[str, Any]:
        return {
            "served_mean": float(scores[LEARNER]["served"].mean()),
            "faps": len(self._names),
            "updates": min(self._updates.values()),
            "updates_by_agent": self._updates,
            "deliveries": self._deliveries.summary(),
            "handovers": self._world.live.handovers,
            "plugins": provenance(self._scenario),
        }

    def layout(self) -> dict[str, Any]:
        faps = len(self._names)
        # An observation, the next one, a reward and an action.
        tuple_bytes = 2 * 4 * len(feature_names(self._scenario)) + 4 + 1
        return {
            "headline": "served",
            "fap_xy_m": self._world.fap_xy.tolist(),
            "fap_labels": list(self._world.fap_labels),
            "bounds_m": self._world.bounds.tolist(),
            "ues": self._scenario.network.ues,
            "strategies": names("strategy"),
            "codecs": list(get_args(Codec)),
            "notes": list(self.notes),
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
                "file": self._world.file_label(int(episode.snapshots.request[0, ue])),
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
        return {
            "world": self._world.state(),
            "deliveries": self._deliveries.totals,
            "updates": self._updates,
        }

    def restore(self, state: State) -> None:
        self._world.restore(state["world"])
        self._deliveries.totals.update(state["deliveries"])
        self._updates = state["updates"]

    @cached_property
    def _check_snapshots(self) -> Snapshots:
        return self._world.checks(self._scenario.evaluation.check_snapshots)

    def _rehearse(self) -> Episode:
        """Find what would fail later, and load the compiled physics before the clock starts."""
        scenario = self._scenario
        lookup("learner", scenario.train.algorithm)
        lookup("strategy", scenario.exchange.strategy)
        for event in scenario.events:
            if isinstance(event, ExchangeEvent) and event.strategy:
                lookup("strategy", event.strategy)
        if scenario.evaluation.optimum_snapshots:
            score({"optimal": "optimal"}, scenario, self._world.evaluation_batches(1))
        episode = Episode(scenario, self._world.checks(1), self._backhaul)
        score({name: name for name in origins("policy")}, scenario, [episode.snapshots])
        episode.observe()
        episode.step(np.ones((1, len(self._names)), bool))
        return episode

    def _begin(self, number: int, conditions: Conditions) -> None:
        self._connect(conditions.links, conditions.down)
        snapshots = self._world.training(number, self._scenario.train.lanes)
        self._episode = Episode(self._scenario, snapshots, self._backhaul)
        self._stocked, self._reward, self._losses = set(), b"", []
        self._exploration = math.nan
        self._return[:] = 0

    def _connect(self, links: Links, down: frozenset[str]) -> None:
        absent = frozenset(fap for fap, name in enumerate(self._names) if name in down)
        if absent != self._backhaul.down or (
            links is not self._backhaul.links and links != self._backhaul.links
        ):
            self._backhaul = Backhaul(len(self._names), links, absent)
            if not self._episode.done:
                self._episode.set_backhaul(self._backhaul)

    def _read(self, bodies: Bodies) -> dict[str, Votes]:
        replies = {name: Votes.FromString(body) for name, body in bodies.items()}
        for name, reply in replies.items():
            self._updates[name] = reply.updates
            self._deliveries.book(reply.receipts)
            if reply.HasField("loss"):
                self._losses.append(reply.loss)
            if reply.HasField("exploration"):
                self._exploration = reply.exploration
        return replies

    def _metrics(self) -> Row:
        return {name: defined_mean(values) for name, values in measures(self._episode).items()} | {
            "reward": float(self._return.mean()),
            "loss": defined_mean(self._losses),
            "exploration": self._exploration,
        }
