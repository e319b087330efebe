"""A measure against each swept setting, with the baselines at every point."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fogran.columns import Column
from fogran.experiments.groups import OVER_SEEDS, Group
from fogran.experiments.report.charts import (
    GREY,
    LEVEL_DASHES,
    MARKERS,
    Chart,
    Series,
    height_with_legend,
    legend,
    pages,
    plot_series,
    scale,
    shortened,
)
from fogran.experiments.standings import marked

Line = dict[str, Group]  # groups that differ in one setting alone, by its value as text


def against_settings(groups: Sequence[Group], measures: Sequence[Column]) -> Iterator[Chart]:
    for key in dict.fromkeys(key for group in groups for key in group.point):
        for column in measures:
            for alike in _sharing_baselines(_lines(groups, key), column.key):
                for page in pages(list(alike.items())):
                    yield _chart(key, column, dict(page))


def _lines(groups: Sequence[Group], key: str) -> dict[str, Line]:
    lines: dict[str, Line] = {}
    for group in groups:
        if key in group.point:
            rest = [f"{other}={value}" for other, value in group.point.items() if other != key]
            label = ", ".join(filter(None, (group.variant, *rest))) or "trained"
            if key != "train.algorithm":
                label = marked(label, group.central)
            lines.setdefault(label, {})[str(group.point[key])] = group
    return {label: line for label, line in lines.items() if len(line) > 1}


def _sharing_baselines(lines: Mapping[str, Line], measure: str) -> list[dict[str, Line]]:
    """Lines go on one chart only if they have the same baselines at every point."""
    charts: dict[str, dict[str, Line]] = {}
    for label, line in lines.items():
        baselines = {value: group.baseline_means(measure) for value, group in line.items()}
        charts.setdefault(repr(baselines), {})[label] = line
    return list(charts.values())


def _chart(key: str, column: Column, lines: Mapping[str, Line]) -> Chart:
    first = next(iter(lines.values()))
    values: list[Any] = [group.point[key] for group in first.values()]
    if all(isinstance(each, int | float) and not isinstance(each, bool) for each in values):
        places, names = dict(sorted(zip(first, values, strict=True), key=lambda at: at[1])), None
    else:
        places = {text: place for place, text in enumerate(first)}
        names = [marked(text, key == "train.algorithm" and first[text].central) for text in first]
    x = list(places.values())
    trained = [
        Series(label, x, [line[at].estimate(column.key) for at in places], column.bounds)
        for label, line in lines.items()
    ]
    means = [first[at].baseline_means(column.key) for at in places]
    rules = [
        Series(name, x, [each.get(name) for each in means])
        for name in dict.fromkeys(name for each in means for name in each)
    ]
    caption = OVER_SEEDS + " Grey lines are the untrained rules, scored at each point." * bool(
        rules
    )
    return Chart(
        f"{column.key}-against-{key}",
        f"{column.title} against {key}"
        + (f" ({', '.join(lines)})" * (len(lines) == 1 and "trained" not in lines)),
        partial(_draw, trained, rules, names, key, column),
        caption,
        height_with_legend([each.label for each in (*trained, *rules)]),
    )


def _draw(
    trained: Sequence[Series],
    rules: Sequence[Series],
    names: Sequence[str] | None,
    key: str,
    column: Column,
    figure: Figure,
) -> None:
    axes, x, keys = figure.subplots(), np.array(trained[0].x), []
    for index, series in enumerate(trained):
        if names:  # side by side and not joined, since nothing lies between two names
            shift = 0.08 * (index - (len(trained) - 1) / 2)
            series = Series(series.label, list(x + shift), series.y, series.bounds)
        keys.append((series.label, plot_series(axes, series, index, column.factor, not names)))
    for index, series in enumerate(rules):
        (line,) = axes.plot(
            x,
            np.array(series.y, float) * column.factor,
            c=GREY,
            lw=0.8,
            ls=(0, LEVEL_DASHES[index % len(LEVEL_DASHES)]),
            marker=MARKERS[index % len(MARKERS)],
            mfc="white",
            ms=4,
            zorder=1.8,
        )
        keys.append((series.label, line))
    axes.set(xlabel=key, ylabel=column.title)
    if names:
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len("".join(names)) > 60 else {}
        axes.set_xticks(x, list(map(shortened, names)), **slant)
        axes.set_xlim(-0.5, len(x) - 0.5)
    else:
        scale(axes, "x", log=0 < 50 * x.min() <= x.max())
        if x.dtype.kind == "i" and len(x) <= 10:
            axes.set_xticks(x)
    legend(figure, keys)
