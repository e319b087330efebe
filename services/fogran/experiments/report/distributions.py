"""How a value, such as rate or delay, is spread over the UEs."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fogran.arrays import LEARNER, Array
from fogran.columns import Column
from fogran.experiments.groups import Group, board_of
from fogran.experiments.report.charts import (
    GREY,
    LEVEL_DASHES,
    Chart,
    height_with_legend,
    legend,
    look,
    pages,
)
from fogran.experiments.report.gather import worlds

_CAPTION = (
    "Over every UE of every evaluation snapshot and seed. A UE that is not served has rate 0 and "
    "never gets its file."
)


def distributions(groups: Sequence[Group]) -> Iterator[str | Chart]:
    per_ue = board_of(groups).per_ue
    kept = [group for group in groups if all(LEARNER in run.distributions() for run in group.runs)]
    if per_ue and (lacking := [group.label for group in groups if group not in kept]):
        yield f"These runs kept no distributions, as none did before 0.3.0: {'; '.join(lacking)}."
    for column in per_ue:
        for page in pages(kept):
            trained = {group.name: _pooled(group, LEARNER, column) for group in page}
            standings = page[0].standings[0]
            best = standings.baselines[:2] if len(worlds(page)) == 1 else []
            rules = {standings.label(name): _pooled(page[0], name, column) for name in best}
            yield Chart(
                f"distribution-{column.key}",
                f"Distribution: {column.title}",
                partial(_draw, trained, rules, column),
                _CAPTION,
                height_with_legend([*trained, *rules]),
            )


def _pooled(group: Group, policy: str, column: Column) -> Array:
    """Each quantile stands for as many UEs as any other, so the seeds' can simply be merged."""
    quantiles = [run.distributions()[policy][column.key] for run in group.runs]
    return np.sort(np.concatenate(quantiles)) * column.factor


def _draw(
    trained: Mapping[str, Array], rules: Mapping[str, Array], column: Column, figure: Figure
) -> None:
    axes, keys = figure.subplots(), []
    styles: list[dict[str, Any]] = [
        *({"c": look(index).colour, "ls": look(index).dashes} for index in range(len(trained))),
        *({"c": GREY, "ls": (0, dashes), "lw": 0.9} for dashes in LEVEL_DASHES[: len(rules)]),
    ]
    curves = [*trained.items(), *rules.items()]
    end = max(values[np.isfinite(values)].max(initial=0) for _, values in curves)
    for (label, values), style in zip(curves, styles, strict=True):
        finite = values[np.isfinite(values)]
        shares = 100 * np.arange(len(finite) + 1) / len(values)
        (line,) = axes.step([0, *finite, end], [*shares, shares[-1]], where="post", **style)
        keys.append((label, line))
    axes.set(xlabel=column.title, ylabel="UEs at or below, %", ylim=(0, 101))
    legend(figure, keys)
