"""`fogran report`: runs side by side."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fogran.arrays import LEARNER
from fogran.columns import NOT_NEGATIVE
from fogran.errors import InputError
from fogran.experiments.events import RunEvent, events_of
from fogran.experiments.groups import (
    DECISION_BYTES,
    OVER_SEEDS,
    TRAINING_BYTES,
    USABLE_SHARE,
    Group,
    board_of,
    by_problem,
    summary_table,
)
from fogran.experiments.report.charts import COLOURS, Chart, curve, dots, lines
from fogran.experiments.report.document import Document
from fogran.experiments.report.gather import differing, gather, same_snapshots, settings_of
from fogran.experiments.standings import OPTIMAL
from fogran.experiments.sweep.plan import Settings
from fogran.experiments.tables import Cell, Column, Table
from fogran.scoreboard import Scoreboard
from fogran.statistics import estimate
from fogran.storage.folder import RunFolder

MAX_GROUPS = 100
_CURVES = (
    *("served", "success", "mean_rate_bps", "reward", "loss"),
    *("exploration", "power_per_ue_w", "delay_s"),
)
_TRAFFIC = tuple(
    replace(column, bounds=NOT_NEGATIVE)
    for column in (
        TRAINING_BYTES,
        Column("wire_bytes", "wire MB", 1e-6),
        Column("payload_bytes", "payload MB", 1e-6),
        Column("tuples_sent", "tuples sent", decimals=0),
        Column("tuples_dropped", "dropped", decimals=0),
        Column("age_s", "age at delivery, ms", 1e3, 1),
    )
)
Part = str | Chart | Table


def report(paths: Iterable[str | Path], out: str | Path = "report") -> Path:
    """Compare runs and sweeps in `out`/report.html, whose path is returned."""
    return comparison(gather(paths)).write(Path(out))


def comparison(groups: Sequence[Group]) -> Document:
    if len(groups) > MAX_GROUPS:
        raise InputError(f"a report compares up to {MAX_GROUPS} variants, not {len(groups):,}")
    problems = by_problem(groups)
    parts: list[Part] = []
    for problem, alike in problems.items():
        for part in _parts(alike):
            if isinstance(part, str) or len(problems) == 1:
                parts.append(part)
            else:
                title = f"{part.title} ({problem})"
                parts.append(replace(part, name=f"{problem}-{part.name}", title=title))
    return Document("fogran report", parts)


def _parts(groups: Sequence[Group]) -> Iterator[Part]:
    board, settings = board_of(groups), [settings_of(group.runs[0]) for group in groups]
    column, measure = board.headline, board.headline.key
    yield from _warnings(groups)
    yield summary_table("results", groups)
    alike = all(same_snapshots(settings[0], other) for other in settings)
    baselines = [_baselines(group) for group in groups]
    # The same snapshots can still be played under other rules, such as another order.
    levels = baselines[0] if alike and all(each == baselines[0] for each in baselines) else {}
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
    yield from _curves(groups, board, dict(list(levels.items())[:2]))
    yield _paired(groups, settings, board)
    yield from _overhead(groups)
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


def _baselines(group: Group) -> dict[str, float]:
    """Best first."""
    standings = group.standings[0]
    return {standings.label(name): standings.mean(name) for name in standings.baselines}


def _curves(
    groups: Sequence[Group], board: Scoreboard, levels: dict[str, float]
) -> Iterator[Chart]:
    measure = board.headline.key
    wanted = [(measure, "checks"), *((each, "metrics") for each in _CURVES)]
    for key, source in wanted:
        column, greedy = board.column(key), source == "checks"
        series = [each for group in groups if (each := curve(group, key, source)).x]  # type: ignore[arg-type]
        how = "greedy checks in training" if greedy else "training episodes, with exploration on"
        # More lines than colours could not be told apart, so they go on further charts.
        for page, start in enumerate(range(0, len(series), len(COLOURS)), start=1):
            stage = "greedy" if greedy else "training"
            yield lines(
                f"{stage}-{key}" + (f"-{page}" if page > 1 else ""),
                f"{stage.title()}: {column.title}" + (f", part {page}" if page > 1 else ""),
                series[start : start + len(COLOURS)],
                "training steps",
                column.title,
                f"Measured in {how}. {OVER_SEEDS}",
                levels=levels if key == measure else None,
                factor=column.factor,
            )


def _paired(groups: Sequence[Group], settings: Sequence[Settings], board: Scoreboard) -> Table:
    """Each variant against the first one that met the same snapshots, and against its baselines."""
    measure = board.headline.key
    scores = [{run.summary["seed"]: run.scores() for run in group.runs} for group in groups]
    dependence = [group.runs[0].scenario.dependence() for group in groups]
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
        by_seed = [(mine[seed] - other[seed]).mean() for seed in mine if seed in other]
        rows.append(
            {
                "variant": groups[ours].name,
                "against": against,
                "over_snapshots": estimate(gains, dependence[ours]),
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


def _overhead(groups: Sequence[Group]) -> Iterator[Part]:
    def over_seeds(group: Group, *keys: str) -> Cell:
        def found(run: RunFolder) -> float | None:
            value = run.summary
            for key in keys:
                value = (value or {}).get(key)  # type: ignore[assignment]
            return value  # type: ignore[return-value]

        return group.estimate(found)

    paper = Column("paper_bytes_per_step", "the paper's J(J−1), bytes a step", decimals=0)
    rows = [
        {
            "variant": group.name,
            paper.key: over_seeds(group, "exchange", "paper", "bytes_per_step"),
        }
        | {column.key: over_seeds(group, "exchange", column.key) for column in _TRAFFIC}
        | {column.key: group.estimate(column.key) for column in (USABLE_SHARE, DECISION_BYTES)}
        for group in groups
    ]
    wanted = (*_TRAFFIC, USABLE_SHARE, DECISION_BYTES, paper)
    columns = [each for each in wanted if any(row[each.key] for row in rows)]
    caption = f"Summed over links. A step is one decision in one lane. {OVER_SEEDS}"
    if USABLE_SHARE in columns:
        caption += " Usable tuples are those that a receiver can train on, over existing links."
    if paper in columns:
        caption += " The paper's count, of whole tuples on a full mesh, is only a reference."
    yield Table("overhead", "Learning traffic", [Column("variant"), *columns], rows, caption)
    if len(groups) > 1:
        traffic = {group.name: group.estimate("wire_bytes_per_step") for group in groups}
        yield dots(
            "overhead",
            "Learning traffic a step",
            traffic,
            TRAINING_BYTES.title,
            OVER_SEEDS,
            bounds=NOT_NEGATIVE,
        )
    kinds = dict.fromkeys(kind for group in groups for kind in group.runs[0].summary["traffic"])
    yield Table(
        "traffic",
        "Traffic by kind",
        [
            Column("variant"),
            *(Column(f"{kind}_bytes", f"{kind}, MB", 1e-6, bounds=NOT_NEGATIVE) for kind in kinds),
        ],
        [
            {"variant": group.name}
            | {f"{kind}_bytes": over_seeds(group, "traffic", kind, "wire_bytes") for kind in kinds}
            for group in groups
        ],
        "Wire bytes of a whole run. Content and placement cover lane 0 only.",
    )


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
            "algorithm": run.scenario.train.label,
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
