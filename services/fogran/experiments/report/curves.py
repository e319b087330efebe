"""Learning curves, with the faults and changes that the runs met."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from fogran.arrays import LEARNER
from fogran.experiments.events import events_of
from fogran.experiments.groups import MAIN_SHOWN, OVER_SEEDS, Group, board_of
from fogran.experiments.report.charts import Chart, EventMark, curve, lines, pages
from fogran.scoreboard import Scoreboard

_MOST_OTHERS = 20


def curves(groups: Sequence[Group], levels: Mapping[str, float]) -> Iterator[str | Chart]:
    """`levels` go beside the headline's curves."""
    board = board_of(groups)
    others = _other_columns(groups, board)
    training = *(column.key for column in board.main[:MAIN_SHOWN]), *others[:_MOST_OTHERS]
    wanted: list[tuple[str, Literal["metrics", "checks"]]] = [(board.headline.key, "checks")]
    wanted += [(key, "metrics") for key in training]
    for key, source in wanted:
        column, greedy = board.column(key), source == "checks"
        stage = "greedy" if greedy else "training"
        how = "greedy checks in training" if greedy else "training episodes, with exploration on"
        drawn = [(group, series) for group in groups if (series := curve(group, key, source)).x]
        for page in pages(drawn):
            marks = _marks([group for group, _ in page])
            yield lines(
                f"{stage}-{key}",
                f"{stage.title()}: {column.title}",
                [series for _, series in page],
                "training steps",
                column.title,
                f"Measured in {how}. {OVER_SEEDS}"
                + " Upright lines are events, and outages that ended are shaded." * bool(marks),
                levels=levels if column == board.headline else None,
                marks=marks,
                factor=column.factor,
            )
    if left_out := others[_MOST_OTHERS:]:
        yield f"These columns of metrics.csv are not drawn: {', '.join(left_out)}."


def _other_columns(groups: Sequence[Group], board: Scoreboard) -> list[str]:
    """Those of metrics.csv that are no measure of the problem: the loss, and agents' own."""
    columns: dict[str, None] = {}
    for group in groups:
        measures = group.runs[0].summary["policies"][LEARNER]
        for rows in group.metrics:
            columns |= {key: None for row in rows[-1:] for key in row if key not in measures}
    return [key for key in columns if not re.fullmatch(f"tick|step|{board.uncharted}", key)]


def _marks(groups: Sequence[Group]) -> list[EventMark]:
    """An event that only some of the runs met says so."""
    runs = [run for group in groups for run in group.runs]
    met = [{(each.text, each.step, each.until_step) for each in events_of(run)} for run in runs]
    marks = []
    for event in sorted(set().union(*met), key=lambda each: (each[1], each[0])):
        text, step, until_step = event
        count = sum(event in each for each in met)
        some = f" ({count} of {len(runs)} runs)" if count < len(runs) else ""
        marks.append(EventMark(text + some, step, until_step))
    return marks
