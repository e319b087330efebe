"""One policy on unseen snapshots, or on the snapshots of a file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

from fogran import plugins
from fogran.arrays import Array
from fogran.errors import InputError, suggestion
from fogran.plugins.guards import guarded
from fogran.runtime.conditions import Conditions, Timeline
from fogran.runtime.problem import Played, Problem, Scorer, problem_of
from fogran.scenario.base import Scenario
from fogran.scenario.events import Happening, replayed
from fogran.scenario.load import Source, load
from fogran.scoreboard import scoreboard_of
from fogran.statistics import Dependence, estimate, in_blocks
from fogran.storage.folder import RunFolder

Policy = Callable[..., Any]


@dataclass(frozen=True)
class Evaluation:
    policy: str
    scenario: Scenario = field(repr=False)
    measures: dict[str, Array] = field(repr=False)  # one value a snapshot
    arrays: dict[str, Array] = field(repr=False)  # in full, as `fogran eval --out` saves them
    notes: tuple[str, ...] = ()  # how the inputs were read, and what else bears on the figures
    dependence: Dependence | None = None  # between the snapshots, for `estimate`
    about: dict[str, Any] = field(default_factory=dict)  # the problem's own keys of the summary

    def summary(self) -> dict[str, Any]:
        """Each measure's mean and 95% interval, as `fogran eval --json` prints them."""
        estimates = {
            name: estimate(values, self.dependence) for name, values in self.measures.items()
        }
        about: dict[str, Any] = {
            "policy": self.policy,
            "scenario": self.scenario.name,
            "snapshots": len(next(iter(self.measures.values()))),
        }
        about |= self.about
        if self.notes:
            about["notes"] = list(self.notes)
        if note := scoreboard_of(self.scenario).policy_notes.get(self.policy):
            about["note"] = note
        return about | {
            f"{name}_{part}": value
            for name, each in estimates.items()
            for part, value in each.items()
        }


def evaluate(
    policy: Policy | RunFolder | str | Path,
    scenario: Source | None = None,
    settings: Mapping[str, Any] | None = None,
    snapshots: int | str | Path | None = None,
) -> Evaluation:
    """Score a named policy, a voting function or a run folder.

    Without a scenario, it is the run's own or `default`. `snapshots` is a count or a file.
    """
    player, settings = _player(policy), dict(settings or {})
    if isinstance(snapshots, Integral):
        settings["evaluation.snapshots"] = int(snapshots)
    file = Path(snapshots) if isinstance(snapshots, str | Path) else None
    if snapshots is not None and not file and not isinstance(snapshots, Integral):
        raise InputError(f"snapshots is a count or a file, not {snapshots!r}")
    if isinstance(player, RunFolder):
        name, chosen = str(player.path), _scenario_for_run(player, scenario, settings)
    else:
        name = player if isinstance(player, str) else getattr(player, "__name__", "function")
        chosen = load(scenario or "default", settings)
    problem = problem_of(chosen)
    notes: list[str] = []
    if isinstance(player, str) and player not in problem.policies():
        raise InputError(_why_unknown(player, problem))
    count = chosen.evaluation.snapshots
    scorer = (
        problem.file_scorer(chosen, file) if file else problem.scorer(chosen, "evaluation", count)
    )
    about: dict[str, Any] = {}
    dependence = Dependence() if file else chosen.dependence()  # a file may be a time series
    if isinstance(player, RunFolder):
        scorer.scenario, notes = problem.for_scoring(player.scenario, scorer.scenario, file)
        played, traffic = _play_run(player, scorer)
        about["traffic"] = {key: traffic[key] for key in ("steps", "payload_bytes", "wire_bytes")}
        dependence = in_blocks(dependence, traffic["snapshots_sharing_luck"])
    else:
        playing = guarded("policy", f"the policy {name!r}", player) if callable(player) else player
        start = Conditions(problem.links(scorer.scenario), None)
        played = scorer.policies({name: playing}, _at_end(start, scorer.scenario), full=True)[name]
    figures, remarks = scorer.remarks(played)
    notes = [*scorer.notes, *notes, *remarks]
    results = played.measures, played.arrays
    return Evaluation(name, scorer.scenario, *results, tuple(notes), dependence, figures | about)


