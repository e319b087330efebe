"""Curves that keep the whole run in a bounded number of points."""

import math
import threading

import numpy as np

from fogran.arrays import Row, State
from fogran.rest.answers import Series

# Counted apart, so that days of serving leave the training curve as fine as it was.
TRAINING_POINTS = 600
SERVING_POINTS = 200


class Thinned:
    """Each point is the mean of `stride` rows. When full, pairs merge and the stride doubles."""

    def __init__(self, points: int, columns: int) -> None:
        self.rows, self.stride = 0, 1
        self.totals = np.zeros((points, 2, columns))  # the sum and the count of finite values

    def add(self, values: list[float]) -> None:
        totals = self.totals
        if self.rows == len(totals) * self.stride:
            merged = totals[0::2] + totals[1::2]
            totals[:] = np.concatenate([merged, np.zeros_like(merged)])
            self.stride *= 2
        known = np.isfinite(values)
        totals[self.rows // self.stride] += np.where(known, values, 0), known
        self.rows += 1

    def means(self) -> np.ndarray:
        """[points so far, columns], NaN where no row had a value. The last may have fewer rows."""
        sums, counts = self.totals[: -(-self.rows // self.stride)].transpose(1, 0, 2)
        return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)


class Curve:
    """Rows with a `tick` and any other keys. One thread adds them, and any may read."""

    def __init__(self, training_ticks: int) -> None:
        self.training_ticks = training_ticks
        self._keys: list[str] = []
        self._parts: list[Thinned] = []
        self._lock = threading.Lock()

    def add(self, row: Row, counts: bool = False) -> None:
        """With `counts`, a new key was 0 in the earlier rows; otherwise it was unknown."""
        with self._lock:
            if not self._keys:
                self._begin(list(row))
            if new := [key for key in row if key not in self._keys]:
                self._keys = self._keys + new
                for each in self._parts:
                    each.totals = np.pad(each.totals, [(0, 0), (0, 0), (0, len(new))])
                    if counts:
                        each.totals[:, 1, -len(new) :] = each.totals[:, 1, :1]
            part = self._parts[row["tick"] > self.training_ticks]
            part.add([row.get(key, math.nan) for key in self._keys])

    def columns(self) -> dict[str, np.ndarray]:
        with self._lock:
            if not self._keys:
                return {}
            means = np.concatenate([part.means() for part in self._parts])
            return dict(zip(self._keys, means.T, strict=True))

    def state(self) -> State:
        return {"keys": self._keys, "parts": [vars(part) for part in self._parts]}

    def restore(self, state: State) -> None:
        with self._lock:
            self._begin(state["keys"])
            for part, saved in zip(self._parts, state["parts"], strict=False):
                part.rows, part.stride = saved["rows"], saved["stride"]
                part.totals = saved["totals"].copy()

    def _begin(self, keys: list[str]) -> None:
        self._keys = keys
        self._parts = [Thinned(points, len(keys)) for points in (TRAINING_POINTS, SERVING_POINTS)]


def series(columns: dict[str, np.ndarray]) -> Series:
    """Columns as JSON can hold them."""
    return {
        key: np.where(np.isfinite(column), column, None).tolist()  # type: ignore[call-overload]
        for key, column in columns.items()
    }


def finite(value: float) -> float | None:
    """JSON has no NaN."""
    return value if math.isfinite(value) else None
