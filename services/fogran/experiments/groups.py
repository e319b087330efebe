"""Runs that differ only in their seed, and the figures that sum them up."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fogran.arrays import LEARNER, Row
from fogran.columns import NOT_NEGATIVE, SHARE, Cell, Column
from fogran.experiments.standings import CENTRAL_NOTE, OPTIMAL, OPTIMUM_SHARE, Standings, marked
from fogran.experiments.tables import Table
from fogran.plugins import lookup, names
from fogran.scoreboard import Scoreboard, scoreboard_of
from fogran.statistics import Estimate, estimate
from fogran.storage.folder import RunFolder

TRAINING_BYTES = Column(
    "wire_bytes_per_step", "training bytes a step", decimals=1, bounds=NOT_NEGATIVE
)
DECISION_BYTES = Column(
    "decision_bytes_per_step", "bytes a decision once trained", decimals=1, bounds=NOT_NEGATIVE
)
USABLE_SHARE = Column("usable_tuples_share", "of usable tuples sent, %", 100, 1, bounds=SHARE)
# What a run of any problem may have.
_COMMON = (
    *(OPTIMUM_SHARE, TRAINING_BYTES, DECISION_BYTES, USABLE_SHARE),
    Column("payload_bytes_per_step", "payload bytes a step", decimals=1, bounds=NOT_NEGATIVE),
    Column("tuples_per_step", "tuples a step", bounds=NOT_NEGATIVE),
    Column("steps", decimals=0, bounds=NOT_NEGATIVE),
    Column("updates", decimals=0, bounds=NOT_NEGATIVE),
    Column("reward"),
    Column("loss", decimals=3),
    Column("exploration", bounds=NOT_NEGATIVE),
)
# For the studies, which know their problem.
COLUMNS = {
    column.key: column
    for name in names("problem")
    for column in (*_COMMON, *lookup("problem", name).scoreboard.columns.values())
}
MAIN_SHOWN = 3  # a row with more intervals would not fit a page
OVER_SEEDS = "Means over training seeds, with Student's 95% interval over them."
Figure = str | Callable[[RunFolder], float | None]  # a key of `figures_of`, or a run's function


@dataclass(frozen=True)
class Group:
    label: str
    runs: Sequence[RunFolder]  # finished ones, in the order of their seeds
    variant: str = ""
    point: dict[str, Any] = field(default_factory=dict)  # its place in a sweep's grid

    @cached_property
    def standings(self) -> list[Standings]:
        return [Standings.of(run) for run in self.runs]

    @cached_property
    def metrics(self) -> list[list[Row]]:
        return [run.metrics() for run in self.runs]

    @cached_property
    def checks(self) -> list[list[Row]]:
        return [run.checks() for run in self.runs]

    @property
    def central(self) -> bool:
        return any(LEARNER in run.summary.get("central", ()) for run in self.runs)

    @property
    def name(self) -> str:
        """The label as tables and figures show it."""
        return marked(self.label, self.central)

    @cached_property
    def figures(self) -> list[dict[str, float | None]]:
        return [figures_of(run) for run in self.runs]

    def values(self, figure: Figure) -> dict[int, float | None]:
        """By seed."""
        return {
            run.summary["seed"]: known.get(figure) if isinstance(figure, str) else figure(run)
            for run, known in zip(self.runs, self.figures, strict=True)
        }

    def estimate(self, figure: Figure) -> Estimate | None:
        """None unless every seed has the figure: a mean of the lucky ones would mislead."""
        values = list(self.values(figure).values())
        return None if not values or None in values else estimate(values)  # type: ignore[arg-type]

    def mean(self, figure: Figure) -> float:
        """NaN unless every seed has the figure."""
        mean = (self.estimate(figure) or {}).get("mean")
        return math.nan if mean is None else mean

    def baseline(self, policy: str, measure: str) -> Estimate | None:
        """With its interval over snapshots, or over seeds if faults left them unlike networks."""
        first, *others = found = [
            run.summary["policies"].get(policy, {}).get(measure) for run in self.runs
        ]
        if None in found:
            return None
        return (
            first
            if all(each == first for each in others)
            else estimate([each["mean"] for each in found])
        )

    def baseline_means(self, measure: str) -> dict[str, float]:
        """By the rules' labels, the one with the best headline first."""
        standings = self.standings[0]
        return {
            standings.label(name): mean
            for name in standings.baselines
            if (mean := (self.baseline(name, measure) or {}).get("mean")) is not None
        }

    def gain_over(self, other: "Group", figure: Figure) -> Estimate:
        """The mean difference, over the seeds that both have; none if one lacks the figure."""
        ours, theirs = self.values(figure), other.values(figure)
        pairs = np.array([(ours[seed], theirs[seed]) for seed in ours if seed in theirs], float)
        differences = pairs.reshape(-1, 2) @ [1, -1]
        return estimate(differences if np.isfinite(differences).all() else [])


