"""The F-RAN paper's Tables I and II, and the numbers behind its figures."""

from collections.abc import Callable, Sequence
from functools import partial

from fogran.arrays import Array
from fogran.columns import NOT_NEGATIVE
from fogran.experiments.evaluate import evaluate
from fogran.experiments.groups import COLUMNS, OVER_SEEDS, Group
from fogran.experiments.report import Column, Table
from fogran.experiments.reproduce._fran_runs import (
    BASELINES,
    RECIPES,
    RETURN_SNAPSHOTS,
    Runs,
    returns,
)
from fogran.experiments.tables import Cell
from fogran.statistics import defined_mean, estimate
from fogran.storage.folder import RunFolder

DELAY_LIMITS_S = (0.001, 0.002, 0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.1)
_MEASURES = ("served", "power_per_ue_w", "delay_s")
_CACHED = Column("cached", "files cached", decimals=0)
_INTERVALS = f"{OVER_SEEDS} A baseline's interval is over snapshots."


def _in_training(measure: str, share: float) -> Callable[[RunFolder], float]:
    """A run's mean over the last `share` of its training episodes."""

    def mean(run: RunFolder) -> float:
        rows = run.metrics()
        return defined_mean([row[measure] for row in rows[int(len(rows) * (1 - share)) :]])

    return mean


_FINAL_LOSS = _in_training("loss", 0.1)


def final_scores(runs: Runs) -> Table:
    rows: list[dict[str, Cell]] = [
        {
            "policy": f"{algorithm}, {recipe}",
            "cached": cached,
            **{measure: group.estimate(measure) for measure in _MEASURES},
            "return": group.estimate(lambda run: float(returns(run).mean())),
            "served_late": group.estimate(_in_training("served", 0.1)),
            "loss_late": group.estimate(_FINAL_LOSS),
            "loss": group.estimate(_in_training("loss", 1)),
        }
        for (recipe, algorithm, cached), group in runs.items()
    ]
    for cached in RECIPES["paper"]:
        run = runs["paper", "ma-ddqn", cached].runs[0]
        rows += [
            {
                "policy": name,
                "cached": cached,
                **{measure: run.summary["policies"][name][measure] for measure in _MEASURES},
                "return": estimate(returns(run, name)),
            }
            for name in BASELINES
        ]
    columns = [
        *(Column("policy"), _CACHED, *(COLUMNS[measure] for measure in _MEASURES)),
        Column("return", "eq. 17's return"),
        Column("served_late", "served, late in training"),
        Column("loss_late", "loss, late in training", decimals=3),
        Column("loss", "loss, all of training", decimals=3),
    ]
    caption = (
        "Greedy, on unseen snapshots, except that late in training means its last tenth, with "
        f"exploration on. Returns cover the first {RETURN_SNAPSHOTS:,} snapshots. {_INTERVALS}"
    )
    return Table("final", "After training", columns, rows, caption)


def exchange_gains(runs: Runs) -> Table:
    in_training = {
        Column("reward", "reward, all of training"): _in_training("reward", 1),
        Column("reward_late", "reward, late"): _in_training("reward", 0.1),
        Column("loss", "loss, all of training", decimals=3): _in_training("loss", 1),
        Column("loss_late", "loss, late", decimals=3): _FINAL_LOSS,
    }
    figures = {COLUMNS[measure].difference: measure for measure in _MEASURES} | in_training
    rows: list[dict[str, Cell]] = [
        {
            "recipe": recipe,
            "cached": cached,
            **{
                column.key: group.gain_over(runs[recipe, "iddqn", cached], figure)
                for column, figure in figures.items()
            },
        }
        for (recipe, algorithm, cached), group in runs.items()
        if algorithm == "ma-ddqn"
    ]
    caption = f"Differences paired by seed. The reward is the recipe's own. {OVER_SEEDS}"
    return Table(
        "gains", "MA-DDQN less IDDQN", [Column("recipe"), _CACHED, *figures], rows, caption
    )


def network_sizes(groups: Sequence[Group]) -> Table:
    rows: list[dict[str, Cell]] = [
        {
            "recipe": group.variant,
            "network": "-".join(map(str, group.point["train.hidden"])),
            **{key: group.estimate(key) for key in ("steps", "served", "delay_s")},
            "loss": group.estimate(_FINAL_LOSS),
            "episode_s": group.estimate(
                lambda run: run.summary["train_wall_s"] / len(run.metrics())
            ),
        }
        for group in groups
    ]
    columns = [
        *(Column("recipe"), Column("network", "hidden layers"), Column("steps", decimals=0)),
        *(COLUMNS["served"], COLUMNS["delay_s"]),
        Column("loss", "loss, late in training", decimals=3),
        Column("episode_s", "wall time an episode, s", decimals=3),
    ]
    caption = "MA-DDQN, with one seed. An episode of `default` is played in all its lanes."
    return Table("table1", "Table I: a large and a small network", columns, rows, caption)


def delay_limits(runs: Runs, quick: bool) -> Table:
    """As in the paper, the trained policies meet each limit without further training."""
    rows: list[dict[str, Cell]] = []
    rules = "max-snr", "planner"
    for limit_s in DELAY_LIMITS_S[:: 8 if quick else 1]:
        served = partial(_served, limit_s, 8 if quick else 1000)
        trained = {
            recipe: estimate([served(run).mean() for run in runs[recipe, "ma-ddqn", 3].runs])
            for recipe in RECIPES
        }
        rows.append(
            {"limit_s": limit_s, **{rule: estimate(served(rule)) for rule in rules}, **trained}
        )
    columns = [
        Column("limit_s", "delay limit, ms", 1e3, 0),
        *(Column(rule, bounds=NOT_NEGATIVE) for rule in rules),
        *(Column(recipe, f"ma-ddqn, {recipe}", bounds=NOT_NEGATIVE) for recipe in RECIPES),
    ]
    caption = f"UEs served by policies that were trained at 100 ms. {_INTERVALS}"
    return Table("table2", "Table II: the delay limit", columns, rows, caption)


def _served(limit_s: float, snapshots: int, policy: str | RunFolder) -> Array:
    settings = {"network.delay_limit_s": limit_s, "evaluation.snapshots": snapshots}
    return evaluate(policy, None, settings).measures["served"]
