"""Train a scenario into a run folder, in any mode."""

from collections.abc import Callable, Sequence
from pathlib import Path

from fogran.errors import FogranError
from fogran.experiments.memory import require_room
from fogran.plugins import load_files
from fogran.rest.answers import Status
from fogran.runtime.problem import team_of
from fogran.scenario.base import Scenario
from fogran.storage.folder import RunFolder
from fogran.testbed.launcher import Launch, testbed_for

Watcher = Callable[[Status | None, str | None], None]  # (the status, the console's URL)
_WATCH_EVERY_S = 0.25


class Stopped(FogranError):
    """The run was stopped before it finished, and can be resumed."""


def run(
    scenario: Scenario,
    out: str | Path,
    mode: str = "inproc",
    plugins: Sequence[Path] = (),
    watch: Watcher | None = None,
) -> RunFolder:
    """Train and evaluate."""
    return operate(
        Launch(RunFolder.create(out, scenario), plugins=tuple(plugins)), mode, watch, fresh=True
    )


def resume(
    path: str | Path,
    mode: str = "inproc",
    plugins: Sequence[Path] = (),
    watch: Watcher | None = None,
) -> RunFolder:
    """Finish a run from its newest checkpoint. A finished run is left as it is."""
    folder = RunFolder(path)
    return (
        folder if folder.finished else operate(Launch(folder, plugins=tuple(plugins)), mode, watch)
    )


def operate(
    launch: Launch, mode: str, watch: Watcher | None = None, fresh: bool = False
) -> RunFolder:
    """Run a testbed to its end, or to Ctrl-C. A `fresh` folder is removed if nothing started."""
    folder = launch.folder
    try:
        load_files(launch.plugins)
        team_of(folder.scenario).require_own()
        testbed = testbed_for(mode, launch)
        try:
            require_room(folder.scenario, mode)
            testbed.start()
            finished = False
            while not testbed.wait(_WATCH_EVERY_S):
                # This raises if the folder has gone, which only a finished run can do without.
                finished = finished or folder.finished
                if watch:
                    watch(testbed.status(), testbed.url)
        finally:
            testbed.stop()
    except BaseException:
        if fresh and not (folder.path / "metrics.csv").exists():
            folder.discard()
        raise
    if not folder.finished:
        raise Stopped(f"the emulator was stopped; `fogran resume {folder.path}` continues the run")
    return folder
