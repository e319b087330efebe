"""`fogran eval` and `scenarios`."""

import io
import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from fogran.cli.options import Json, Plugins, Settings, loaded, scenario_from
from fogran.errors import InputError


def evaluate(
    policy: Annotated[
        str,
        Argument(
            help="A baseline's name, optimal, local-search, beam-search, given, or a run folder."
        ),
    ],
    scenario: Annotated[
        str | None, Option(help="A preset or TOML file. [default: the run's own, or default]")
    ] = None,
    settings: Settings = None,
    snapshots: Annotated[
        str | None,
        Option(metavar="N|FILE.npz", help="How many unseen snapshots, or a file of them."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.npz", help="Save the results in full.")
    ] = None,
    as_json: Json = False,
    plugins: Plugins = None,
) -> None:
    """Score one policy."""
    import numpy as np

    from fogran.cli.display import show_table
    from fogran.experiments import evaluate as experiment
    from fogran.experiments.standings import Standings
    from fogran.scenario.load import parse_settings
    from fogran.scoreboard import scoreboard_of
    from fogran.storage.files import write_atomically

    if out and out.exists():
        raise InputError(f"{out} already exists; choose another file")
    if out and not out.parent.is_dir():
        raise InputError(f"cannot write {out}: there is no folder {out.parent}")
    loaded(plugins)
    wanted = int(snapshots) if snapshots and snapshots.removeprefix("-").isdecimal() else snapshots
    result = experiment.evaluate(policy, scenario, parse_settings(settings), wanted)
    if out:
        packed = io.BytesIO()
        np.savez_compressed(packed, allow_pickle=False, **(result.measures | result.arrays))
        write_atomically(out, packed.getvalue())
    for note in result.notes:
        echo(note, err=True)
    summary = result.summary()
    if as_json:
        print(json.dumps(summary))
        return
    board = scoreboard_of(result.scenario)
    show_table(Standings(board, {policy: result.measures}, result.dependence).table())


def scenarios(
    scenario: Annotated[
        str | None, Argument(metavar="[SCENARIO]", help="Print every setting of this one, as TOML.")
    ] = None,
    settings: Settings = None,
) -> None:
    """List the presets, or show one scenario in full."""
    from fogran.scenario.load import load, presets, to_toml

    if scenario:
        print(to_toml(scenario_from(scenario, settings)), end="")
        return
    width = max(map(len, presets()))
    for name in presets():
        print(f"{name:<{width}}  {load(name).about}")
