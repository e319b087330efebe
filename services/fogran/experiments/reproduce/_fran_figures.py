"""The F-RAN paper's Figs. 5 to 10, with a panel for each recipe."""

from collections.abc import Iterator

from fogran.experiments.groups import OVER_SEEDS, Group
from fogran.experiments.report import Chart, Panel, curve, panels
from fogran.experiments.reproduce._fran_runs import ALGORITHMS, BASELINES, RECIPES, Runs, returns
from fogran.storage.folder import RunFolder

_POINTS = 40  # a single lane's episodes are too noisy for more
# (figure, measure, axis label, factor from SI, files cached, baselines)
_FIGURES = (
    (5, "reward", "reward of an episode", 1, [3], BASELINES),
    (6, "loss", "loss", 1, [3], ()),
    (7, "served", "UEs served", 1, [3], BASELINES),
    (8, "served", "UEs served", 1, [3, 1], BASELINES[:2]),
    (9, "power_per_ue_w", "power per UE, W", 1, [3, 1], BASELINES[:2]),
    (10, "delay_s", "delay, ms", 1e3, [3, 1], BASELINES[:4]),
)


def figures(runs: Runs) -> Iterator[Chart]:
    for number, measure, label, factor, cache_sizes, baselines in _FIGURES:
        by_recipe = {
            recipe: _panel(runs, recipe, measure, cache_sizes, baselines)
            for recipe, trained in RECIPES.items()
            if set(cache_sizes) <= set(trained)
        }
        own_scale = measure in ("reward", "loss")
        caption = f"During training, with exploration on. {OVER_SEEDS}"
        caption += " The paper's recipes have eq. 17's reward, and ours has `gain`." * own_scale
        yield panels(
            *(f"fig{number}", f"Fig. {number}: {label}", by_recipe, "steps", label, caption),
            factor=factor,
            log_y=measure == "loss",
            same_y=not own_scale,
        )


def _panel(
    runs: Runs, recipe: str, measure: str, cache_sizes: list[int], baselines: tuple[str, ...]
) -> Panel:
    series = []
    levels: dict[str, float] = {}
    for cached in cache_sizes:
        suffix = f", {cached} cached" * (len(cache_sizes) > 1)
        for algorithm in ALGORITHMS:
            group = Group(algorithm + suffix, runs[recipe, algorithm, cached].runs)
            series.append(curve(group, measure, points=_POINTS))
        levels |= {name + suffix: _level(group.runs[0], name, measure) for name in baselines}
    return Panel(series, levels)


def _level(run: RunFolder, baseline: str, measure: str) -> float:
    """A baseline's mean on the run's evaluation snapshots."""
    if measure == "reward":
        return float(returns(run, baseline, run.scenario.train.reward).mean())  # type: ignore[attr-defined]
    return run.summary["policies"][baseline][measure]["mean"]
