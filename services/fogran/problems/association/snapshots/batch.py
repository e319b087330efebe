"""Snapshots of the association problem: N independent draws of channels, requests and caches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np

from fogran.arrays import Array


@dataclass(frozen=True)
class Snapshots:
    channel: Array  # complex128 [N, J, K, M], amplitude gain; 0 at antennas that a FAP lacks
    holds: Array  # bool [N, J, K]: FAP j caches the file that UE k asks for
    request: Array  # int64 [N, K]
    size_bits: Array  # float64 [N, K], of the requested file
    delay_limit_s: Array  # float64 [N, K], of the requested file

    @classmethod
    def joined(cls, batches: Sequence["Snapshots"]) -> "Snapshots":
        columns = ([getattr(each, field.name) for each in batches] for field in fields(cls))
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.channel)

    def __getitem__(self, rows: slice | Array) -> "Snapshots":
        return Snapshots(*(getattr(self, field.name)[rows] for field in fields(self)))


def in_lanes(batches: Iterable[Snapshots], lanes: int | None) -> Iterator[tuple[Snapshots, int]]:
    """The same snapshots `lanes` at a time, if that is given, each batch with how many of its
    snapshots count. A short last batch is filled up with repeats."""
    if not lanes:
        yield from ((batch, len(batch)) for batch in batches)
        return
    left = None
    for batch in batches:
        left = Snapshots.joined([left, batch]) if left else batch
        while len(left) >= lanes:
            yield left[:lanes], lanes
            left = left[lanes:]
    if left:
        yield left[np.arange(lanes) % len(left)], len(left)