def board_of(groups: Sequence[Group]) -> Scoreboard:
    """For groups of one problem, with the figures that all problems share."""
    board = scoreboard_of(*(group.runs[0].scenario for group in groups if group.runs))
    common = (column for column in _COMMON if column.key not in board.columns)
    return replace(board, others=(*board.others, *common))


def figures_of(run: RunFolder) -> dict[str, float | None]:
    """The trained policy's measures, and what it cost to train and to use."""
    summary, exchange = run.summary, run.summary["exchange"]
    figures = {name: each["mean"] for name, each in summary["policies"][LEARNER].items()}
    if OPTIMAL in summary["policies"]:
        figures[OPTIMUM_SHARE.key] = Standings.of(run).optimum_share(LEARNER)
    figures |= lookup("problem", summary["problem"]).scoreboard.from_summary(summary)
    figures |= {key: summary[key] for key in ("steps", "updates") if key in summary}
    for key in ("tuples_per_step", "payload_bytes_per_step", "wire_bytes_per_step"):
        figures[key] = exchange[key]
    if usable := exchange.get("usable_tuples_sent_if_all"):
        figures[USABLE_SHARE.key] = exchange["tuples_sent"] / usable
    if "evaluation" in summary:
        figures[DECISION_BYTES.key] = summary["evaluation"]["wire_bytes_per_step"]
    return figures


def figure_keys(groups: Sequence[Group]) -> list[str]:
    return list(dict.fromkeys(key for group in groups for each in group.figures for key in each))


def summary_table(name: str, groups: Sequence[Group], title: str = "Results") -> Table:
    """The CSV has every figure and a column for each key of the grid; other forms, a few."""
    keys = figure_keys(groups)
    grid = dict.fromkeys(key for group in groups for key in group.point)
    boards = [board_of(alike) for alike in by_problem(groups).values()]
    main = (column for board in boards for column in board.main[:MAIN_SHOWN])
    shown = {
        column.key: column
        for column in (*main, OPTIMUM_SHARE, TRAINING_BYTES, DECISION_BYTES)
        if column.key in keys
    }
    columns = [
        Column("variant"),
        *(Column(key, csv_only=True) for key in grid),
        Column("seeds", decimals=0),
        *shown.values(),
        *(Column(key, csv_only=True) for key in keys if key not in shown),
    ]
    rows: list[dict[str, Cell]] = [
        {
            "variant": group.name,
            "seeds": len(group.runs),
            **{
                key: value if isinstance(value, int | float) else str(value)
                for key, value in group.point.items()
            },
            **{key: group.estimate(key) for key in keys},
        }
        for group in groups
    ]
    notes = [OVER_SEEDS, "A figure that some seed lacks is left out."]
    notes += [board.optimum_note for board in boards if OPTIMUM_SHARE.key in keys]
    notes += [CENTRAL_NOTE] * any(group.central for group in groups)
    return Table(name, title, columns, rows, " ".join(notes))


def by_problem(groups: Sequence[Group]) -> dict[str, list[Group]]:
    """Without the groups that have no finished run."""
    found: dict[str, list[Group]] = {}
    for group in groups:
        if group.runs:
            found.setdefault(group.runs[0].summary["problem"], []).append(group)
    return found
