"""`fogran report`: runs side by side."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fogran.arrays import LEARNER
from fogran.errors import InputError, suggestion
from fogran.experiments.events import RunEvent, events_of
from fogran.experiments.groups import (
    OVER_SEEDS,
    Group,
    board_of,
    by_problem,
    figure_keys,
    summary_table,
)
from fogran.experiments.report.charts import dots
from fogran.experiments.report.curves import curves
from fogran.experiments.report.distributions import distributions
from fogran.experiments.report.document import Document, Part
from fogran.experiments.report.frontier import against_bytes
from fogran.experiments.report.gather import differing, gather, same_snapshots, settings_of, worlds
from fogran.experiments.report.swept import against_settings
from fogran.experiments.report.traffic import traffic
from fogran.experiments.standings import CENTRAL_NOTE, OPTIMAL, OPTIMUM_SHARE
from fogran.experiments.sweep.plan import Settings
from fogran.experiments.tables import Cell, Column, Table
from fogran.scoreboard import Scoreboard
from fogran.statistics import estimate, in_blocks
from fogran.storage.folder import RunFolder

MAX_GROUPS = 100


def report(
    paths: Iterable[str | Path], out: str | Path = "report", measures: Sequence[str] = ()
) -> Path:
    """Compare runs and sweeps in `out`/report.html, whose path is returned."""
    return comparison(gather(paths), measures).write(Path(out))


def comparison(groups: Sequence[Group], measures: Sequence[str] = ()) -> Document:
    """`measures` are drawn against each swept setting, as the headline always is."""
    if len(groups) > MAX_GROUPS:
        raise InputError(f"a report compares up to {MAX_GROUPS} variants, not {len(groups):,}")
    for key in measures:
        if key not in (known := figure_keys(groups)):
            raise InputError(f"these runs have no measure {key!r}; {suggestion(key, known)}")
    problems = by_problem(groups)
    parts: list[Part] = []
    for problem, alike in problems.items():
        for part in _parts(alike, [key for key in measures if key in figure_keys(alike)]):
            if isinstance(part, str) or len(problems) == 1:
                parts.append(part)
            else:
                title = f"{part.title} ({problem})"
                parts.append(replace(part, name=f"{problem}-{part.name}", title=title))
    return Document("fogran report", parts)


def _parts(groups: Sequence[Group], measures: Sequence[str]) -> Iterator[Part]:
    board, settings = board_of(groups), [settings_of(group.runs[0]) for group in groups]
    column, measure = board.headline, board.headline.key
    yield from _warnings(groups)
    yield summary_table("results", groups)
    levels = _shared_baselines(groups, measure)
    yield dots(
        "results",
        "Trained policies on unseen snapshots",
        {group.name: group.estimate(measure) for group in groups}
        | {f"baseline: {name}": level for name, level in levels.items()},
        column.title,
        OVER_SEEDS,
        factor=column.factor,
        bounds=column.bounds,
    )
    yield from against_bytes(groups)
    yield from against_settings(
        groups, list(map(board.column, dict.fromkeys((measure, *measures))))
    )
    yield from distributions(groups)
    yield from curves(groups, dict(list(levels.items())[:2]))
    yield _every_measure(groups, board)
    yield _paired(groups, settings, board)
    yield from traffic(groups)
    yield from _events(groups)
    yield _settings(groups, settings)
    yield _provenance(groups)


def _warnings(groups: Sequence[Group]) -> Iterator[str]:
    """What bears on the figures, each said once with the variants that it holds for."""
    variants: dict[str, dict[str, None]] = {}
    for group in groups:
        if damaged := [run.path.name for run in group.runs if run.summary["damaged"]]:
            yield f"Real faults touched {', '.join(damaged)} of {group.label}; see events.json."
        for run, standings in zip(group.runs, group.standings, strict=True):
            met = ["Faults or changes came during training; the table of events lists them."]
            for note in (
                *met * bool(events_of(run)),
                standings.missing_rule_note,
                *run.summary["notes"],
            ):
                variants.setdefault(note, {})[group.label] = None
    for note, labels in variants.items():
        if note:
            yield note if len(labels) == len(groups) else f"{'; '.join(labels)}: {note}"


def _events(groups: Sequence[Group]) -> Iterator[Table]:
    rows: list[dict[str, Cell]] = []
    for group in groups:
        seeds: dict[RunEvent, list[int]] = {}
        for run in group.runs:
            for event in events_of(run):
                seeds.setdefault(event, []).append(run.summary["seed"])
        rows += [
            {"variant": group.name, **event._asdict(), "seeds": " ".join(map(str, met))}
            for event, met in seeds.items()
        ]
    columns = (
        *(Column("variant"), Column("text", "event"), Column("origin")),
        *(Column("step", decimals=0), Column("until_step", "until step", decimals=0)),
        Column("seeds"),
    )
    if rows:
        yield Table("events", "Events", columns, rows, "An event with no end lasted the run.")


def _shared_baselines(groups: Sequence[Group], measure: str) -> dict[str, float]:
    """Best first. Empty unless all the groups met one world."""
    if len(worlds(groups)) > 1:
        return {}
    means = {name: mean for group in groups for name, mean in group.baseline_means(measure).items()}
    return dict(sorted(means.items(), key=lambda item: -item[1]))


def _every_measure(groups: Sequence[Group], board: Scoreboard) -> Table:
    """Each world's trained policies, and then its baselines."""
    keys, rows = figure_keys(groups), list[dict[str, Cell]]()
    for world, alike in enumerate(worlds(groups), start=1):
        rows += [
            {
                "variant": group.label,
                "world": world,
                "policy": group.standings[0].label(LEARNER),
                **{key: group.estimate(key) for key in keys},
            }
            for group in alike
        ]
        scored = {name: group for group in alike for name in group.standings[0].scores}
        for name, group in scored.items():
            standings = group.standings[0]
            if name != LEARNER:
                row: dict[str, Cell] = {key: group.baseline(name, key) for key in keys}
                if OPTIMAL in standings.scores:
                    row[OPTIMUM_SHARE.key] = standings.optimum_share(name)
                rows.append(row | {"variant": "", "world": world, "policy": standings.label(name)})
    notes = [
        OVER_SEEDS,
        "Baselines follow the variants of their world, with intervals over snapshots.",
    ]
    notes += [CENTRAL_NOTE] * any("(central)" in str(row["policy"]) for row in rows)
    notes += [
        f"{name} is {about}, and may cover fewer snapshots."
        for name, about in board.policy_notes.items()
        if any(name in group.standings[0].scores for group in groups)
    ]
    notes += [board.optimum_note] * (OPTIMUM_SHARE.key in keys)
    columns = (
        Column("variant"),
        Column("policy"),
        Column("world", csv_only=True),
        *map(board.column, keys),
    )
    return Table("measures", "Every measure", columns, rows, " ".join(notes))


