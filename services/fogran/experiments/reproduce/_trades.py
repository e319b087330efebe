"""What each strategy and codec buys for its bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from fogran.columns import NOT_NEGATIVE
from fogran.experiments.groups import COLUMNS, OVER_SEEDS, Group
from fogran.experiments.report import Chart, Column, Series, Table, curve, lines
from fogran.experiments.report.charts import COLOURS, GREY, MARKERS, intervals, legend, scale, split
from fogran.experiments.report.frontier import frontier
from fogran.experiments.tables import Cell

Row = dict[str, Cell]
_BYTES = "wire_bytes_per_step"
_UNEVEN = "Each point rests on its own row's seeds, so those with few seeds are rough."


def mean(group: Group, figure: str, seeds: Sequence[int] | None = None) -> float:
    values = group.values(figure)
    return float(np.mean([values[seed] for seed in seeds or values]))  # type: ignore[arg-type]


def steps_to(series: Series, level: float) -> float | None:
    """Where the curve first reaches the level, between the two checks around it."""
    means, _ = split(series.y)
    reached = np.flatnonzero(means >= level)
    if not len(reached):
        return None
    around = slice(max(reached[0] - 1, 0), reached[0] + 1)
    return float(np.interp(level, means[around], series.x[around]))


def trade_rows(groups: Sequence[Group]) -> list[Row]:
    """The first group exchanges nothing, and the second everything."""
    alone, full = groups[:2]
    rows: list[Row] = []
    for group in groups:
        seeds = list(group.values("served"))
        gain = mean(full, "served", seeds) - mean(alone, "served", seeds)
        own_gain = mean(group, "served") - mean(alone, "served", seeds)
        rows.append(
            {
                "exchange": group.label,
                "seeds": len(seeds),
                "updates": mean(group, "updates"),
                "served": group.estimate("served"),
                "gain": None if group is alone else group.gain_over(alone, "served"),
                "against_all": None if group is full else group.gain_over(full, "served"),
                "gain_kept": own_gain / gain if gain > 0 else None,
                _BYTES: mean(group, _BYTES),
                "bytes_share": mean(group, _BYTES) / mean(full, _BYTES),
            }
        )
    return rows


def trade_table(
    name: str, title: str, groups: Sequence[Group], rows: Sequence[Row], *more: Column
) -> Table:
    columns = (
        *(Column("exchange"), Column("seeds", decimals=0), COLUMNS["updates"], COLUMNS["served"]),
        *(Column("gain", "gain over none"), Column("against_all", f"against {groups[1].label}")),
        *(COLUMNS[_BYTES], Column("bytes_share", f"bytes, % of {groups[1].label}", 100, 1), *more),
    )
    caption = (
        f"{OVER_SEEDS} Differences use the seeds that both rows have; the rest, its own. "
        "Strategy all sends every tuple that its receiver can use, over the links that exist."
    )
    return Table(name, title, columns, rows, caption)


def scarce_trades(groups: Sequence[Group]) -> Iterator[Chart | Table]:
    rows = trade_rows(groups)
    curves = [curve(group, "served", "checks") for group in groups]
    level = float(split(curves[0].y)[0][-1])
    on_frontier = frontier([(mean(group, _BYTES), mean(group, "served")) for group in groups])
    for row, series, best in zip(rows, curves, on_frontier, strict=True):
        row |= {"steps_to_quality": steps_to(series, level), "frontier": "yes" if best else ""}
    quality = (
        f"Steps to quality: until the mean greedy curve first reaches {level:.2f} served, "
        "where learning without exchange ends."
    )
    yield trade_table(
        "scarce",
        "Scarce experience: every strategy and codec",
        groups,
        rows,
        Column("gain_kept", "gain kept, %", 100, 0),
        Column("steps_to_quality", "steps to quality", decimals=0),
        Column("frontier"),
    )
    yield _against_bytes("served", "UEs served", groups, rows, 1, OVER_SEEDS)
    yield _against_bytes("steps_to_quality", "steps to quality", groups, rows, -1, quality)
    shown = [
        replace(each, x=each.x[1:], y=each.y[1:])  # the first check comes before any update
        for index, each in enumerate(curves)
        if index < 2 or on_frontier[index]
    ]
    yield lines(
        "scarce-curves",
        "Scarce experience: learning curves of the frontier",
        shown[: len(COLOURS)],
        "training steps",
        "UEs served, greedy",
        OVER_SEEDS,
    )


def _against_bytes(
    key: str, label: str, groups: Sequence[Group], rows: Sequence[Row], sign: int, caption: str
) -> Chart:
    """`sign` is 1 where more is better, and −1 where less is."""
    costs = np.array([row[_BYTES] for row in rows], float)
    means, half_widths = split([row[key] for row in rows])  # type: ignore[misc]
    _, reach = intervals([row[key] for row in rows], 1, NOT_NEGATIVE)  # type: ignore[misc]
    exchanges = [group.runs[0].scenario.exchange for group in groups]  # type: ignore[attr-defined]
    shown = [row for row in range(1, len(rows)) if costs[row] and np.isfinite(means[row])]
    strategies = list(dict.fromkeys(each.strategy for each in exchanges[1:]))
    codecs = list(dict.fromkeys(each.codec for each in exchanges[1:]))

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.set(xlabel="learning traffic, wire bytes a step", ylabel=label)
        marks = {}
        for row in shown:
            strategy, codec = exchanges[row].strategy, exchanges[row].codec
            index = strategies.index(strategy)
            bar = axes.errorbar(
                costs[row],
                means[row],
                reach[:, [row]],
                fmt=MARKERS[index],
                c=COLOURS[index],
                lw=0.6,
                ms=6,
            )
            marks[strategy] = bar[0]
            axes.annotate(
                str(codecs.index(codec) + 1),
                (costs[row], means[row]),
                (5, 4),
                textcoords="offset points",
                fontsize=7,
            )
        best = frontier([(costs[row], sign * means[row]) for row in (0, *shown)])[1:]
        edge = sorted(
            (row for row, on in zip(shown, best, strict=True) if on), key=costs.__getitem__
        )
        (marks["frontier"],) = axes.plot(
            costs[edge],
            means[edge],
            "o-",
            c="black",
            lw=0.8,
            ms=11,
            mfc="none",
            drawstyle="steps-post",
        )
        marks["none"] = axes.axhline(means[0], c=GREY, ls="--", lw=0.9)
        # Set by hand, since it may be that no row reaches the level and nothing is drawn.
        axes.set_xlim(costs[costs > 0].min() / 1.3, costs.max() * 1.3)
        scale(axes, "x", log=True)
        if np.isfinite(half_widths).any():  # or one wide interval would flatten all the rest
            margin = 2 * np.nanmedian(half_widths) + 0.01
            axes.set_ylim(max(np.nanmin(means) - margin, 0), np.nanmax(means) + margin)
        numbered = "   ".join(f"{number} {codec}" for number, codec in enumerate(codecs, start=1))
        axes.set_title(f"Codecs:   {numbered}", fontsize=8)
        legend(figure, list(marks.items()))

    name = f"{key.replace('_', '-')}-against-bytes"
    return Chart(
        name, f"Scarce experience: {label} against bytes", draw, f"{caption} {_UNEVEN}", 4.2
    )
