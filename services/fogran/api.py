"""The functions behind `fogran.run`, `fogran.evaluate` and the rest (docs/python.md)."""

import multiprocessing
import os
import random
import signal
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from fogran.caller import borrowed, keep
from fogran.errors import InputError, NodeError, PluginError
from fogran.plugins import Kind, load_files, lookup, origins
from fogran.plugins.blame import REPORTED
from fogran.scenario.base import Scenario
from fogran.scenario.load import Source, load
from fogran.storage.folder import RunFolder

if TYPE_CHECKING:
    from fogran.experiments.evaluate import Evaluation
    from fogran.experiments.run import Watcher
    from fogran.experiments.sweep import Results
    from fogran.problems.association.game.episode import Policy

Mode = Literal["inproc", "processes", "docker"]
Settings = Mapping[str, Any] | None  # by dotted key, such as {"network.faps": 5}
Files = Iterable[str | Path] | str | Path

_plugin_folders: list[str] = []  # on sys.path during calls, for plug-ins that import neighbours


@contextmanager
def _as_a_library() -> Iterator[None]:
    """Leave the caller's process as it was, and our frames out of a plug-in's error."""
    if "rich.style" not in sys.modules:  # httpx loads it, and it then draws from `random`
        draws = random.getstate()
        import_module("rich.style")
        random.setstate(draws)
    try:
        with borrowed():
            keep(_plugin_folders_on_path)
            yield
    except (NodeError, PluginError) as error:
        if isinstance(error, PluginError) or REPORTED.match(str(error)):
            raise PluginError(str(error)) from None
        raise


def load_scenario(
    source: Source = "default", settings: Settings = None, *, seed: int | None = None
) -> Scenario:
    """A checked and frozen scenario, with `settings` laid over it."""
    scenario = load(source, {**(settings or {}), **({} if seed is None else {"seed": seed})})
    problem = lookup("problem", scenario.problem)
    if scenario.algorithm:  # an agent that is loaded later has them checked when its run starts
        loaded = {*problem.agents(), *origins("agent"), *origins("learner")}
        if loaded.issuperset(scenario.train.algorithms):
            problem.team(scenario).check_settings()
    return scenario


@_as_a_library()
def load_plugins(files: Files = ()) -> None:
    """Run these plug-in files, and the installed plug-in packages. Twice is harmless."""
    _load(_paths(files))


def load_run(path: str | Path) -> RunFolder:
    """A run folder's scenario, summary, metrics, scores and weights. It loads no code."""
    return RunFolder(path)


@_as_a_library()
def run(
    scenario: Source = "default",
    settings: Settings = None,
    *,
    out: str | Path | None = None,
    seed: int | None = None,
    mode: Mode = "inproc",
    plugins: Files = (),
    watch: "Watcher | None" = None,
) -> RunFolder:
    """Train, evaluate beside the baselines, and give the run folder: `out`, or one in runs/.

    `watch(status, url)` is called about four times a second; the status may be None.
    """
    from fogran.experiments.run import operate
    from fogran.testbed.launcher import Launch

    _load(_paths(plugins))  # one may hold the scenario's problem
    chosen = load_scenario(scenario, settings, seed=seed)
    files = _files_for_nodes(chosen.named_parts(), _paths(plugins), elsewhere=mode != "inproc")
    folder = RunFolder.create(out, chosen) if out else RunFolder.create_under(Path("runs"), chosen)
    return operate(Launch(folder, plugins=files), mode, watch, fresh=True)


@_as_a_library()
def resume(
    path: RunFolder | str | Path,
    *,
    mode: Mode = "inproc",
    plugins: Files = (),
    watch: "Watcher | None" = None,
) -> RunFolder:
    """Finish a stopped run, exactly as if it had never stopped."""
    from fogran.experiments import run as experiment

    folder = path if isinstance(path, RunFolder) else RunFolder(path)
    if folder.finished:
        return folder
    _load(_paths(plugins))  # one may hold the scenario's problem
    files = _files_for_nodes(folder.scenario.named_parts(), _paths(plugins), mode != "inproc")
    return experiment.resume(folder.path, mode, files, watch)


