"""The default learner against the hand-written rules and the optimum, and its ablation."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from fogran.arrays import LEARNER, Array
from fogran.experiments.evaluate import evaluate
from fogran.experiments.groups import COLUMNS, OVER_SEEDS, Group, summary_table
from fogran.experiments.report import Chart, Column, Document, Table, curve, dots, lines
from fogran.experiments.reproduce._recipes import PLENTIFUL, QUICK
from fogran.experiments.sweep import Plan, Sweeper
from fogran.experiments.sweep.plan import Settings
from fogran.experiments.tables import Cell
from fogran.problems.association.policies.optimum import can_solve
from fogran.statistics import estimate
from fogran.storage.files import write_json, writing
from fogran.storage.folder import RunFolder

SETTINGS: dict[str, Settings] = {
    "default": PLENTIFUL,
    "margin order": PLENTIFUL | {"network.order": "margin"},
    "one file cached": PLENTIFUL | {"content.cache_size": 1},
    "nyc": {"scenario": "nyc"},
    "8 FAPs, 48 UEs": {
        "network.faps": 8,
        "network.ues": 48,
        "network.radius_m": 80,
        "network.area_m": 260,
        "network.power_limit_w": 2700,
    },
}
ABLATIONS: dict[str, Settings] = {
    "default": {},
    "no exchange": {"exchange.strategy": "none"},
    "no trial": {"network.trial": False},
    "no action mask": {"train.shortlist": False},
    "last weights, not their mean": {"train.average_share": 0},
    "flat features with the plan": {"train.network": "mlp"},
    "flat features without the plan": {"train.without": ["plan"]},
}
RULE = "planner"  # the best untrained one


def reproduce(sweeper: Sweeper, quick: bool) -> Document:
    parts = [*results(sweeper, quick), *ablation(sweeper, quick)]
    return Document("The default learner", parts)


def results(sweeper: Sweeper, quick: bool) -> Iterator[Table | Chart]:
    short = QUICK | {"train.lanes": 4}  # so that the largest network too has a second episode
    variants = {name: own | (short if quick else {}) for name, own in SETTINGS.items()}
    groups = sweeper.run(Plan(name="learner", variants=variants, seeds=2 if quick else 5)).groups
    solved = 2 if quick else 100
    served: dict[str, dict[str, Cell]] = {}  # policy -> setting -> cell
    shares: dict[str, dict[str, Cell]] = {}
    for group in groups:
        run, cache = group.runs[0], sweeper.out / "scores"
        bound = "optimal" if can_solve(run.scenario) else "local-search"  # type: ignore[arg-type]
        best = _served(bound, run, solved, cache)
        policies = {name: each["served"] for name, each in run.scores().items() if name != LEARNER}
        learners = np.array([each.scores()[LEARNER]["served"] for each in group.runs])
        for name, values in {LEARNER: learners.mean(axis=0), **policies}.items():
            served.setdefault(name, {})[group.label] = estimate(values)
            shares.setdefault(name, {})[group.label] = values[:solved].sum() / best.sum()
        served[LEARNER][group.label] = group.estimate("served")
        gain = estimate((learners - policies[RULE]).mean(axis=1))
        served.setdefault(f"{LEARNER} less {RULE}", {})[group.label] = gain
        served.setdefault(f"{bound}, first {solved}", {})[group.label] = estimate(best)
    table = partial(_by_setting, groups)
    yield table(
        "served",
        "UEs served",
        served,
        Column(""),
        "The learner's intervals, also in its differences, are over training seeds. The others "
        "are over snapshots. All are 95%.",
    )
    yield table(
        "shares",
        "Share of the optimum, %",
        shares,
        Column("", factor=100, decimals=1),
        f"On the first {solved} snapshots. Where the optimum is out of reach, local search stands "
        "in; it is a lower bound, so those shares are upper bounds. "
        "Neither is a score that voters can reach, since both skip the votes.",
    )
    yield summary_table("measures", groups, "The learner's measures")
    yield lines(
        "training",
        "Training, with exploration on",
        [curve(group, "served") for group in groups],
        "training steps",
        "UEs served",
        OVER_SEEDS,
    )


def ablation(sweeper: Sweeper, quick: bool) -> Iterator[Table | Chart]:
    settings, seeds = (QUICK, 1) if quick else (PLENTIFUL, 2)
    plan = Plan(name="ablation", settings=settings, variants=ABLATIONS, seeds=seeds)
    groups = sweeper.run(plan).groups
    changes = {group.label: group.gain_over(groups[0], "served") for group in groups[1:]}
    rows: list[dict[str, Cell]] = [
        {
            "variant": group.label,
            "setting": " ".join(
                f"{key}={json.dumps(value)}" for key, value in ABLATIONS[group.label].items()
            ),
            "served": group.estimate("served"),
            "change": changes.get(group.label),
        }
        for group in groups
    ]
    columns = Column("variant"), Column("setting"), COLUMNS["served"], Column("change")
    caption = f"{OVER_SEEDS} Changes are paired by seed."
    yield Table("ablation", "Ablation", columns, rows, caption)
    yield dots("ablation", "What each part is worth", changes, "change in UEs served", caption)


def _by_setting(
    groups: Sequence[Group],
    name: str,
    title: str,
    cells: dict[str, dict[str, Cell]],
    form: Column,
    caption: str,
) -> Table:
    columns = [Column(group.label, "", form.factor, form.decimals) for group in groups]
    rows = [{"policy": policy} | row for policy, row in cells.items()]
    return Table(name, title, [Column("policy"), *columns], rows, caption)


def _served(policy: str, run: RunFolder, snapshots: int, cache: Path) -> Array:
    """On the run's own snapshots. Kept, since the optimum is slow."""
    path = cache / f"{run.path.name}-{policy}-{snapshots}.json"
    if not path.exists():
        served = evaluate(policy, run.scenario, snapshots=snapshots).measures["served"]
        with writing(cache):
            cache.mkdir(exist_ok=True)
        write_json(path, served.tolist())
    return np.array(json.loads(path.read_bytes()))
