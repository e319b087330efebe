"""`fogran sweep`, `report` and `reproduce`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, echo

from fogran.cli.interrupts import INTERRUPTED, interrupt_on_signals
from fogran.cli.options import Plugins, Settings, loaded
from fogran.errors import InputError

if TYPE_CHECKING:
    from fogran.experiments.sweep import Sweeper

Out = Annotated[
    Path, Option(metavar="DIR", help="Where runs and results go. Finished runs in it are kept.")
]
Workers = Annotated[
    int | None, Option(min=1, max=4096, help="Runs at a time. [default: one for each core]")
]
Variants = Annotated[
    list[str] | None,
    Option(metavar="'NAME: KEY=VALUE ...'", help="A named row, with settings of its own."),
]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Train on this Ray cluster, such as HOST:6379.")
]


def sweep(
    out: Out,
    scenario: Annotated[
        str | None, Argument(metavar="[SCENARIO]", help="A preset's name or a TOML file.")
    ] = None,
    grid: Annotated[
        list[str] | None, Option(metavar="KEY=A,B,C", help="Try each value. Grids are crossed.")
    ] = None,
    variant: Variants = None,
    settings: Settings = None,
    seeds: Annotated[
        str | None, Option(metavar="N|A,B,C", help="How many seeds, or which. [default: 3]")
    ] = None,
    plan: Annotated[
        Path | None, Option(metavar="FILE.toml", help="All of the above; options are laid over it.")
    ] = None,
    name: Annotated[str | None, Option(help="Names the table's files. [default: sweep]")] = None,
    workers: Workers = None,
    ray: Ray = None,
    deadline_s: Annotated[
        float, Option(min=1, max=10**6, help="Wall time after which one run counts as failed.")
    ] = 86_400,
    plugins: Plugins = None,
) -> None:
    """Train a grid of settings by seeds, in parallel, into one table."""
    from fogran.cli.display import show_table
    from fogran.experiments.sweep.plan import Plan, dotted, parse_grid, parse_variants, read_plan
    from fogran.experiments.sweep.sweeper import SweepFailed
    from fogran.scenario.load import parse_settings, parse_value

    files = loaded(plugins)
    base = read_plan(plan) if plan else Plan()
    chosen = Plan.checked(
        name=name or base.name,
        scenario=scenario or base.scenario,
        settings=base.settings | dotted(parse_settings(settings)),
        grid=base.grid | parse_grid(grid or ()),
        variants=base.variants | parse_variants(variant or ()),
        seeds=parse_value(f"[{seeds}]" if "," in seeds else seeds) if seeds else base.seeds,
    )
    with _sweeper(out, workers, plugins=files, ray=ray, deadline_s=deadline_s) as s:
        try:
            results = s.run(chosen)
        except SweepFailed as failure:
            show_table(failure.results.table())
            raise
    show_table(results.table())
    echo(f"Every figure is in {results.table_path}")


def report(
    paths: Annotated[
        list[Path],
        Argument(metavar="RUN...", help="Run folders, sweeps' folders, or folders of runs."),
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="Gets report.html, figures/ and tables/.")
    ] = Path("report"),
    measures: Annotated[
        list[str] | None,
        Option("--measure", metavar="KEY", help="Also draw this against each swept setting."),
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Compare runs in one HTML page, with figures and tables for a paper."""
    from fogran.experiments.report import compare

    loaded(plugins)
    echo(f"Open {compare.report(paths, out, measures or ())}. Figures and tables are beside it.")


def reproduce(
    study: Annotated[str, Argument(help="fran, qtran, overhead or learner.")],
    out: Out,
    quick: Annotated[
        bool, Option("--quick", help="Tiny runs that only show that the command works.")
    ] = False,
    workers: Workers = None,
    ray: Ray = None,
    variant: Variants = None,
    plugins: Plugins = None,
) -> None:
    """Make a study's runs, figures and tables. `overhead` takes further rows of your own."""
    from fogran.cli.display import show_table
    from fogran.columns import printable
    from fogran.experiments import reproduce as studies
    from fogran.experiments.sweep.plan import parse_variants

    variants = parse_variants(variant or ())
    if (variants or plugins) and study != "overhead":
        raise InputError(f"only the study overhead takes --variant and --plugin, and not {study}")
    if plugins and not variants:
        raise InputError("a plug-in needs a row: add --variant 'NAME: train.algorithm=NAME'")
    make = studies.find(study)
    with _sweeper(out, workers, ray=ray) as sweeper:
        if variants:
            from fogran.experiments.reproduce import overhead

            with sweeper.with_plugins(loaded(plugins)) as yours:
                document = overhead.reproduce(sweeper, quick, overhead.Entrants(yours, variants))
        else:
            document = make(sweeper, quick)
    page = document.write(out / study)
    for table in document.tables:
        show_table(table)
    for paragraph in (part for part in document.parts if isinstance(part, str)):
        echo(f"{printable(paragraph)}\n")
    echo(f"Open {page}. Figures and tables are beside it.")


@contextmanager
def _sweeper(out: Path, workers: int | None, **options: Any) -> Iterator["Sweeper"]:
    interrupt_on_signals()
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from fogran.experiments.sweep import Sweeper

    console = Console(stderr=True)
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task = bar.add_task("starting", total=None)

    def progress(name: str, done: int, runs: int) -> None:
        bar.update(task, description=name, completed=done, total=runs)
        if not console.is_terminal:
            echo(f"{name}: {done} of {runs} runs", err=True)

    try:
        with bar, Sweeper(out, workers, progress=progress, **options) as sweeper:
            yield sweeper
    except KeyboardInterrupt:
        echo("Stopped. The same command goes on from the finished runs.", err=True)
        raise Exit(INTERRUPTED) from None
