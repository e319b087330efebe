"""What each way to cooperate serves, and the bytes that it spends once and at every decision."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fogran.columns import NOT_NEGATIVE
from fogran.experiments.groups import COLUMNS, DECISION_BYTES, OVER_SEEDS, TRAINING_BYTES, Group
from fogran.experiments.report import Chart, Column, Table
from fogran.experiments.report.frontier import against_bytes, frontier
from fogran.experiments.standings import CENTRAL_NOTE
from fogran.experiments.tables import Cell
from fogran.problems.association.features.sets import OF_DECISION, OF_SET, sets_of
from fogran.statistics import Estimate, estimate
from fogran.storage.folder import RunFolder
from fogran.storage.state import unpack_state

SILENT, EVERYTHING, DEFAULT = "iddqn", "all, float32", "ma-ddqn (default)"
SHARED_CSI, PLANNER = "shared-csi", "planner"


@dataclass(frozen=True)
class Method(Group):
    family: str = ""
    learns: bool = True  # if not, it needs no training, and has one run

    @property
    def once_bytes(self) -> float:
        """On the wire, in all of training."""
        return self.mean(lambda run: run.summary["exchange"]["wire_bytes"]) if self.learns else 0.0

    @property
    def decision_bytes(self) -> float:
        return self.mean(DECISION_BYTES.key)

    def lead_over(self, other: "Method") -> Estimate:
        """In UEs served, paired by seed. A rule's one figure stands for every seed."""
        if self.learns == other.learns:
            return self.gain_over(other, "served")
        ours, theirs = (np.array(list(each.values("served").values())) for each in (self, other))
        return estimate(ours - theirs)

    @cached_property
    def values_per_tuple(self) -> float:
        """The features that the `sets` network works out from a tuple, as a mean over its own."""
        return self.mean(_values_per_tuple)

    @property
    def feature_bytes(self) -> float:
        """What its usable tuples would cost as float32 features, with no headers."""
        tuples = self.mean(lambda run: run.summary["exchange"]["usable_tuples_sent_if_all"])
        return 4 * self.values_per_tuple * tuples


Methods = Mapping[str, Method]


def gain_kept(method: Method, methods: Methods) -> float | None:
    """Its gain over the silent learner, as a share of that from sharing every tuple."""
    silent = methods[SILENT].mean("served")
    whole = methods[EVERYTHING].mean("served") - silent
    return (method.mean("served") - silent) / whole if whole > 0 and method.learns else None


def decisions_to_overtake(talker: Method, learner: Method) -> float | None:
    """After which the talker has sent more in all. None if it does from the start, or never."""
    behind, gaining = (
        learner.once_bytes - talker.once_bytes,
        talker.decision_bytes - learner.decision_bytes,
    )
    return behind / gaining if behind > 0 and gaining > 0 else None


def trades(name: str, title: str, methods: Methods) -> Iterator[Chart | Table]:
    parts = [_comparison(methods), *_overtaking(methods)]
    learners = [method for method in methods.values() if method.learns]
    for groups, cost in (learners, TRAINING_BYTES), (list(methods.values()), DECISION_BYTES):
        charts = [part for part in against_bytes(groups, [cost]) if isinstance(part, Chart)]
        yield from (_within(name, title, chart) for chart in charts)
    yield from (_within(name, title, table) for table in parts)


def _within(name: str, title: str, part: Chart | Table) -> Chart | Table:
    return replace(part, name=f"{name}-{part.name}", title=f"{title}: {part.title}")


def _comparison(methods: Methods) -> Table:
    everything = methods[EVERYTHING]
    billed = [each for each in methods.values() if each.learns and not each.central]
    points = [(each.once_bytes, each.mean("served")) for each in billed]
    best = [each.label for each, on in zip(billed, frontier(points), strict=True) if on]
    rivals = {"over_silent": SILENT, "over_default": DEFAULT, "over_planner": PLANNER}
    rows: list[dict[str, Cell]] = [
        {
            "method": method.name,
            "family": method.family,
            "seeds": len(method.runs),
            "updates": method.mean("updates"),
            "served": method.estimate("served"),
            **{
                key: None if name == rival else method.lead_over(methods[rival])
                for key, rival in rivals.items()
            },
            "gain_kept": gain_kept(method, methods),
            "once_bytes": method.once_bytes,
            "share_of_features": method.once_bytes / (everything.feature_bytes or math.nan),
            "decision_bytes": method.decision_bytes,
            "frontier": "yes" if name in best else "",
        }
        for name, method in methods.items()
    ]
    columns = (
        *(Column("method"), Column("family"), Column("seeds", decimals=0), COLUMNS["updates"]),
        *(COLUMNS["served"], Column("over_silent", f"over {SILENT}", csv_only=True)),
        *(Column("over_default", "over default"), Column("over_planner", f"over {PLANNER}")),
        Column("gain_kept", "gain kept, %", 100, 0),
        Column("once_bytes", "kB once", 1e-3, 0, bounds=NOT_NEGATIVE),
        Column("share_of_features", csv_only=True),
        *(
            replace(DECISION_BYTES, key="decision_bytes", heading="B a decision"),
            Column("frontier"),
        ),
    )
    caption = (
        f"{OVER_SEEDS} Every learner trains for {everything.mean('steps'):,.0f} steps. The gain is "
        f"that of {EVERYTHING} over {SILENT}. Bytes are those on the wire, over all links, and the "
        "frontier is that of the learners' bytes in training."
    )
    caption += f" {CENTRAL_NOTE}" * any(method.central for method in methods.values())
    return Table("methods", "every method", columns, rows, caption)


def _overtaking(methods: Methods) -> Iterator[Table]:
    scenario = methods[DEFAULT].runs[0].scenario
    rows: list[dict[str, Cell]] = [
        {
            "talker": talker.name,
            "learner": learner.name,
            "decisions": decisions,
            "episodes": decisions / scenario.episode_ticks,
            "lead": talker.lead_over(learner),
        }
        for talker in methods.values()
        for learner in methods.values()
        if (decisions := decisions_to_overtake(talker, learner))
    ]
    columns = (
        *(Column("talker", "this method"), Column("learner", "has sent more than")),
        *(Column("decisions", "after decisions", decimals=0), Column("episodes", decimals=0)),
        Column("lead", "and serves more by"),
    )
    caption = "A decision is the vote of all FAPs on one UE."
    if rows:
        yield Table("overtaking", "bytes once, against bytes always", columns, rows, caption)


def _values_per_tuple(run: RunFolder) -> float | None:
    if not (checkpoint := run.checkpoints.latest()):
        return None
    seats = (
        unpack_state(unpack_state(checkpoint.parts[name])["state"])
        for name in run.scenario.agent_names
    )
    replays = (dict(seat["agent"]["held"])["replay"]["state"] for seat in seats)
    rows = np.concatenate([replay["observations"] for replay in replays]).astype(np.float32)
    return len(sets_of(rows).features) / len(rows) * len(OF_SET) + len(OF_DECISION)
