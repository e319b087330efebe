"""Runs that differ only in their seed, and the figures that sum them up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fogran.arrays import LEARNER
from fogran.experiments.tables import Cell, Column, Table
from fogran.statistics import Estimate, estimate, share_of_optimum
from fogran.storage.folder import RunFolder

COLUMNS = {
    column.key: column
    for column in (
        Column("served", "UEs served"),
        Column("success", "success, %", 100),
        Column("mean_rate_bps", "mean rate, Mb/s", 1e-6),
        Column("optimum_share", "of optimum, %", 100, 1),
        Column("steps_to_99", "steps to 99%", decimals=0),
        Column("power_per_ue_w", "power per UE, W", decimals=1),
        Column("delay_s", "delay, ms", 1e3, 1),
        Column("sum_rate_bps", "sum rate, Mb/s", 1e-6, 0),
        Column("fairness", "Jain's index"),
        Column("cache_hit_share", "cache hits, %", 100, 1),
        Column("wire_bytes_per_step", "wire bytes a step", decimals=1),
        Column("tuples_per_step", "tuples a step"),
        Column("updates", "updates", decimals=0),
    )
}
_SHOWN = (
    *("served", "success", "mean_rate_bps", "optimum_share", "steps_to_99", "power_per_ue_w"),
    *("delay_s", "wire_bytes_per_step"),
)
OVER_SEEDS = "Means over training seeds, with Student's 95% interval over them."
Figure = str | Callable[[RunFolder], float | None]  # a key of `figures_of`, or a run's function


@dataclass(frozen=True)
class Group:
    label: str
    runs: Sequence[RunFolder]  # finished ones, in the order of their seeds
    variant: str = ""
    point: dict[str, Any] = field(default_factory=dict)  # its place in a sweep's grid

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

    def gain_over(self, other: "Group", figure: Figure) -> Estimate:
        """The mean difference, over the seeds that both have; none if one lacks the figure."""
        ours, theirs = self.values(figure), other.values(figure)
        pairs = np.array([(ours[seed], theirs[seed]) for seed in ours if seed in theirs], float)
        differences = pairs.reshape(-1, 2) @ [1, -1]
        return estimate(differences if np.isfinite(differences).all() else [])


def headline(run: RunFolder) -> str:
    return "served" if run.summary["problem"] == "association" else "success"


def figures_of(run: RunFolder) -> dict[str, float | None]:
    """The trained policy's measures, and what training cost."""
    summary = run.summary
    figures = {name: each["mean"] for name, each in summary["policies"][LEARNER].items()}
    if "optimal" in summary["policies"]:
        figures["optimum_share"] = optimum_share(run, LEARNER)
    if "deliveries" in summary:
        figures["peer_queueing_s"] = summary["deliveries"]["peer_queueing_s"]
    return (
        figures
        | {key: summary[key] for key in ("steps_to_99", "steps", "updates") if key in summary}
        | {
            f"{key}_per_step": summary["exchange"][f"{key}_per_step"]
            for key in ("tuples", "payload_bytes", "wire_bytes")
        }
    )


def optimum_share(run: RunFolder, policy: str) -> float | None:
    return share_of_optimum(run.scores(), policy)


def summary_table(name: str, groups: Sequence[Group], title: str = "Results") -> Table:
    """The CSV has every figure and a column for each key of the grid; other forms, a few."""
    keys = dict.fromkeys(key for group in groups for each in group.figures for key in each)
    grid = dict.fromkeys(key for group in groups for key in group.point)
    columns = [
        Column("variant"),
        *(Column(key, csv_only=True) for key in grid),
        Column("seeds", decimals=0),
        *(COLUMNS[key] for key in _SHOWN if key in keys),
        *(Column(key, csv_only=True) for key in keys if key not in _SHOWN),
    ]
    rows: list[dict[str, Cell]] = [
        {
            "variant": group.label,
            "seeds": len(group.runs),
            **{
                key: value if isinstance(value, int | float) else str(value)
                for key, value in group.point.items()
            },
            **{key: group.estimate(key) for key in keys},
        }
        for group in groups
    ]
    caption = f"{OVER_SEEDS} A figure that some seed lacks is left out."
    return Table(name, title, columns, rows, caption)
