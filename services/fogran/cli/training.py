"""`fogran up`, `run` and `resume`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from fogran.cli.interrupts import INTERRUPTED, interrupt_on_signals
from fogran.cli.options import (
    Mode,
    ModeOption,
    Plugins,
    ScenarioName,
    Seed,
    Settings,
    loaded,
    scenario_from,
)

if TYPE_CHECKING:
    from fogran.testbed.launcher import Launch


def up(
    scenario: ScenarioName = "default",
    port: Annotated[int, Option(min=0, max=65535, help="The console's port, on 127.0.0.1.")] = 8000,
    out: Annotated[
        Path | None, Option(help="The run folder. [default: a new one in runs/]")
    ] = None,
    seed: Seed = None,
    mode: ModeOption = Mode.processes,
    settings: Settings = None,
    plugins: Plugins = None,
) -> None:
    """Start a testbed with its dashboard, train, and stay online."""
    from fogran.storage.folder import RunFolder
    from fogran.testbed.launcher import Launch

    files = loaded(plugins)
    chosen = scenario_from(scenario, settings, seed)
    folder = RunFolder.create(out, chosen) if out else RunFolder.create_under(Path("runs"), chosen)
    _operate(Launch(folder, port, stay=True, plugins=files), mode, fresh=True)


def run(
    out: Annotated[Path, Option(help="The run folder to write.")],
    scenario: ScenarioName = "default",
    seed: Seed = None,
    mode: ModeOption = Mode.inproc,
    settings: Settings = None,
    plugins: Plugins = None,
    optimum: Annotated[
        bool, Option("--optimum", help="Show each policy's share of the optimum, on 100 snapshots.")
    ] = False,
) -> None:
    """Train, evaluate beside the baselines, write a run folder, and exit."""
    from fogran.storage.folder import RunFolder
    from fogran.testbed.launcher import Launch

    if optimum:
        settings = ["evaluation.optimum_snapshots=100", *(settings or ())]
    files = loaded(plugins)
    folder = RunFolder.create(out, scenario_from(scenario, settings, seed))
    _operate(Launch(folder, plugins=files), mode, fresh=True)


def resume(
    path: Annotated[Path, Argument(metavar="DIR", help="A run folder.")],
    mode: ModeOption = Mode.inproc,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="Also start the console here, and stay online.")
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Finish a stopped run, exactly as if it had never stopped."""
    from fogran.cli.display import show_results
    from fogran.storage.folder import RunFolder
    from fogran.testbed.launcher import Launch

    files, folder = loaded(plugins), RunFolder(path)
    if folder.finished and port is None:
        show_results(folder)
    else:
        _operate(Launch(folder, port, stay=port is not None, plugins=files), mode, fresh=False)


def _operate(launch: "Launch", mode: Mode, fresh: bool) -> None:
    interrupt_on_signals()
    from fogran.cli.display import progress, say, show_results
    from fogran.cli.heartbeat import heartbeat
    from fogran.experiments.run import operate
    from fogran.rest.logs import log_to_stderr

    folder = launch.folder
    log_to_stderr("emulator")
    try:
        with progress(folder) as draw, heartbeat(draw) as watch:
            operate(launch, mode, watch, fresh)
    except KeyboardInterrupt:
        if not (folder.present and folder.finished):
            if folder.present:
                say(f"Stopped. `fogran resume {folder.path}` continues the run.")
            raise Exit(0 if launch.stay else INTERRUPTED) from None
    if not launch.stay:
        show_results(folder)