@_as_a_library()
def evaluate(
    policy: "Policy | RunFolder | str | Path",
    scenario: Source | None = None,
    settings: Settings = None,
    *,
    snapshots: int | str | Path | None = None,
    plugins: Files = (),
) -> "Evaluation":
    """Score a policy's name, a run folder, or a function `(episode, rng) -> votes`.

    The scenario is the run's own, or else `default`. `snapshots` is a count or an .npz file.
    """
    from fogran.experiments import evaluate as experiment

    load_plugins(plugins)
    return experiment.evaluate(policy, scenario, settings, snapshots)


@_as_a_library()
def sweep(
    scenario: Source = "default",
    settings: Settings = None,
    *,
    out: str | Path,
    grid: Mapping[str, Sequence[Any]] | None = None,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    seeds: int | Sequence[int] = 3,
    name: str = "sweep",
    workers: int | None = None,
    plugins: Files = (),
    ray: str | None = None,
) -> "Results":
    """Train every variant at every point of the grid with every seed, keeping finished runs."""
    from fogran.experiments.sweep import Plan, Sweeper

    _load(_paths(plugins))  # one may hold the scenario's problem
    plan = Plan.checked(
        name=name,
        scenario=scenario if isinstance(scenario, Scenario) else str(scenario),
        settings=settings or {},
        variants=variants or {},
        grid=grid or {},
        seeds=seeds,
    )
    named = {part for row in plan.rows() for part in row.scenario(0).named_parts()}
    files = _files_for_nodes(named, _paths(plugins), elsewhere=True)
    with _settings_that_pools_change(), Sweeper(out, workers, files, ray) as sweeper:
        return sweeper.run(plan)


def report(
    *runs: RunFolder | str | Path, out: str | Path = "report", measures: Sequence[str] = ()
) -> Path:
    """Compare runs, sweep folders or folders of runs on one page, and give its path."""
    from fogran.experiments.report import compare

    return compare.report(
        [run.path if isinstance(run, RunFolder) else run for run in runs], out, measures
    )


def _paths(files: Files) -> tuple[Path, ...]:
    listed = [files] if isinstance(files, str | Path) else files
    return tuple(Path(file).expanduser().resolve() for file in listed)


def _files_for_nodes(
    named: set[tuple[str, str]], files: tuple[Path, ...], elsewhere: bool
) -> tuple[Path, ...]:
    """Load `files`. For nodes in other processes, add those of plug-ins loaded earlier."""
    _load(files)
    if not elsewhere:
        return files
    for kind in get_args(Kind):
        for name, origin in origins(kind).items():
            # Every policy is scored at the end of a run, though no setting names it.
            if origin.package or not (kind in ("policy", "problem") or (kind, name) in named):
                continue
            if origin.file:
                files += (origin.file,)
                continue
            unseen = f"other processes cannot see the {kind} {name!r}, registered in {origin}"
            if kind != "policy":
                raise InputError(f"{unseen}; move it to a file, and pass plugins=[FILE]")
            warnings.warn(f"{unseen}, so it is not scored", stacklevel=4)
    return tuple(dict.fromkeys(files))


def _load(files: tuple[Path, ...]) -> None:
    absent = {str(folder) for file in files for folder in file.parents} - {*sys.path}
    try:
        load_files(files)
    finally:
        _plugin_folders.extend(folder for folder in sys.path if folder in absent)


@contextmanager
def _plugin_folders_on_path() -> Iterator[None]:
    callers_own = {*sys.path}
    sys.path.extend(folder for folder in _plugin_folders if folder not in callers_own)
    yield
    lent = {*_plugin_folders} - callers_own
    sys.path[:] = [folder for folder in sys.path if folder not in lent]


@contextmanager
def _settings_that_pools_change() -> Iterator[None]:
    """loky fixes the start method. Ray sets variables, and takes SIGTERM and uncaught errors."""
    method = multiprocessing.get_start_method(allow_none=True)
    variables, on_error = dict(os.environ), sys.excepthook
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        multiprocessing.set_start_method(method, force=True)
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
        sys.excepthook = on_error
        if signal.getsignal(signal.SIGTERM) != on_terminate:  # so this is the main thread
            signal.signal(signal.SIGTERM, on_terminate)
