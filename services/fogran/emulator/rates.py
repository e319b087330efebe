"""Rates of ticks and of traffic, now and over the run.

Whole-episode learners send in one burst an episode, so traffic is always compared between the
ends of episodes. A window of wall time would catch one burst more or less by chance.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from fogran.arrays import Row
from fogran.runtime.curves import Curve
from fogran.wire.ledger import Accounts
from fogran.wire.overhead import Figures, overhead, total, with_rates

WINDOW_S = 2.0
_WINDOW_TICKS = 10  # at a slow pace, the window grows to hold this many
_CLOCK_READINGS = 512
_READING_LATE_S = 0.5  # a clock that has not been seen to move for this long is held up
_SAMPLE_EVERY_S = 0.5
_BY_TOPIC = "_wire_bytes"  # ends the name of a topic's column
_LEARNING = ("wire_bytes", "payload_bytes", "tuples_sent", "tuples_dropped")


@dataclass(frozen=True)
class Reading:
    """The ledger at a tick."""

    tick: int
    running_s: float  # wall time, less pauses, start-up and evaluation
    pace_hz: float  # the limit from here on
    accounts: Accounts


class Rates:
    def __init__(self, first: Reading, lanes: int, tick_s: float, curve: Curve) -> None:
        self._lanes, self._tick_s, self._curve = lanes, tick_s, curve
        self._clock = deque([(first.running_s, first.tick)], maxlen=_CLOCK_READINGS)
        self._pace_hz, self._former_hz = first.pace_hz, 0.0
        self._ends: tuple[Reading, ...] = (first,)  # of episodes, just spanning the window
        self._sampled = self._counts(first)

    @property
    def last_end_s(self) -> float:
        return self._ends[-1].running_s

    def add(self, reading: Reading, ends_episode: bool) -> None:
        if reading.pace_hz != self._pace_hz:  # what came before says nothing of the new pace
            self._former_hz = self.ticks_per_s(reading.running_s)  # until there is a measure
            self._pace_hz = reading.pace_hz
            self._clock = deque([(reading.running_s, reading.tick)], maxlen=_CLOCK_READINGS)
        elif reading.tick > self._clock[-1][1]:
            self._clock.append((reading.running_s, reading.tick))
        if not ends_episode or reading.tick == self._ends[-1].tick:
            return
        ends = (*self._ends, reading)
        while reading.running_s - ends[1].running_s >= WINDOW_S:
            ends = ends[1:]
        self._ends = ends
        ends_training = reading.tick == self._curve.training_ticks
        if ends_training or reading.running_s - self._sampled["wall_s"] >= _SAMPLE_EVERY_S:
            counts = self._counts(reading)
            added = {name: count - self._sampled.get(name, 0) for name, count in counts.items()}
            self._curve.add(added | {"tick": reading.tick}, counts=True)
            self._sampled = counts

    def ticks_per_s(self, running_s: float) -> float:
        """The pace of a clock that is running. It falls towards 0 while the run is held up."""
        clock, pace_hz = list(self._clock), self._pace_hz
        period_s = 1 / pace_hz if pace_hz else 0
        last_s, last_tick = clock[-1]
        end_s = max(last_s, running_s - period_s - _READING_LATE_S)
        window_s = max(WINDOW_S, _WINDOW_TICKS * period_s)
        old_enough = [each for each in clock if end_s - each[0] >= window_s]
        then_s, then_tick = old_enough[-1] if old_enough else clock[0]
        measured = (last_tick - then_tick) / (end_s - then_s) if end_s > then_s else self._former_hz
        # A window can catch one tick too many, but the clock never runs above its limit.
        return min(measured, pace_hz or measured)

    def traffic(self, now: Reading, ticks_per_s: float) -> Figures:
        """The totals of `now`. Rates are the latest episodes' traffic a tick, at this pace."""
        ends = self._ends
        first, last = ends[0], ends[-1] if len(ends) > 1 else now
        earlier = {
            link: table - last.accounts.get(link, 0) + first.accounts.get(link, 0)
            for link, table in now.accounts.items()
        }
        ticks = last.tick - first.tick
        return with_rates(
            overhead(now.accounts, now.tick * self._tick_s, now.tick * self._lanes),
            overhead(earlier, 0, 0),
            ticks / ticks_per_s if ticks_per_s else 0,
            ticks * self._tick_s,
        )

    def _counts(self, reading: Reading) -> Row:
        learning = total(reading.accounts)
        present = sorted({kind for _, _, kind in reading.accounts})
        return {
            "steps": reading.tick * self._lanes,
            "wall_s": reading.running_s,
            "delivered": learning["messages_delivered"],
            "age_s": (learning["age_s"] or 0) * learning["messages_delivered"],
            **{name: learning[name] for name in _LEARNING},
            **{kind + _BY_TOPIC: total(reading.accounts, kind)["wire_bytes"] for kind in present},
        }


def over_the_run(curve: Curve) -> dict[str, np.ndarray]:
    """The curve that `Rates` fills, as rates. It holds increments, so thinning biases nothing."""
    if not (added := curve.columns()):
        return {}
    delivered = np.where(added["delivered"] > 0, added["delivered"], np.nan)
    columns = {
        "tick": added["tick"],
        "steps_per_s": added["steps"] / added["wall_s"],
        "age_s": added["age_s"] / delivered,
    }
    topics = (name for name in added if name.endswith(_BY_TOPIC))
    for name in (*_LEARNING, *(name for name in topics if np.nansum(added[name]))):
        columns[f"{name}_per_s"] = added[name] / added["wall_s"]
        columns[f"{name}_per_step"] = added[name] / added["steps"]
    return columns
