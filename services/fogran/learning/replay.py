"""A replay buffer that forgets by age."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fogran.arrays import Array, State
from fogran.learning.batch import Batch

# Past this many tuples for each step of the window the oldest go early, which bounds memory.
MOST_PER_STEP = 8


class Replay:
    """Keeps what arrived while the FAP made its latest `steps` own tuples.

    So a FAP that hears from peers has more tuples than one that does not, but of the same age.
    Tuples are numbered as they arrive; tuple i is row i modulo the table's length.
    """

    def __init__(
        self,
        steps: int,
        inputs: int,
        one_step: bool,
        useful: Callable[[Array], Array] | None = None,
    ) -> None:
        self._useful = useful  # which observations are worth drawing
        self._pool: Array | None = None  # their numbers, until the next tuples arrive
        self._steps, self._inputs, self._one_step = steps, inputs, one_step
        # Columns: source, action, reward, observation, and for one-step tuples done and the next.
        self._table = np.zeros((0, 3 + inputs + one_step * (1 + inputs)), np.float32)
        self._first = self._end = self._newest_own = 0
        self._marks: deque[tuple[int, int]] = deque()  # (own tuples, `_end`) before an own batch
        self.own_tuples = 0  # ever added

    def __len__(self) -> int:
        return self._end - self._first

    def add(self, batch: Batch, source: int, own: bool) -> None:
        if not (steps := len(batch)):
            return
        count = len(batch := self._kept(batch))
        if own:
            self._marks.append((self.own_tuples, self._end))
            self.own_tuples += steps
            self._newest_own = self._end + count - 1
            while len(self._marks) > 1 and self._marks[0][0] < self.own_tuples - self._steps:
                self._marks.popleft()
                self._first = max(self._first, self._marks[0][1])
        most = MOST_PER_STEP * max(self._steps, count)
        self._first = max(self._first, self._end + count - most)
        if len(self) + count > len(self._table):
            self._rebuild(self._rows(self._first), len(self) + count)
        start = self._end % len(self._table)
        wraps = start + count > len(self._table)
        rows = np.empty_like(self._table[:count]) if wraps else self._table[start : start + count]
        rows[:, 0], rows[:, 1], rows[:, 2] = source, batch.action, batch.reward
        rows[:, 3 : 3 + self._inputs] = batch.observation
        if self._one_step:
            rows[:, 3 + self._inputs] = batch.done
            rows[:, 4 + self._inputs :] = batch.next_observation
        if wraps:
            self._write(self._end, rows)
        self._end, self._pool = self._end + count, None

    def usable(self, observation: Array) -> Array:
        """bool [n]: the tuples that `sample` would draw."""
        return self._useful(observation) if self._useful else np.ones(len(observation), bool)

    def sample(self, count: int, rng: np.random.Generator, include_newest: bool = False) -> Batch:
        """Uniform with replacement: over the useful tuples, or over all if none is."""
        if (pool := self._useful_numbers()) is not None:
            numbers = pool[rng.integers(0, len(pool), count)]
        else:
            numbers = rng.integers(self._first, self._end, count)
        if include_newest:
            numbers[0] = max(self._newest_own, self._first)
        return self._batch(self._table.take(numbers % len(self._table), axis=0))

    def distinct(self, most: int, rng: np.random.Generator) -> Batch:
        """Each tuple that `sample` could draw, once; or `most` of them, without replacement."""
        if (numbers := self._useful_numbers()) is None:
            numbers = np.arange(self._first, self._end)
        if len(numbers) > most:
            numbers = rng.choice(numbers, most, replace=False)
        return self._batch(self._table.take(numbers % len(self._table), axis=0))

    def summary(self, samples: int) -> dict[str, Any]:
        """Counts by source, and the latest tuples, newest first."""
        held = self._table[np.arange(self._first, self._end) % max(len(self._table), 1), 0]
        counts = np.bincount(held.astype(np.int64)).tolist()
        rows = self._rows(max(self._first, self._end - samples))[::-1]
        columns = {"source": rows[:, 0].astype(int), **vars(self._batch(rows))}
        listed = {name: column.tolist() for name, column in columns.items() if column is not None}
        return {
            "size": len(self),
            "capacity": max(MOST_PER_STEP * self._steps, len(self)),
            "window_steps": self._steps,
            "by_source": {source: count for source, count in enumerate(counts) if count},
            "samples": [
                dict(zip(listed, values, strict=True))
                for values in zip(*listed.values(), strict=True)
            ],
        }

    def state(self) -> State:
        return {
            "rows": self._rows(self._first),
            "marks": np.array(self._marks, np.int64).reshape(-1, 2),
            "counts": [self._first, self._end, self._newest_own, self.own_tuples],
        }

    def restore(self, state: State) -> None:
        self._first, self._end, self._newest_own, self.own_tuples = state["counts"]
        self._marks = deque(map(tuple, state["marks"].tolist()))
        self._rebuild(state["rows"], len(self))
        self._pool = None

    def _kept(self, batch: Batch) -> Batch:
        return batch

    def _useful_numbers(self) -> Array | None:
        if self._useful and self._pool is None:
            held = np.arange(self._first, self._end)
            self._pool = held[self._useful(self._table[:, 3:])[held % len(self._table)]]
        return self._pool if self._pool is not None and len(self._pool) else None

    def _rows(self, first: int) -> Array:
        return self._table[np.arange(first, self._end) % max(len(self._table), 1)]

    def _rebuild(self, rows: Array, needed: int) -> None:
        self._table = np.zeros((needed + needed // 2 + 1, self._table.shape[1]), np.float32)
        self._write(self._first, rows)

    def _write(self, number: int, rows: Array) -> None:
        start = number % len(self._table)
        fitting = min(len(rows), len(self._table) - start)
        self._table[start : start + fitting] = rows[:fitting]
        self._table[: len(rows) - fitting] = rows[fitting:]

    def _batch(self, rows: Array) -> Batch:
        end = 3 + self._inputs
        following, done = (rows[:, end + 1 :], rows[:, end] > 0) if self._one_step else (None, None)
        action = rows[:, 1].astype(np.uint8)
        return Batch(rows[:, 3:end], action, rows[:, 2], following, done)


class SparseReplay(Replay):
    """For long observations within ±1, few of them useful. It keeps only those, at half precision,
    which also halves a checkpoint. The window still counts every step."""

    def __init__(self, steps: int, inputs: int, useful: Callable[[Array], Array]) -> None:
        super().__init__(steps, inputs, False, useful)

    def state(self) -> State:
        state = super().state()
        head, observations = np.hsplit(state["rows"], [3])
        return state | {"rows": head.copy(), "observations": observations.astype(np.float16)}

    def restore(self, state: State) -> None:
        super().restore(state | {"rows": np.hstack([state["rows"], state["observations"]])})

    def _kept(self, batch: Batch) -> Batch:
        useful = self.usable(batch.observation)
        batch = batch[useful if useful.any() else slice(-1, None)]  # an update needs something
        return replace(batch, observation=batch.observation.clip(-1, 1).astype(np.float16))
