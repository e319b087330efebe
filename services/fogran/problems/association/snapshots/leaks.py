"""Keeps a trained run from being scored on recorded data that it met in training.

Data is recognised by its content, so a renamed, converted, cut or extended copy is found too.
"""

import hashlib
from pathlib import Path

import numpy as np

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.scenario.catalogue import load_trace
from fogran.scenario.parts import parts
from fogran.scenario.readers.arrays import read_arrays
from fogran.scenario.readers.files import LIMIT_MIB, FileList
from fogran.scenario.readers.text import read_text
from fogran.scenario.world import Content

# Two traces are one recording at a place if they agree for this many requests to either side.
# It is long because different recordings can share short runs, such as a scan of a disk.
REACH = 500
FEWEST_ALIKE = 32  # where an end of a trace cuts that stretch short


def refuse_seen_data(
    trained: AssociationScenario, scored: AssociationScenario, snapshot_file: Path | None = None
) -> None:
    """Raise InputError if `scored`, or the file, holds what `trained` kept out of evaluation."""
    if trained.radio.channels and (path := snapshot_file or scored.radio.channels):
        rows = _row_digests(path)
        if snapshot_file is None:
            start = parts(len(rows), scored.radio.held_out, "the snapshots")["evaluation"].start
            rows = rows[start : start + scored.evaluation.snapshots]
        own = _row_digests(trained.radio.channels)
        start = parts(len(own), trained.radio.held_out, "the snapshots")["evaluation"].start
        seen = set(own[:start]).difference(own[start:])
        if leaked := sum(row in seen for row in rows):
            raise InputError(
                f"{leaked:,} of the {len(rows):,} snapshots to score in {path} were used for the "
                f"run's training or checks; score it on the last {len(own) - start:,} of "
                f"{Path(trained.radio.channels).name}, which it held out, or on other channels"
            )
    replays = trained.content.trace and scored.content.trace and snapshot_file is None
    if replays and _replays_seen_requests(trained.content, scored.content):
        raise InputError(
            f"the part of {scored.content.trace} to score has requests that were used for the "
            "run's training or checks; score it on the part that it held out "
            f"(content.held_out = {trained.content.held_out:g} of its own trace), or on later ones"
        )


def _row_digests(path: str | Path) -> list[bytes]:
    """Alike for a snapshot saved in single precision, or with its FAPs or UEs in another order."""
    return [
        hashlib.sha256(np.sort(row.astype(np.complex64), axis=None) + 0).digest()  # -0 + 0 is 0
        for row in read_arrays(path, ("channel",))["channel"]
    ]


def _replays_seen_requests(trained: Content, scored: Content) -> bool:
    (old, seen), (new, start) = _divided(trained), _divided(scored)
    if read_text(str(trained.trace), LIMIT_MIB) == read_text(str(scored.trace), LIMIT_MIB):
        return bool(new.lines[start] < old.lines[seen])  # whichever columns are read
    common = min(len(old.rows), len(new.rows))
    # Files are numbered as they first appear, so other names for the same files give equal rows.
    if np.array_equal(old.rows[:common], new.rows[:common]):
        return start < seen
    number = {label: file for file, label in enumerate(old.labels)}
    requests = np.array([number.get(label, -1) for label in new.labels])[new.rows]
    if len(places := _places_of(requests, start, old.rows)):
        return bool(places.max() < seen)
    return bool((_places_of(old.rows, 0, requests) >= start).any())


def _divided(content: Content) -> tuple[FileList, int]:
    """The trace, and the request at which its part for evaluation starts."""
    trace = load_trace(content)
    return trace, parts(len(trace.rows), content.held_out, "the requests")["evaluation"].start


def _places_of(trace: Array, place: int, other: Array) -> Array:
    """Where `other` has the request at `place` of `trace`, amid the same requests."""
    found = np.flatnonzero(other == trace[place])
    alike = np.zeros(len(found), int)
    for step in range(max(-REACH, -place), min(REACH, len(trace) - place)):
        inside = (found + step >= 0) & (found + step < len(other))
        agrees = ~inside | (other.take(found + step, mode="clip") == trace[place + step])
        found, alike = found[agrees], (alike + inside)[agrees]
    return found[alike >= min(FEWEST_ALIKE, len(trace), len(other))]
