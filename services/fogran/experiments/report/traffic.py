"""The bytes that each variant sent, in training and once trained."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from fogran.columns import NOT_NEGATIVE, Cell, Column
from fogran.experiments.groups import (
    DECISION_BYTES,
    OVER_SEEDS,
    TRAINING_BYTES,
    USABLE_SHARE,
    Group,
)
from fogran.experiments.report.charts import Chart, dots
from fogran.experiments.tables import Table
from fogran.storage.folder import RunFolder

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


def traffic(groups: Sequence[Group]) -> Iterator[Chart | Table]:
    paper = Column("paper_bytes_per_step", "the paper's J(J−1), bytes a step", decimals=0)
    rows = [
        {
            "variant": group.name,
            paper.key: _over_seeds(group, "exchange", "paper", "bytes_per_step"),
        }
        | {column.key: _over_seeds(group, "exchange", column.key) for column in _TRAFFIC}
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
        costs = {group.name: group.estimate("wire_bytes_per_step") for group in groups}
        yield dots(
            "overhead",
            "Learning traffic a step",
            costs,
            TRAINING_BYTES.title,
            OVER_SEEDS,
            bounds=NOT_NEGATIVE,
        )
    caption = "Wire bytes of all of training. Content and placement cover lane 0 only."
    yield from _by_topic("traffic", "Traffic by topic", caption, groups, "traffic")
    title, caption = "Traffic while being scored", "Wire bytes of the final evaluation."
    yield from _by_topic("evaluation-traffic", title, caption, groups, "evaluation", "traffic")


def _by_topic(
    name: str, title: str, caption: str, groups: Sequence[Group], *keys: str
) -> Iterator[Table]:
    runs = [run for group in groups for run in group.runs]
    topics = dict.fromkeys(topic for run in runs for topic in _found(run, keys) or ())
    columns = [
        Column(f"{topic}_bytes", f"{topic}, kB", 1e-3, 1, bounds=NOT_NEGATIVE) for topic in topics
    ]
    rows = [
        {"variant": group.name}
        | {f"{topic}_bytes": _over_seeds(group, *keys, topic, "wire_bytes") for topic in topics}
        for group in groups
    ]
    if topics:
        yield Table(name, title, [Column("variant"), *columns], rows, caption)


def _over_seeds(group: Group, *keys: str) -> Cell:
    return group.estimate(lambda run: _found(run, keys))


def _found(run: RunFolder, keys: Sequence[str]) -> Any:
    """What the keys lead to in the run's summary, or None."""
    value: Any = run.summary
    for key in keys:
        value = (value or {}).get(key)
    return value
