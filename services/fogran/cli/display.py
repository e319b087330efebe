"""Progress bars and tables in the terminal."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from fogran.experiments import tables
from fogran.experiments.events import events_of
from fogran.experiments.run import Watcher
from fogran.experiments.standings import Standings
from fogran.rest.answers import Status
from fogran.scoreboard import scoreboard_of
from fogran.storage.folder import RunFolder

# No markup anywhere: names come from users.
_console = partial(Console, markup=False, highlight=False, emoji=False)
out, _err = _console(), _console(stderr=True)

_MOST_EVENTS = 5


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
    headline = scoreboard_of(folder.scenario).headline
    shown: set[str] = set()

    def watch(status: Status | None, url: str | None) -> None:
        if url and status and "url" not in shown:
            shown.add("url")
            say(f"Dashboard at {url}, REST docs at {url}/docs, run folder {folder.path}")
        if status is None or "results" in shown:
            return
        latest = status.latest.get(headline.key)
        description: str = status.state
        if latest is not None:
            description += f", {headline.text(latest)} ({headline.title})"
        bar.update(task, completed=status.step, description=description)
        if status.state == "serving":
            shown.add("results")
            bar.stop()
            show_results(folder)
            say("The testbed stays online. Ctrl-C stops it.")

    with bar:
        yield watch


def show_results(folder: RunFolder) -> None:
    summary, standings = folder.summary, Standings.of(folder)
    for note in summary["notes"]:
        say(note)
    show_table(standings.table())
    say(standings.verdict())
    _show_costs(summary)
    if events := events_of(folder):
        listed = "; ".join(f"{each.text} at step {each.step:,}" for each in events[:_MOST_EVENTS])
        more = len(events) - _MOST_EVENTS
        say(f"Events: {listed}{f'; and {more:,} more' if more > 0 else ''}.")
    if summary["damaged"]:
        faults = sum(each["origin"] == "real" for each in summary["events"])
        say(f"DAMAGED: {faults} real fault(s) touched this run; events.json lists them.")
    say(f"Digest {summary['digest']}")
    say(f"Run folder {folder.path}")


def show_table(table: tables.Table) -> None:
    """Headings wrap at their words, so that figures stay whole on a narrow screen."""
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 0, 0, 1), show_edge=False)
    for index, (heading, numeric) in enumerate(zip(table.headings, table.numeric, strict=True)):
        width = max(map(len, (*heading.split(), *(row[index] for row in table.cells))))
        if numeric:
            shown.add_column(textwrap.fill(heading, width), justify="right", overflow="fold")
        else:
            shown.add_column(heading, overflow="fold")
    for row in table.cells:
        shown.add_row(*row)
    console = _console()
    if not console.is_terminal:  # a file or a pipe has no width to wrap at
        console.width = 10_000
    console.print(table.title, shown, "", table.caption, sep="\n")


def _show_costs(summary: dict[str, Any]) -> None:
    exchange = summary["exchange"]
    tuples = f"{exchange['tuples_sent']:,} tuples"
    if usable := exchange.get("usable_tuples_sent_if_all"):
        tuples += f" ({exchange['tuples_sent'] / usable:.1%} of those that receivers could use)"
    say(
        f"{summary['steps']:,} steps in {summary['train_wall_s']:.1f} s. Learning traffic: "
        f"{tuples}, {exchange['wire_bytes'] / 1e6:,.2f} MB on the wire, "
        f"{exchange['wire_bytes_per_step']:,.0f} bytes a step."
    )
    if scored := summary.get("evaluation"):
        say(f"Once trained, the agents send {scored['wire_bytes_per_step']:,.0f} bytes a decision.")
