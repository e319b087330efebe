"""The QTRAN paper's training curves and its comparison with brute force, and all five learners."""

import time
from typing import Any, NamedTuple

from fogran.experiments.groups import COLUMNS, OVER_SEEDS
from fogran.experiments.report import Chart, Column, Document, Series, Table, curve, lines
from fogran.experiments.sweep import Group, Plan, Results, Sweeper
from fogran.experiments.tables import Cell
from fogran.problems.subchannels.cell import place
from fogran.problems.subchannels.optimum import optimum
from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.scenario.load import load
from fogran.storage.folder import RunFolder
from fogran.streams import stream


class Published(NamedTuple):
    """The paper's figures for one case (its sections 4.4 and 4.5)."""

    ues: int
    placement: str
    episodes: int
    minutes: float
    success: float
    mean_rate_bps: float
    brute_force_bps: float


PAPER = {
    "5×5 fixed": Published(5, "fixed", 120_000, 26, 0.9988, 77.679e6, 77.70e6),
    "6×6 fixed": Published(6, "fixed", 145_000, 38, 0.9989, 74.31e6, 74.34e6),
    "5×5 random": Published(5, "random", 175_000, 31.55, 0.9904, 67.47e6, 67.74e6),
    "6×6 random": Published(6, "random", 390_000, 86, 0.9856, 67.22e6, 67.75e6),
}
PAPER_SEARCH = {3: "0.017 s", 4: "2.639 s", 5: "31 min 27 s", 6: "48 days (estimated)"}
ALGORITHMS = ("iql", "vdn", "qmix", "qtran", "qtran-alt")
CHANGES: dict[str, dict[str, Any]] = {
    "qtran, dense joint network": {"train.joint": "dense"},
    "qtran, uniform exploration": {"train.exploration": "uniform"},
    "qtran, global reward alone": {"train.reward": "global"},
    "iql, uniform exploration": {"train.algorithm": "iql", "train.exploration": "uniform"},
    "iql, global reward": {"train.algorithm": "iql", "train.reward": "global"},
    "vdn, exploring apart": {"train.algorithm": "vdn", "train.exploration": "apart"},
}
_QUICK = {"train.steps": 12_800, "evaluation.snapshots": 1000}
_QUICK_NOTE = (
    "This is the quick form: one seed, a third of the training and 1,000 placements. It shows "
    "that the study runs; its figures are not the published ones."
)
_TIMED_PLACEMENTS = 200


def reproduce(sweeper: Sweeper, quick: bool) -> Document:
    def sweep(name: str, variants: dict[str, dict[str, Any]], seeds: int) -> Results:
        settings = {"evaluation.optimum_snapshots": 10_000} | (_QUICK if quick else {})
        return sweeper.run(
            Plan(
                name=f"qtran-{name}",
                scenario="qtran-6x6",
                settings=settings,
                variants=variants,
                seeds=1 if quick else seeds,
            )
        )

    cases = {
        label: {"scenario": f"qtran-{case.ues}x{case.ues}", "network.placement": case.placement}
        for label, case in PAPER.items()
    }
    learners = {name: {"train.algorithm": name} for name in ALGORITHMS}
    fading = {"network.fading": True, "evaluation.optimum_snapshots": 1000}
    sizes = {
        f"{name}, {size}×{size}": {
            "train.algorithm": name,
            "network.ues": size,
            "network.subchannels": size,
            "evaluation.optimum_snapshots": 200,
        }
        for name in (["iql"] if quick else ["iql", "qtran"])
        for size in (8, 10)
    }
    paper = sweep("paper", cases, 5)
    plain = sweep("learners", learners, 3)
    faded = sweep("fading", {name: own | fading for name, own in learners.items()}, 3)
    parts: list[str | Chart | Table] = [
        "UEs in one cell learn which subchannels to send on. A step succeeds if every UE gets "
        "40 Mb/s. An episode is one step, and episodes are summed over lanes.",
        *([_QUICK_NOTE] if quick else []),
        _training_table(paper),
        _brute_force_table(paper),
        _success_chart("paper-success", "QTRAN in the paper's four cases", paper),
        *(_rates_chart(group) for group in paper),
        _search_table(),
        _learner_table("learners", "Five learners, 6×6, random placement", plain),
        _success_chart("learners-success", "Five learners without fading", plain),
        _learner_table("fading", "Five learners with Rayleigh fading", faded),
        _baseline_table(faded.groups[0].runs[0]),
        _success_chart("fading-success", "Five learners with fading", faded),
        _learner_table("sizes", "Larger cells, with the ranked head", sweep("sizes", sizes, 3)),
    ]
    if not quick:
        title = "One change at a time, 6×6, random placement"
        parts.append(_learner_table("changes", title, sweep("changes", CHANGES, 3)))
    return Document("Subchannel allocation with QTRAN", parts)


