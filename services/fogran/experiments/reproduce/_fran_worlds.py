"""The F-RAN paper's findings in other worlds: unlike FAPs, and other fitted constants."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from fogran.arrays import LEARNER
from fogran.columns import NOT_NEGATIVE
from fogran.experiments.groups import OVER_SEEDS
from fogran.experiments.report import Chart, Column, Table, dots
from fogran.experiments.report.charts import split
from fogran.experiments.reproduce._fran_runs import VALUE_SNAPSHOTS, value_error
from fogran.experiments.reproduce._recipes import QUICK, SCARCE, exchange
from fogran.experiments.sweep import Plan, Sweeper
from fogran.experiments.sweep.plan import Settings
from fogran.experiments.tables import Cell
from fogran.problems.association.policies.baselines import BASELINES
from fogran.scenario.section import PRESETS
from fogran.statistics import Estimate, estimate

UNLIKE: dict[str, Settings] = {
    "alike": {},
    "power 10, 30, 90 W": {"radio.power_w": [10, 30, 90]},
    "power 1, 30, 300 W": {"radio.power_w": [1, 30, 300]},
    "antennas 3, 4, 5": {"network.antennas": [3, 4, 5]},
    "antennas 1, 4, 8": {"network.antennas": [1, 4, 8]},
    "two close sites and a far one": {"network.sites": str(PRESETS / "lopsided_sites.csv")},
}
WORLDS: dict[str, Settings] = {
    "reference": {},
    "per-fap admission": {"network.admission": "per-fap"},
    "coherent transmission": {"radio.coherent": True},
    "2 antennas": {"network.antennas": 2},
    "8 antennas": {"network.antennas": 8},
    "FAP circle of 15 m": {"network.radius_m": 15},
    "FAP circle of 60 m": {"network.radius_m": 60},
    "bandwidth 2.5 MHz": {"radio.bandwidth_hz": 2.5e6},
    "bandwidth 10 MHz": {"radio.bandwidth_hz": 10e6},
    "shadowing 8 dB": {"radio.shadowing_db": 8},
    "line card 240 W": {"power.line_card_w": 240},
}
SENSITIVITY_STEPS = 128_000


def unlike_faps(sweeper: Sweeper, quick: bool) -> Iterator[Chart | Table]:
    """Theorem 1 asks for agents whose environments are alike."""
    variants = dict(list(UNLIKE.items())[:: 5 if quick else 1])
    plan = Plan(
        name="fran-unlike",
        settings=(QUICK if quick else SCARCE) | exchange("all"),
        variants=variants,
        grid={"train.algorithm": ["ma-ddqn", "iddqn"]},
        seeds=1 if quick else 10,
    )
    groups = {(each.variant, each.point["train.algorithm"]): each for each in sweeper.run(plan)}
    gains = {
        name: groups[name, "ma-ddqn"].gain_over(groups[name, "iddqn"], "served")
        for name in variants
    }
    rows: list[dict[str, Cell]] = [
        {
            "faps": name,
            "ma-ddqn": groups[name, "ma-ddqn"].estimate("served"),
            "iddqn": groups[name, "iddqn"].estimate("served"),
            "gain": gain,
            "error": groups[name, "ma-ddqn"].gain_over(groups[name, "iddqn"], value_error),
        }
        for name, gain in gains.items()
    ]
    columns = [
        Column("faps", "FAPs"),
        *(Column(key, bounds=NOT_NEGATIVE) for key in ("ma-ddqn", "iddqn")),
    ]
    columns += [Column("gain"), Column("error", "change in squared value error")]
    title = "Theorem 1: the gain from exchange as FAPs differ"
    caption = (
        f"UEs served by the default learner without fits, on scarce experience that is all sent. "
        f"{OVER_SEEDS}"
    )
    error = f" The value error is Q less the greedy return, on {VALUE_SNAPSHOTS} unseen snapshots."
    yield Table("theorem1", title, columns, rows, caption + error)
    yield dots("theorem1", title, gains, "UEs served by MA-DDQN, less those by IDDQN", caption)


def sensitivity(sweeper: Sweeper, quick: bool) -> Iterator[Table]:
    plan = Plan(
        name="fran-sensitivity",
        settings=QUICK if quick else {"train.steps": SENSITIVITY_STEPS},
        variants=dict(list(WORLDS.items())[: 2 if quick else None]),
        seeds=1 if quick else 3,
    )
    rows: list[dict[str, Cell]] = []
    for group in sweeper.run(plan):
        run = group.runs[0]
        served = {
            LEARNER: estimate([each.summary["served_mean"] for each in group.runs]),
        } | {name: run.summary["policies"][name]["served"] for name in BASELINES}
        rows.append({"world": group.variant, **served, "ranking": ranking(served)})
    columns = [Column(key, bounds=NOT_NEGATIVE) for key in rows[0]]
    caption = (
        "UEs served. The learner is trained anew in each world, for half the default steps. "
        f"{OVER_SEEDS} The others' intervals are over snapshots. In the ranking, = joins "
        "neighbours whose intervals overlap."
    )
    yield Table("sensitivity", "Other values of the fitted constants", columns, rows, caption)


def ranking(figures: Mapping[str, Estimate]) -> str:
    """Best first, as in "a > b = c"."""
    means, half_widths = np.nan_to_num(split(list(figures.values())))
    names, order = list(figures), np.argsort(-means, kind="stable")
    text = names[order[0]]
    for better, worse in pairwise(order):
        apart = means[better] - means[worse] > half_widths[better] + half_widths[worse]
        text += f" {'>' if apart else '='} {names[worse]}"
    return text
