"""Agents and fixed policies, played on the same unseen snapshots."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fogran.arrays import Array, joined
from fogran.errors import InputError
from fogran.model.backhaul import Backhaul
from fogran.problems.association.game.episode import Episode, Outcome, Policy, assess, play
from fogran.problems.association.game.measures import measures, per_ue
from fogran.problems.association.game.messenger import parts_of
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots, in_lanes
from fogran.runtime.conditions import Conditions
from fogran.runtime.problem import Played, Scorer
from fogran.runtime.stage import Stage, turn
from fogran.scenario.backhaul import HUB
from fogran.scenario.topology import backhaul_links
from fogran.streams import stream

_RESULTS = ("association", "sinr", "rate_bps", "delay_s", "power_w", "feasible")
Busy = Mapping[tuple[int, int], float]


def healthy_backhaul(scenario: AssociationScenario) -> Backhaul:
    """The backhaul as the scenario sets it, before any event."""
    return Backhaul(scenario.network.faps, backhaul_links(scenario.backhaul, scenario.network.faps))


def backhaul_under(
    scenario: AssociationScenario, conditions: Conditions, busy: Busy | None = None
) -> Backhaul:
    names = scenario.agent_names
    links = {ends: link for ends, link in conditions.links.items() if HUB not in ends}
    down = frozenset(fap for fap, name in enumerate(names) if name in conditions.down)
    return Backhaul(len(names), links, down, conditions.cloud_up, busy)


class SnapshotScorer(Scorer):
    """`given` is the association [N, J, K] of a user's snapshot file, if it has one."""

    def __init__(
        self,
        scenario: AssociationScenario,
        batches: Callable[[], Iterable[Snapshots]],
        notes: Sequence[str] = (),
        given: Array | None = None,
    ) -> None:
        self.scenario, self.notes = scenario, notes
        self._batches, self._given = batches, given

    def agents(self, stage: Stage, full: bool = False) -> Played:
        def episodes() -> Iterator[tuple[Episode, int]]:
            busy: Busy = {}
            for number, (snapshots, count) in enumerate(in_lanes(self._batches(), stage.lanes)):
                episode = self._voted(stage, snapshots, busy)
                busy = stage.take_busy()
                if busy and not number:  # agents that talk load the links in the first episode too
                    episode, busy = self._voted(stage, snapshots, busy), stage.take_busy()
                yield episode, count

        return _joined([_played(episode, full, count) for episode, count in episodes()])

    def policies(
        self, policies: Mapping[str, Any], conditions: Conditions, full: bool = False
    ) -> dict[str, Played]:
        backhaul = backhaul_under(self.scenario, conditions)
        rngs = {name: stream(self.scenario.evaluation.seed, "policy") for name in policies}
        parts: dict[str, list[Played]] = {name: [] for name in policies}
        for snapshots in self._batches():
            for name, policy in policies.items():
                result = self._result(policy, snapshots, backhaul, rngs[name])
                parts[name].append(_played(result, full, len(snapshots)))
        return {name: _joined(each) for name, each in parts.items()}

    def remarks(self, played: Played) -> tuple[dict[str, Any], list[str]]:
        feasible, network = played.arrays["feasible"], self.scenario.network
        about = {"faps": network.faps, "ues": network.ues, "feasible_share": float(feasible.mean())}
        note = (
            f"{np.count_nonzero(~feasible)} of {len(feasible)} associations break a limit, and "
            "their UEs are still counted: these figures cannot be set beside a feasible policy's."
        )
        return about, [] if feasible.all() else [note]

    def _voted(self, stage: Stage, snapshots: Snapshots, busy: Busy) -> Episode:
        scenario, lanes, hub = self.scenario, len(snapshots), stage.team.hub
        episode = Episode(scenario, snapshots, backhaul_under(scenario, stage.conditions, busy))
        while not episode.done:
            parts = parts_of(episode, briefed=range(episode.faps if episode.t else 0))
            turns = {
                name: turn(lanes, **part)
                for name, part in zip(scenario.agent_names, parts, strict=True)
            }
            moves = stage.ask(turns | ({hub: turn(lanes)} if hub else {}))
            episode.step(stage.actions(moves, lanes))
            stage.end_tick()
        return episode

    def _result(
        self,
        policy: Policy | str,
        snapshots: Snapshots,
        backhaul: Backhaul,
        rng: np.random.Generator,
    ) -> Episode | Outcome:
        world = self.scenario, snapshots, backhaul
        if policy == "optimal":
            from fogran.problems.association.policies.optimum import optimal

            return assess(*world, optimal(*world))
        if policy == "local-search":
            from fogran.problems.association.policies.local_search import local_search

            return assess(*world, local_search(*world, rng))
        if policy != "given":
            return play(*world, policy, rng)
        if self._given is None:
            raise InputError(
                "`given` needs --snapshots FILE.npz, with an `association` array in it"
            )
        return assess(*world, self._given)


def _played(result: Episode | Outcome, full: bool, count: int) -> Played:
    """Of the first `count` lanes."""
    outcome = result.outcome() if isinstance(result, Episode) else result
    arrays = {key: np.asarray(getattr(outcome, key)) for key in _RESULTS if full}
    parts = measures(result), arrays, per_ue(outcome)
    return Played(*({key: values[:count] for key, values in part.items()} for part in parts))


def _joined(parts: list[Played]) -> Played:
    return Played(*(joined(list(alike)) for alike in zip(*parts, strict=True)))