def _paired(groups: Sequence[Group], settings: Sequence[Settings], board: Scoreboard) -> Table:
    """Each variant against the first one that met the same snapshots, and against its baselines."""
    measure = board.headline.key
    scores = [
        {
            run.summary["seed"]: each.scores
            for run, each in zip(group.runs, group.standings, strict=True)
        }
        for group in groups
    ]
    dependence = [group.runs[0].dependence() for group in groups]
    rows: list[dict[str, Cell]] = []

    def add(ours: int, policy: str, theirs: int, against: str) -> None:
        mine = {seed: each[LEARNER][measure] for seed, each in scores[ours].items()}
        other = {seed: each[policy][measure] for seed, each in scores[theirs].items()}
        count = min(len(values) for values in (*mine.values(), *other.values()))
        mine, other = (
            {seed: values[:count].astype(float) for seed, values in side.items()}
            for side in (mine, other)
        )
        gains = np.mean(list(mine.values()), axis=0) - np.mean(list(other.values()), axis=0)
        their_block = getattr(dependence[theirs], "block", 0)
        by_seed = [(mine[seed] - other[seed]).mean() for seed in mine if seed in other]
        rows.append(
            {
                "variant": groups[ours].name,
                "against": against,
                "over_snapshots": estimate(gains, in_blocks(dependence[ours], their_block)),
                "snapshots": count,
                "over_seeds": estimate(by_seed) if len(by_seed) > 1 else None,
                "seeds": len(by_seed),
            }
        )

    for index, own in enumerate(settings):
        first = next(other for other, each in enumerate(settings) if same_snapshots(own, each))
        if first != index:
            add(index, LEARNER, first, groups[first].name)
    for index, group in enumerate(groups):
        standings = group.standings[0]
        rivals = standings.baselines[: None if len(groups) == 1 else 1]
        for name in (*rivals, *{OPTIMAL}.intersection(standings.scores)):
            add(index, name, index, f"baseline: {standings.label(name)}")
    factor = board.headline.factor
    columns = (
        *(Column("variant"), Column("against")),
        *(
            Column("over_snapshots", "gain, over snapshots", factor, 3),
            Column("snapshots", decimals=0),
        ),
        *(
            Column("over_seeds", "gain, over seeds", factor, 3),
            Column("seeds", "common seeds", decimals=0),
        ),
    )
    caption = (
        f"Differences in {board.headline.title}, with 95% intervals. The one over snapshots "
        "tells these very policies apart; a claim about a method needs the one over seeds. "
        "Variants that met different snapshots are not paired."
    )
    if any(OPTIMAL in group.standings[0].scores for group in groups):
        caption += f" {board.optimum_note}"
    return Table("paired", "Paired differences on the same snapshots", columns, rows, caption)


def _settings(groups: Sequence[Group], settings: Sequence[Settings]) -> Part:
    keys = [key for key in differing(settings) if key != "about"]
    if not keys:
        return "Apart from the seed, all these runs have the same settings."

    def text(value: object) -> str | None:
        if value is None or isinstance(value, str):
            return value
        return json.dumps(value, ensure_ascii=False)

    rows = [
        {"variant": group.name} | {key: text(own.get(key)) for key in keys}
        for group, own in zip(groups, settings, strict=True)
    ]
    columns = [Column(key) for key in ("variant", *keys)]
    caption = "An input file is shown with the start of its SHA-256."
    return Table("settings", "Settings that differ", columns, rows, caption)


def _releases(run: RunFolder) -> str:
    began = run.about["versions"]["fogran"]
    ended = run.summary.get("release", began)
    return f"{began}" if began == ended else f"{began}, finished by {ended}"


def _provenance(groups: Sequence[Group]) -> Table:
    rows = [
        {
            "variant": group.name,
            "algorithm": run.algorithm,
            "seed": str(run.summary["seed"]),
            "folder": run.path.resolve().name,
            "steps": run.summary["steps"],
            "train_wall_s": run.summary["train_wall_s"],
            "digest": run.summary["digest"][:16],
            "release": _releases(run),
        }
        for group in groups
        for run in group.runs
    ]
    columns = (
        *map(Column, ("variant", "algorithm", "seed", "folder")),
        Column("steps", decimals=0),
        *(Column("train_wall_s", "training, s", decimals=1), Column("digest"), Column("release")),
    )
    return Table("runs", "Runs", columns, rows)