def _seeds(group: Group, key: str) -> list[Any]:
    return [run.summary[key] for run in group.runs]


def _slowest(values: list[Any]) -> Cell:
    return None if None in values else max(values)


def _wall_s_to_99(run: RunFolder) -> float | None:
    reached = (check for check in run.checks() if check["step"] == run.summary["steps_to_99"])
    return next((check["train_wall_s"] for check in reached), None)


def _training_table(paper: Results) -> Table:
    columns = [
        Column("case"),
        Column("paper_episodes", "paper: episodes", decimals=0),
        Column("steps_to_99", "ours: episodes", decimals=0),
        Column("most_steps", "slowest seed", decimals=0),
        Column("paper_minutes", "paper: minutes", decimals=0),
        Column("most_wall_s", "slowest seed, s", decimals=1),
        Column("train_wall_s", "longest whole run, s", decimals=1),
    ]
    rows: list[dict[str, Cell]] = [
        {
            "case": group.label,
            "paper_episodes": PAPER[group.label].episodes,
            "steps_to_99": group.estimate("steps_to_99"),
            "most_steps": _slowest(_seeds(group, "steps_to_99")),
            "paper_minutes": PAPER[group.label].minutes,
            "most_wall_s": _slowest([_wall_s_to_99(run) for run in group.runs]),
            "train_wall_s": _slowest(_seeds(group, "train_wall_s")),
        }
        for group in paper
    ]
    caption = f"Until the greedy policy first succeeds on 99% of fresh placements. {OVER_SEEDS}"
    return Table("training", "Training to 99% success", columns, rows, caption)


def _brute_force_table(paper: Results) -> Table:
    columns = [
        Column("case"),
        Column("paper_success", "paper: success, %", 100),
        Column("least_success", "ours, lowest of any seed", 100),
        Column("paper_rate_bps", "paper: Mb/s", 1e-6),
        Column("mean_rate_bps", "ours, lowest of any seed", 1e-6),
        Column("paper_search_bps", "paper: brute force", 1e-6),
        Column("optimal_rate_bps", "exact optimum", 1e-6),
    ]
    rows: list[dict[str, Cell]] = [
        {
            "case": group.label,
            "paper_success": PAPER[group.label].success,
            "least_success": min(_seeds(group, "success_rate")),
            "paper_rate_bps": PAPER[group.label].mean_rate_bps,
            "mean_rate_bps": min(_seeds(group, "mean_rate_bps")),
            "paper_search_bps": PAPER[group.label].brute_force_bps,
            "optimal_rate_bps": _seeds(group, "policies")[0]["optimal"]["mean_rate_bps"]["mean"],
        }
        for group in paper
    ]
    caption = (
        "On unseen placements. The optimum maximises the mean rate less its standard deviation, "
        "so its mean rate can lie a little below another policy's."
    )
    return Table("brute-force", "QTRAN against exhaustive search", columns, rows, caption)


