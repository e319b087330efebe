"""What each variant achieves against the bytes that it sends."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from fogran.columns import Cell, Column
from fogran.experiments.groups import DECISION_BYTES, OVER_SEEDS, TRAINING_BYTES, Group, board_of
from fogran.experiments.report.charts import (
    GREY,
    Chart,
    height_with_legend,
    intervals,
    legend,
    look,
    split,
)
from fogran.experiments.report.gather import worlds
from fogran.experiments.tables import Table

_MOST_NAMED = 16
_COSTS = {
    TRAINING_BYTES: ("bytes", "Bytes that are spent once, in training."),
    DECISION_BYTES: ("decision-bytes", "Bytes that trained agents spend at every decision."),
}


def frontier(points: Sequence[tuple[float, float]]) -> list[bool]:
    """For each (cost, quality), whether no other is as good in both and better in one."""
    return [
        not any(
            other != (cost, quality) and other[0] <= cost and other[1] >= quality
            for other in points
        )
        for cost, quality in points
    ]


def against_bytes(
    groups: Sequence[Group], costs: Iterable[Column] = tuple(_COSTS)
) -> Iterator[Chart | Table]:
    """A frontier for each world that several variants met: across worlds it would mean nothing."""
    headline = board_of(groups).headline
    rivals = [alike for alike in worlds(groups) if len(alike) > 1]
    for cost in costs:
        name, about = _COSTS[cost]
        rows: list[dict[str, Cell]] = []
        for alike in rivals or [list(groups)]:
            known = [group for group in alike if group.estimate(cost.key)]
            if len(known) < 2 or not any(group.mean(cost.key) for group in known):
                continue
            best = _on_frontier(known, cost, headline) if rivals else [False] * len(known)
            how = (
                "The frontier joins the means that no other beats in both; mind the intervals."
                if rivals
                else "These variants met different networks, so no frontier is drawn."
            )
            yield Chart(
                f"{headline.key}-against-{name}",
                f"{headline.title} against {cost.title}",
                _Scatter(known, best, cost, headline, with_baseline=bool(rivals)).draw,
                f"{about} {how} {OVER_SEEDS}",
                height_with_legend([group.name for group in known[:_MOST_NAMED]]),
            )
            rows += [
                {"variant": group.name}
                | {column.key: group.estimate(column.key) for column in (*_COSTS, headline)}
                for group, on in zip(known, best, strict=True)
                if on
            ]
        if rows:
            columns = [Column("variant"), headline, *_COSTS]
            title = f"The frontier of {cost.title}"
            caption = f"{about} Each world has its own frontier. {OVER_SEEDS}"
            yield Table(f"frontier-of-{name}", title, columns, rows, caption)


def _on_frontier(groups: Sequence[Group], cost: Column, quality: Column) -> list[bool]:
    """A central learner is billed nothing for what it reads, so it cannot be on the frontier."""
    billed = [group for group in groups if not group.central]
    best = iter(frontier([(group.mean(cost.key), group.mean(quality.key)) for group in billed]))
    return [not group.central and next(best) for group in groups]


class _Scatter:
    def __init__(
        self,
        groups: Sequence[Group],
        on_frontier: Sequence[bool],
        cost: Column,
        quality: Column,
        with_baseline: bool,
    ) -> None:
        self._groups, self._on_frontier = groups, np.array(on_frontier)
        self._cost, self._quality, self._with_baseline = cost, quality, with_baseline

    def draw(self, figure: Figure) -> None:
        groups, quality, axes = self._groups, self._quality, figure.subplots()
        costs = split([group.estimate(self._cost.key) for group in groups])[0]
        values = [group.estimate(quality.key) for group in groups]
        means, reach = intervals(values, quality.factor, quality.bounds)
        # Of too many to tell apart, those on the frontier are named first.
        named = sorted(np.argsort(~self._on_frontier, kind="stable")[:_MOST_NAMED])
        keys: list[tuple[str, Artist]] = []
        for row, group in enumerate(groups):
            colour, marker, _ = look(len(keys)) if row in named else (GREY, ".", "")
            point, *_ = axes.errorbar(
                costs[row], means[row], reach[:, [row]], fmt=marker, c=colour, lw=0.8, ms=6
            )
            keys += [(group.name, point)] * (row in named)
        if self._on_frontier.any():
            edge = sorted(np.flatnonzero(self._on_frontier), key=costs.__getitem__)
            (line,) = axes.plot(
                costs[edge], means[edge], "o-k", lw=0.8, ms=12, mfc="none", ds="steps-post"
            )
            keys.append(("frontier", line))
        if self._with_baseline:
            for name, level in list(groups[0].baseline_means(quality.key).items())[:1]:
                line = axes.axhline(level * quality.factor, c=GREY, ls="--", lw=0.9)
                keys.append((f"{name}, untrained", line))
        axes.set(xlabel=self._cost.title, ylabel=quality.title)
        _scale_from_zero(axes, costs[costs > 0].min(), costs.max())
        legend(figure, keys)


def _scale_from_zero(axes: Axes, least: float, most: float) -> None:
    """Logarithmic, but with a place for a variant that sends nothing."""
    first = 10.0 ** np.floor(np.log10(least))
    axes.set_xscale("symlog", linthresh=first, linscale=0.4)
    axes.set_xlim(-0.15 * first, 1.5 * most)
    decades = first * 10.0 ** np.arange(np.log10(1.5 * most / first))
    ticks = np.outer(decades, (1, 2, 5) if len(decades) < 4 else 1).ravel()
    axes.set_xticks([0, *ticks[ticks < 1.5 * most]])
    axes.xaxis.set_major_formatter(lambda x, _: EngFormatter(sep="")(x) if x >= 1 else f"{x:g}")
