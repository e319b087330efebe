"""A hub's wait for the reports that its agents send about one step or episode."""

from collections.abc import Collection, Iterator

from fogran.arrays import Array

PATIENCE_TICKS = 8  # after a round's first report, for those that are lost or late

Reports = dict[str, dict[str, Array]]  # by sender


class Gathering:
    """Rounds are numbered, and close in order."""

    def __init__(self) -> None:
        self._open: dict[int, tuple[int, Reports]] = {}  # with the tick of its first report
        self._closed = -1

    def add(self, number: int, sender: str, report: dict[str, Array], tick: int) -> bool:
        """False if that round has closed."""
        if number > self._closed:
            self._open.setdefault(number, (tick, {}))[1][sender] = report
        return number > self._closed

    def ready(self, awaited: Collection[str], tick: int) -> Iterator[tuple[int, Reports]]:
        """Close each round that has every awaited report, or has waited long enough."""
        for number, (first_tick, reports) in sorted(self._open.items()):
            if tick - first_tick < PATIENCE_TICKS and not reports.keys() >= set(awaited):
                return
            del self._open[number]
            self._closed = number
            yield number, reports
