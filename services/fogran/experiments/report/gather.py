"""The folders that a user names, as groups of runs that differ only in their seed."""

import hashlib
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from fogran.errors import InputError
from fogran.experiments.groups import Group
from fogran.experiments.sweep.plan import Settings, dotted
from fogran.experiments.sweep.results import Results
from fogran.scenario.load import load, to_toml
from fogran.storage.folder import RunFolder

# Settings that cannot change the evaluation's snapshots. Any other is taken to change them.
_SAME_SNAPSHOTS = (
    *(
        "name",
        "about",
        "events",
        "train.",
        "algorithm.",
        "exchange.",
        "backhaul.",
        "hub.",
        "runtime.",
        "reward.",
    ),
    *("power.", "network.order", "network.admission", "evaluation.snapshots"),
    *("evaluation.every_steps", "evaluation.check_snapshots", "evaluation.optimum_snapshots"),
    "evaluation.beam_",
)


def gather(paths: Iterable[str | Path]) -> list[Group]:
    """Each path is a run, a sweep's folder, or a folder of runs. Labels come out distinct."""
    sweeps: list[Results] = []
    runs: list[RunFolder] = []
    for path in {Path(each).resolve(): Path(each) for each in paths}.values():
        if (path / "run.json").exists():
            runs.append(RunFolder(path))
        elif found := Results.all_in(path):
            sweeps += found
        elif inside := sorted(path.glob("*/run.json")):
            runs += [RunFolder(about.parent) for about in inside]
        else:
            raise InputError(f"{path} is not a run, a sweep's folder or a folder of runs")
    found_groups = [
        _within(sweep.name, group) if len(sweeps) > 1 else group
        for sweep in sweeps
        for group in sweep
        if group.runs
    ] + _by_settings({run.path.resolve(): run for run in runs}.values())
    groups: dict[str, Group] = {}
    for group in found_groups:
        distinct, count = group.label, 1
        while distinct in groups:
            count += 1
            distinct = f"{group.label} ({count})"
        variant = group.variant if count == 1 else f"{group.variant} ({count})"
        groups[distinct] = replace(group, label=distinct, variant=variant)
    if not groups:
        raise InputError("there is no finished run to report on")
    return _with_points(list(groups.values()))


def worlds(groups: Sequence[Group]) -> list[list[Group]]:
    """The groups, sorted into those that met the same snapshots under the same rules."""
    found: list[tuple[Settings, dict[str, float], list[Group]]] = []
    for group in groups:
        settings = settings_of(group.runs[0])
        # The same snapshots can be played under other rules, and the baselines then show it.
        rules = group.baseline_means(group.standings[0].board.headline.key)
        for their_settings, their_rules, members in found:
            shared = rules.keys() & their_rules.keys()
            if same_snapshots(settings, their_settings) and all(
                rules[name] == their_rules[name] for name in shared
            ):
                members.append(group)
                break
        else:
            found.append((settings, rules, [group]))
    return [members for _, _, members in found]


@lru_cache(maxsize=256)
def settings_of(run: RunFolder) -> Settings:
    """All but the seed, with the events that really happened, and input files by their content."""
    run.summary  # noqa: B018 (refuses a run that has not finished)

    def by_content(path: str) -> str:
        return f"{Path(path).name} ({hashlib.sha256(Path(path).read_bytes()).hexdigest()[:8]})"

    settings = dotted(tomllib.loads(to_toml(load(run.path / "replay.toml"), by_content)))
    del settings["seed"]
    if outsiders := run.summary.get("outside_agents"):
        settings["train.algorithm"] = f"{run.algorithm} {outsiders}"
    return settings


def same_snapshots(ours: Settings, theirs: Settings) -> bool:
    return all(key.startswith(_SAME_SNAPSHOTS) for key in differing([ours, theirs]))


def differing(settings: Sequence[Settings]) -> list[str]:
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]


def _within(sweep: str, group: Group) -> Group:
    variant = f"{sweep}: {group.variant}" if group.variant else sweep
    return replace(group, label=f"{sweep}: {group.label}", variant=variant)


def _with_points(groups: list[Group]) -> list[Group]:
    """Variants that differ in one setting alone are a sweep of it, though they had no grid."""
    if any(group.point for group in groups):
        return groups
    settings = [settings_of(group.runs[0]) for group in groups]
    match [key for key in differing(settings) if key not in ("name", "about")]:
        case [key] if len({str(each.get(key)) for each in settings}) == len(groups):
            return [
                replace(group, variant="", point={key: own.get(key)})
                for group, own in zip(groups, settings, strict=True)
            ]
    return groups


def _by_settings(runs: Iterable[RunFolder]) -> list[Group]:
    found: list[tuple[Settings, dict[int, RunFolder]]] = []
    for run in runs:
        settings, seed = settings_of(run), run.summary["seed"]
        # A seed that came twice would narrow the interval without adding any evidence.
        alike = (by_seed for other, by_seed in found if other == settings and seed not in by_seed)
        if (by_seed := next(alike, None)) is None:
            found.append((settings, by_seed := {}))
        by_seed[seed] = run
    labelled = []
    for _, by_seed in found:
        members = [by_seed[seed] for seed in sorted(by_seed)]
        first, last = (members[end].path.resolve().name for end in (0, -1))
        labelled.append(Group(first if len(members) == 1 else f"{first} … {last}", members))
    return labelled
