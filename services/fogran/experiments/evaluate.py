"""One policy on unseen snapshots, or on the snapshots of a file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from fogran import plugins
from fogran.arrays import Array, joined
from fogran.errors import InputError, suggestion
from fogran.plugins.guards import guarded
from fogran.problems.association.game.episode import Episode, Policy, assess
from fogran.problems.association.game.measures import measures
from fogran.problems.association.scoring import CENTRAL, healthy_backhaul, result_of
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots
from fogran.problems.association.snapshots.file import read_snapshot_file
from fogran.problems.association.snapshots.leaks import refuse_seen_data
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.problems.scoreboard import scoreboard_of
from fogran.scenario.backhaul import Exchange
from fogran.scenario.base import Scenario
from fogran.scenario.load import Source, load
from fogran.statistics import Dependence, estimate
from fogran.storage.folder import RunFolder
from fogran.streams import stream

_RESULTS = ("association", "sinr", "rate_bps", "delay_s", "power_w", "feasible")


@dataclass(frozen=True)
class Evaluation:
    policy: str
    scenario: Scenario = field(repr=False)
    measures: dict[str, Array] = field(repr=False)  # one value a snapshot
    arrays: dict[str, Array] = field(repr=False)  # in full, as `fogran eval --out` saves them
    notes: tuple[str, ...] = ()  # how the inputs were read, and what else bears on the figures
    dependence: Dependence | None = None  # between the snapshots, for `estimate`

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
        if isinstance(self.scenario, AssociationScenario):
            about |= {"faps": self.scenario.network.faps, "ues": self.scenario.network.ues}
            about["feasible_share"] = float(self.arrays["feasible"].mean())
        else:  # under the names that a run's summary has
            about["success_rate"] = estimates["success"]["mean"]
            about["mean_rate_bps"] = estimates["mean_rate_bps"]["mean"]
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
    if isinstance(chosen, AssociationScenario):
        return _evaluate_association(name, player, chosen, file)
    if file or callable(player):
        what = "snapshot files" if file else "voting functions"
        raise InputError(f"{what} are for the association problem only")
    from fogran.problems.subchannels.scoring import evaluate_policy

    return Evaluation(name, chosen, *evaluate_policy(chosen, player))  # type: ignore[arg-type]


def _player(policy: Policy | RunFolder | str | Path) -> Policy | RunFolder | str:
    """A name wins over a folder of that name, which can still be written ./name."""
    if isinstance(policy, Path) or (
        isinstance(policy, str) and policy not in _names() and Path(policy).is_dir()
    ):
        return RunFolder(policy)
    if not (isinstance(policy, str | RunFolder) or callable(policy)):
        raise InputError(f"a policy is a name, a run folder or a function, not {policy!r:.60}")
    return policy


def _names() -> list[str]:
    return [*plugins.names("policy"), *CENTRAL, "given"]


def _scenario_for_run(
    folder: RunFolder, scenario: Source | None, settings: Mapping[str, Any]
) -> Scenario:
    """The world may differ from the one trained in, but how the run was trained may not."""
    for key in settings:
        if key.endswith(".held_out"):
            raise InputError(f"{key} cannot change: {folder.path} was trained on the other rows")
        if key.partition(".")[0] in ("train", "exchange", "seed"):
            hint = "; evaluation.seed picks other snapshots" if key == "seed" else ""
            raise InputError(f"{key} cannot change {folder.path}, which is already trained{hint}")
    # Events play no part in evaluation, and may name FAPs that a smaller network lacks.
    chosen = load(scenario or folder.scenario, {"events": [], **settings})
    if folder.scenario.problem != chosen.problem:
        raise InputError(
            f"{folder.path} was trained on {folder.scenario.problem}, not {chosen.problem}"
        )
    return chosen


def _evaluate_association(
    name: str, player: Policy | RunFolder | str, scenario: AssociationScenario, file: Path | None
) -> Evaluation:
    if isinstance(player, str) and player not in _names():
        raise InputError(_why_unknown(player))
    given, notes = None, []
    batches: Iterable[Snapshots]
    if file:
        read = read_snapshot_file(file, scenario)
        scenario, batches, given = read.scenario, [read.snapshots], read.association
    else:
        world = SnapshotSource(scenario)
        batches, notes = world.evaluation_batches(scenario.evaluation.snapshots), [*world.notes]
    if player == "given" and given is None:
        raise InputError("`given` needs --snapshots FILE.npz, with an `association` array in it")
    policy: Policy | str
    if isinstance(player, RunFolder):
        assert isinstance(player.scenario, AssociationScenario)
        refuse_seen_data(player.scenario, scenario, file)
        notes += _size_notes(player, scenario)
        policy, scenario = _trained_policy(player, scenario)
    else:
        policy = guarded("policy", f"the policy {name!r}", player) if callable(player) else player
    backhaul, rng = healthy_backhaul(scenario), stream(scenario.evaluation.seed, "policy")
    measured, arrays = [], []
    for snapshots in batches:
        if player == "given" and given is not None:
            result: Any = assess(scenario, snapshots, backhaul, given)
        else:
            result = result_of(policy, scenario, snapshots, backhaul, rng)
        outcome = result.outcome() if isinstance(result, Episode) else result
        measured.append(measures(result))
        arrays.append({key: np.asarray(getattr(outcome, key)) for key in _RESULTS})
    results = joined(arrays)
    if infeasible := np.count_nonzero(~results["feasible"]):
        notes.append(
            f"{infeasible} of {len(results['feasible'])} associations break a limit, and their UEs "
            "are still counted: these figures cannot be compared with a feasible policy's."
        )
    dependence = Dependence() if file else scenario.dependence()  # a file may be a time series
    return Evaluation(name, scenario, joined(measured), results, tuple(notes), dependence)


def _why_unknown(name: str) -> str:
    if name in ("ma-ddqn", "iddqn", *plugins.origins("learner")):
        return (
            f"{name!r} is a learner, and must be trained first: "
            f"`fogran run --set train.algorithm={name} --out DIR`, then `fogran eval DIR`"
        )
    return f"{name!r} is neither a policy nor a run folder; {suggestion(name, _names())}"


def _size_notes(folder: RunFolder, scenario: AssociationScenario) -> list[str]:
    assert isinstance(folder.scenario, AssociationScenario)
    then, now = folder.scenario.network, scenario.network
    if (then.faps, then.ues) == (now.faps, now.ues):
        return []
    note = (
        f"Trained with {then.faps} FAPs and {then.ues} UEs, scored with {now.faps} and {now.ues}."
    )
    if now.faps > then.faps:
        note += f" FAP j votes by model j modulo {then.faps}."
    return [note]


def _trained_policy(
    folder: RunFolder, scenario: AssociationScenario
) -> tuple[Policy, AssociationScenario]:
    """The run's policy, and the scenario with the run's own observation."""
    from fogran.problems.association.agents.build import (
        greedy_policy,  # loads torch, which baselines go without
    )

    trained = folder.scenario
    assert isinstance(trained, AssociationScenario)
    for kind, name in (
        ("learner", trained.train.algorithm),
        ("observation", trained.train.observation),
    ):
        if name not in plugins.names(kind):  # type: ignore[arg-type]
            raise InputError(
                f"{folder.path} was trained with the plug-in {kind} {name!r}, which is not "
                "loaded; give its file with --plugin"
            )
    # Playing needs no GPU, and none of the plug-ins that only training uses.
    train = trained.train.model_copy(update={"device": "cpu", "reward": "gain"})
    playing = trained.model_copy(update={"train": train, "exchange": Exchange(strategy="none")})
    policy = greedy_policy(playing, list(folder.weights().values()))
    return policy, scenario.model_copy(update={"train": train})
