"""Progress as plain lines, for a log in which a bar cannot be drawn."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fogran.experiments.run import Watcher
from fogran.rest.answers import Status

EVERY_S = 10.0


@contextmanager
def heartbeat(watch: Watcher) -> Iterator[Watcher]:
    """Adds to `watch`. It has a thread of its own, since no status comes during a long start."""
    started_s, ended = time.monotonic(), threading.Event()
    latest: Status | None = None

    def remember(status: Status | None, url: str | None) -> None:
        nonlocal latest
        latest = status or latest
        watch(status, url)

    def beat() -> None:
        while not ended.wait(EVERY_S) and not (latest and latest.state == "serving"):
            elapsed_s = time.monotonic() - started_s
            print(f"{elapsed_s:.0f} s: {_doing(latest)}", file=sys.stderr, flush=True)

    if not sys.stderr.isatty():
        threading.Thread(target=beat, daemon=True).start()
    try:
        yield remember
    finally:
        ended.set()


def _doing(status: Status | None) -> str:
    if status is None:
        return "starting"
    doing: str = "paused" if status.paused else status.state
    if status.state == "training":
        doing += f", tick {status.step:,} of {status.planned_ticks:,}"
    return doing + (f", waiting for {', '.join(status.waiting_for)}" if status.waiting_for else "")
