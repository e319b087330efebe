"""Progress bars and tables in the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from fogran.arrays import LEARNER, Array, Scores
from fogran.experiments import tables
from fogran.experiments.run import Watcher
from fogran.rest.answers import Status
from fogran.statistics import Dependence, estimate, share_of_optimum
from fogran.storage.folder import RunFolder

# No markup anywhere: names come from users.
_console = partial(Console, markup=False, highlight=False, emoji=False)
out, _err = _console(), _console(stderr=True)

# measure: (heading, factor, decimals). The first that a problem has is its headline.
_COLUMNS = {
    "served": ("served", 1, 2),
    "power_per_ue_w": ("W/UE", 1, 1),
    "delay_s": ("delay ms", 1e3, 1),
    "sum_rate_bps": ("Mb/s", 1e-6, 0),
    "fairness": ("Jain", 1, 2),
    "cache_hit_share": ("hits", 1, 2),
    "success": ("success %", 100, 2),
    "mean_rate_bps": ("mean Mb/s", 1e-6, 2),
}


def say(text: str) -> None:
    out.print(text, soft_wrap=True)


@contextmanager
def progress(folder: RunFolder) -> Iterator[Watcher]:
    """A bar for the run; a testbed that stays online also gets its address and results shown."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bar = Progress(
        *columns, TimeRemainingColumn(), console=_err, transient=True, disable=not _err.is_terminal
    )
    task = bar.add_task("starting", total=folder.scenario.training_ticks)
    shown: set[str] = set()

    def watch(status: Status | None, url: str | None) -> None:
        if url and status and "url" not in shown:
            shown.add("url")
            say(f"Dashboard at {url}, REST docs at {url}/docs, run folder {folder.path}")
        if status is None or "results" in shown:
            return
        served = status.latest.get("served")
        description = status.state + (f", {served:.2f} served" if served is not None else "")
        bar.update(task, completed=status.step, description=description)
        if status.state == "serving":
            shown.add("results")
            bar.stop()
            show_results(folder)
            say("The testbed stays online. Ctrl-C stops it.")

    with bar:
        yield watch


def show_results(folder: RunFolder) -> None:
    summary, scenario = folder.summary, folder.scenario
    for note in summary["notes"]:
        say(note)
    scores = folder.scores()
    show_scores(
        {
            scenario.train.algorithm if name == LEARNER else name: each
            for name, each in scores.items()
        },
        scenario.dependence(),
    )
    exchange = summary["exchange"]
    say(
        f"{summary['steps']:,} steps in {summary['train_wall_s']:.1f} s. Learning traffic: "
        f"{exchange['tuples_sent']:,} tuples, {exchange['wire_bytes'] / 1e6:,.2f} MB on the wire, "
        f"{exchange['wire_bytes_per_step']:,.0f} bytes a step."
    )
    if summary["damaged"]:
        faults = sum(each["origin"] == "real" for each in summary["events"])
        say(f"DAMAGED: {faults} real fault(s) touched this run; events.json lists them.")
    say(f"Digest {summary['digest']}")
    say(f"Run folder {folder.path}")


def show_scores(scores: Scores, dependence: Dependence | None) -> None:
    first = next(iter(scores.values()))
    shown = [measure for measure in _COLUMNS if measure in first]
    table = Table("policy", box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1))
    for measure in shown:
        table.add_column(_COLUMNS[measure][0], justify="right")
    best = scores["optimal"][shown[0]] if "optimal" in scores and len(scores) > 1 else None
    if best is not None:
        table.add_column("of optimum", justify="right")
    for policy, measures in scores.items():
        cells = [
            _cell(measures[measure], measure, measure == shown[0], dependence) for measure in shown
        ]
        if best is not None:
            share = share_of_optimum(scores, policy)
            cells.append("-" if share is None else f"{share:.1%}")
        table.add_row(policy, *cells)
    out.print(table)
    snapshots = len(first[shown[0]])
    line = f"Means over the same {snapshots:,} snapshots, with a 95% interval."
    if best is not None and len(best) <= snapshots:
        line += f" The optimum and shares of it: the first {len(best):,}."
    elif best is not None:
        line += f" The optimum's own row covers {len(best):,}, which start with these."
    say(line)


def show_table(table: tables.Table) -> None:
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading, numeric in zip(table.headings, table.numeric, strict=True):
        shown.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for row in table.cells:
        shown.add_row(*row)
    console = _console()
    if not console.is_terminal:  # a file or a pipe has no width to wrap at
        console.width = 10_000
    console.print(table.title, shown, table.caption, sep="\n")


def _cell(values: Array, measure: str, interval: bool, dependence: Dependence | None) -> str:
    _, factor, decimals = _COLUMNS[measure]
    mean, half_width = estimate(values, dependence).values()
    if mean is None:
        return "-"
    spread = f" ± {half_width * factor:.{decimals}f}" if interval and half_width is not None else ""
    return f"{mean * factor:.{decimals}f}{spread}"
