"""The `fogran` command."""

import io
import os
import sys
from typing import Annotated

import typer

from fogran import __version__
from fogran.cli import cache_replay, deploy, doctor, evaluation, experiments, serve, training
from fogran.errors import FogranError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(training.up)
app.command()(training.run)
app.command()(training.resume)
app.command("eval")(evaluation.evaluate)
app.command()(experiments.sweep)
app.command()(experiments.report)
app.command()(experiments.reproduce)
app.command()(evaluation.scenarios)
app.command()(cache_replay.cache_replay)
app.command()(serve.serve)
app.command()(serve.keys)
app.command()(deploy.compose)
app.command()(deploy.kubernetes)
app.command()(doctor.doctor)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fogran {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the release."),
    ] = False,
) -> None:
    """A testbed for multi-agent reinforcement learning in fog radio access networks."""


def main() -> None:
    # Nodes are many and small: a pool of BLAS threads in each would only fight for the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Scenarios and tables are UTF-8 whatever the locale, which may have no accents and no ±.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        app(prog_name="fogran")
    except FogranError as error:
        sys.exit(f"error: {error}")