def _player(policy: Policy | RunFolder | str | Path) -> Policy | RunFolder | str:
    """A name wins over a folder of that name, which can still be written ./name."""
    if isinstance(policy, Path) or (
        isinstance(policy, str) and Path(policy).is_dir() and policy not in _names()
    ):
        return RunFolder(policy)
    if not (isinstance(policy, str | RunFolder) or callable(policy)):
        raise InputError(f"a policy is a name, a run folder or a function, not {policy!r:.60}")
    return policy


def _names() -> list[str]:
    problems = (plugins.lookup("problem", name) for name in plugins.names("problem"))
    return [name for problem in problems for name in problem.policies()]


def _why_unknown(name: str, problem: Problem) -> str:
    if name in (*problem.agents(), *plugins.origins("learner"), *plugins.origins("agent")):
        return (
            f"{name!r} is a learner, and must be trained first: "
            f"`fogran run --set train.algorithm={name} --out DIR`, then `fogran eval DIR`"
        )
    return f"{name!r} is neither a policy nor a run folder; {suggestion(name, problem.policies())}"


def _scenario_for_run(
    folder: RunFolder, scenario: Source | None, settings: Mapping[str, Any]
) -> Scenario:
    """The world may differ from the one trained in, but how the run was trained may not."""
    for key in settings:
        if key.endswith(".held_out"):
            raise InputError(f"{key} cannot change: {folder.path} was trained on the other rows")
        if key.partition(".")[0] in ("train", "algorithm", "exchange", "seed"):
            hint = "; evaluation.seed picks other snapshots" if key == "seed" else ""
            raise InputError(f"{key} cannot change {folder.path}, which is already trained{hint}")
    trained = folder.scenario
    chosen = load(scenario, settings) if scenario else load(trained, {"events": [], **settings})
    if trained.problem != chosen.problem:
        raise InputError(f"{folder.path} was trained on {trained.problem}, not {chosen.problem}")
    train = trained.train.model_copy(update={"device": "cpu"})  # playing needs no GPU
    chosen = chosen.model_copy(
        update={"train": train, "algorithm": trained.algorithm, "seed": trained.seed}
    )
    # The run's events, live and real ones too, belong to its own network alone.
    problem = problem_of(chosen)
    same_nodes = chosen.agent_names == trained.agent_names
    same_links = problem.links(chosen).keys() == problem.links(trained).keys()
    if scenario or "events" in settings or not (same_nodes and same_links):
        return chosen
    happenings = [Happening(**each) for each in folder.summary["events"]]
    # A node that died after the last tick was missing from the final evaluation too.
    last_tick = trained.training_ticks - 1
    late = (each.event for each in happenings if each.origin == "real")
    missing = [
        each.model_copy(update={"tick": last_tick}) for each in late if each.tick > last_tick
    ]
    return chosen.model_copy(update={"events": (*replayed(happenings), *missing)})


def _at_end(start: Conditions, scenario: Scenario) -> Conditions:
    """The network as the scenario's events leave it when training ends."""
    return Timeline.scripted(start, scenario.events).after(scenario.training_ticks - 1)


def _play_run(folder: RunFolder, scorer: Scorer) -> tuple[Played, dict[str, Any]]:
    """The run's agents score themselves in this process. Also gives their traffic."""
    from fogran.emulator.scoring import traffic_of  # these load torch, which baselines go without
    from fogran.testbed.inproc import scoring_schedule

    scenario, problem = scorer.scenario, problem_of(scorer.scenario)
    if outsiders := folder.summary.get("outside_agents"):
        raise InputError(
            f"an outside program played {', '.join(outsiders)} in {folder.path}, so fogran cannot "
            "play that run again; its scores are in its summary.json"
        )
    known = {*problem.agents(), *plugins.origins("learner"), *plugins.origins("agent")}
    for name in sorted({*scenario.train.algorithms} - known):
        raise InputError(
            f"{folder.path} was trained with the plug-in learner {name!r}, which is not "
            "loaded; give its file with --plugin"
        )
    team, saved, trained = problem.team(scenario), folder.weights(), folder.scenario.agent_names
    weights = {name: saved.get(name, {}) for name in team.names} | {
        name: saved[trained[index % len(trained)]] for index, name in enumerate(team.agent_names)
    }
    conditions = _at_end(Conditions.at_start(team), scenario)
    played, stage = scoring_schedule(team, weights).score(scorer, conditions, full=True)
    return played, traffic_of(stage)
