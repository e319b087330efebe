"""`fogran report`: runs side by side."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fogran.arrays import LEARNER
from fogran.errors import InputError
from fogran.experiments.groups import COLUMNS, OVER_SEEDS, Group, headline, summary_table
from fogran.experiments.report.charts import COLOURS, Chart, curve, dots, lines
from fogran.experiments.report.document import Document
from fogran.experiments.report.gather import differing, gather, same_snapshots, settings_of
from fogran.experiments.sweep.plan import Settings
from fogran.experiments.tables import Cell, Column, Table
from fogran.statistics import estimate
from fogran.storage.folder import RunFolder

MAX_GROUPS = 100
_CURVES = (
    *("served", "success", "mean_rate_bps", "reward", "loss"),
    *("exploration", "power_per_ue_w", "delay_s"),
)
_TRAFFIC = (
    Column("wire_bytes_per_step", "wire bytes a step", decimals=1),
    Column("wire_bytes", "wire MB", 1e-6),
    Column("payload_bytes", "payload MB", 1e-6),
    Column("tuples_sent", "tuples sent", decimals=0),
    Column("tuples_dropped", "dropped", decimals=0),
    Column("age_s", "age at delivery, ms", 1e3, 1),
)
Part = str | Chart | Table


def report(paths: Iterable[str | Path], out: str | Path = "report") -> Path:
    """Compare runs and sweeps in `out`/report.html, whose path is returned."""
    return comparison(gather(paths)).write(Path(out))


def comparison(groups: Sequence[Group]) -> Document:
    if len(groups) > MAX_GROUPS:
        raise InputError(f"a report compares up to {MAX_GROUPS} variants, not {len(groups):,}")
    by_problem: dict[str, list[Group]] = {}
    for group in groups:
        by_problem.setdefault(group.runs[0].summary["problem"], []).append(group)
    parts: list[Part] = []
    for problem, alike in by_problem.items():
        for part in _parts(alike):
            if isinstance(part, str) or len(by_problem) == 1:
                parts.append(part)
            else:
                title = f"{part.title} ({problem})"
                parts.append(replace(part, name=f"{problem}-{part.name}", title=title))
    return Document("fogran report", parts)


def _parts(groups: Sequence[Group]) -> Iterator[Part]:
    measure = headline(groups[0].runs[0])
    column, settings = COLUMNS[measure], [settings_of(group.runs[0]) for group in groups]
    for group in groups:
        if damaged := [run.path.name for run in group.runs if run.summary["damaged"]]:
            yield f"Real faults touched {', '.join(damaged)} of {group.label}; see events.json."
    yield summary_table("results", groups)
    alike = all(same_snapshots(settings[0], other) for other in settings)
    baselines = [_baselines(group.runs[0], measure) for group in groups]
    # The same snapshots can still be played under other rules, such as another order.
    levels = baselines[0] if alike and all(each == baselines[0] for each in baselines) else {}
    yield dots(
        "results",
        "Trained policies on unseen snapshots",
        {group.label: group.estimate(measure) for group in groups}
        | {f"baseline: {name}": level for name, level in levels.items()},
        column.heading,
        OVER_SEEDS,
        factor=column.factor,
    )
    yield from _curves(groups, measure, dict(list(levels.items())[:2]))
    yield _paired(groups, settings, measure)
    yield from _overhead(groups)
    yield _settings(groups, settings)
    yield _provenance(groups)


def _baselines(run: RunFolder, measure: str) -> dict[str, float]:
    """Best first. The optimum is left out: it is solved on fewer snapshots."""
    policies = run.summary["policies"]
    means = {
        name: each[measure]["mean"]
        for name, each in policies.items()
        if name not in (LEARNER, "optimal")
    }
    return dict(sorted(means.items(), key=lambda item: -item[1]))


def _curves(groups: Sequence[Group], measure: str, levels: dict[str, float]) -> Iterator[Chart]:
    wanted = [(measure, "checks"), *((each, "metrics") for each in _CURVES)]
    for key, source in wanted:
        column, greedy = COLUMNS.get(key, Column(key, key)), source == "checks"
        series = [each for group in groups if (each := curve(group, key, source)).x]  # type: ignore[arg-type]
        how = "greedy checks in training" if greedy else "training episodes, with exploration on"
        # More lines than colours could not be told apart, so they go on further charts.
        for page, start in enumerate(range(0, len(series), len(COLOURS)), start=1):
            stage = "greedy" if greedy else "training"
            yield lines(
                f"{stage}-{key}" + (f"-{page}" if page > 1 else ""),
                f"{stage.title()}: {column.heading}" + (f", part {page}" if page > 1 else ""),
                series[start : start + len(COLOURS)],
                "training steps",
                column.heading,
                f"Measured in {how}. {OVER_SEEDS}",
                levels=levels if key == measure else None,
                factor=column.factor,
            )


def _paired(groups: Sequence[Group], settings: Sequence[Settings], measure: str) -> Table:
    """Each variant against the first one that met the same snapshots, and against its baselines."""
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
                "variant": groups[ours].label,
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
            add(index, LEARNER, first, groups[first].label)
    for index, group in enumerate(groups):
        rivals = list(_baselines(group.runs[0], measure))[: None if len(groups) == 1 else 1]
        for name in (*rivals, *{"optimal"}.intersection(group.runs[0].summary["policies"])):
            add(index, name, index, f"baseline: {name}")
    factor = COLUMNS[measure].factor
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
        f"Differences in {COLUMNS[measure].heading}, with 95% intervals. The one over snapshots "
        "tells these very policies apart; a claim about a method needs the one over seeds. "
        "Variants that met different snapshots are not paired."
    )
    return Table("paired", "Paired differences on the same snapshots", columns, rows, caption)


def _overhead(groups: Sequence[Group]) -> Iterator[Part]:
    def over_seeds(group: Group, *keys: str) -> Cell:
        def found(run: RunFolder) -> float | None:
            value = run.summary
            for key in keys:
                value = (value or {}).get(key)  # type: ignore[assignment]
            return value  # type: ignore[return-value]

        return group.estimate(found)

    paper = Column("paper_bytes_per_step", "whole float32 tuples, bytes a step", decimals=0)
    rows = [
        {
            "variant": group.label,
            paper.key: over_seeds(group, "exchange", "paper", "bytes_per_step"),
        }
        | {column.key: over_seeds(group, "exchange", column.key) for column in _TRAFFIC}
        for group in groups
    ]
    columns = [each for each in (*_TRAFFIC, paper) if any(row[each.key] for row in rows)]
    caption = f"Summed over links. A step is one decision in one lane. {OVER_SEEDS}"
    yield Table("overhead", "Learning traffic", [Column("variant"), *columns], rows, caption)
    if len(groups) > 1:
        traffic = {group.label: group.estimate("wire_bytes_per_step") for group in groups}
        yield dots("overhead", "Learning traffic a step", traffic, "wire bytes a step", caption)
    kinds = dict.fromkeys(kind for group in groups for kind in group.runs[0].summary["traffic"])
    yield Table(
        "traffic",
        "Traffic by kind",
        [Column("variant"), *(Column(f"{kind}_bytes", f"{kind}, MB", 1e-6) for kind in kinds)],
        [
            {"variant": group.label}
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
        {"variant": group.label} | {key: text(own.get(key)) for key in keys}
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
            "variant": group.label,
            "algorithm": run.scenario.train.algorithm,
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