def _search_table() -> Table:
    rows: list[dict[str, Cell]] = []
    for size, published in PAPER_SEARCH.items():
        scenario = load("qtran-6x6", {"network.ues": size, "network.subchannels": size})
        assert isinstance(scenario, SubchannelScenario)
        gain = place(scenario, stream(0, "timing"), _TIMED_PLACEMENTS).gain
        optimum(scenario, gain[:1])  # compiles or loads the search
        started_s = time.thread_time()
        optimum(scenario, gain)
        search_s = (time.thread_time() - started_s) / len(gain)
        rows.append({"size": f"{size}×{size}", "paper": published, "search_s": search_s})
    columns = [Column("size"), Column("paper"), Column("search_s", "ours, µs", 1e6, 0)]
    caption = f"Ours is CPU time on this machine, the mean of {_TIMED_PLACEMENTS} placements."
    return Table("search", "Time to find the optimum of one placement", columns, rows, caption)


def _learner_table(name: str, title: str, results: Results) -> Table:
    columns = [
        Column("learner"),
        Column("reached", "seeds at 99%"),
        Column("steps_to_99", "episodes to 99%", decimals=0),
        COLUMNS["success"],
        COLUMNS["mean_rate_bps"],
        Column("up", "bytes up", decimals=1),
        Column("down", "bytes down", decimals=1),
    ]
    rows: list[dict[str, Cell]] = []
    for group in results:
        steps, summary = _seeds(group, "steps_to_99"), group.runs[0].summary
        signalling = {
            direction: summary["traffic"].get(kind, {}).get("wire_bytes", 0) / summary["steps"]
            for direction, kind in (("up", "features"), ("down", "gradients"))
        }
        rows.append(
            {"learner": group.label, "reached": f"{len(steps) - steps.count(None)} of {len(steps)}"}
            | {key: group.estimate(key) for key in ("steps_to_99", "success", "mean_rate_bps")}
            | signalling
        )
    caption = (
        f"{OVER_SEEDS} Bytes are on the wire for each episode, between all UEs and the station."
    )
    return Table(name, title, columns, rows, caption)


def _baseline_table(run: RunFolder) -> Table:
    columns = [Column("policy"), COLUMNS["success"], COLUMNS["mean_rate_bps"]]
    rows = [
        {"policy": name, **run.summary["policies"][name]}
        for name in ("random", "one-each", "matched", "optimal")
    ]
    caption = "With 95% intervals over placements; the optimum is solved on the first 1,000."
    return Table("fading-baselines", "Without learning, under fading", columns, rows, caption)


def _success_chart(name: str, title: str, results: Results) -> Chart:
    series = [_without_band(curve(group, "success", "checks")) for group in results]
    caption = "The greedy policy on fresh placements; the mean over seeds."
    return lines(name, title, series, "training episodes", "success, %", caption, factor=100)


def _without_band(series: Series) -> Series:
    """A seed's success is near 0 or near 1, which a symmetric interval would misdescribe."""
    means = [each["mean"] if isinstance(each, dict) else each for each in series.y]
    return Series(series.label, series.x, means)


def _rates_chart(group: Group) -> Chart:
    """The paper's figures 2 and 3."""
    run, case = group.runs[0], PAPER[group.label]
    series = [
        curve(Group(f"UE {ue}", [run]), f"ue{ue}_rate_bps", "metrics") for ue in range(case.ues)
    ]
    levels = {
        "optimum": run.summary["policies"]["optimal"]["mean_rate_bps"]["mean"],
        "required": run.scenario.radio.required_rate_bps,  # type: ignore[attr-defined]
    }
    return lines(
        f"rates-{case.ues}x{case.ues}-{case.placement}",
        f"Each UE's rate in training, {group.label}",
        series,
        "training episodes",
        "rate, Mb/s",
        "The first seed, exploration included.",
        levels=levels,
        factor=1e-6,
    )
