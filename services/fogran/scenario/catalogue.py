"""The files that UEs can ask for, from the `content` settings and the files that they name."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.scenario.readers.files import FileList, read_catalogue, read_trace
from fogran.scenario.readers.text import counted
from fogran.scenario.world import Content


@dataclass(frozen=True)
class Catalogue:
    size_bits: Array  # float64 [F]
    delay_limit_s: Array  # float64 [F]
    popularity: Array | None  # [F], in proportion to the chance of a request; None if uniform
    trace: Array | None  # int [R]
    labels: list[str] | None
    notes: list[str]

    def __len__(self) -> int:
        return len(self.size_bits)


def load_trace(content: Content) -> FileList:
    columns = content.trace_column, content.trace_size_column, content.trace_count_column
    return read_trace(str(content.trace), *columns)


def load_catalogue(content: Content, delay_limit_s: float) -> Catalogue:
    """A file's size and delay limit come from the first that has them: the list in the settings,
    the catalogue file, the trace, and last the one value for all files."""
    trace = load_trace(content) if content.trace else None
    listed = read_catalogue(content.catalogue) if content.catalogue else None
    sources = [source for source in (listed, trace) if source]
    files = len(sources[0].labels) if sources else content.files
    requests, values = (trace.rows, trace.values) if trace else (None, {})
    if trace and listed:
        number = _numbers_in(listed, trace, content)
        requests = number[trace.rows]
        values = {name: _placed(column, number, files) for name, column in values.items()}
    if listed:
        values |= {
            name: np.where(np.isnan(column), values.get(name, np.nan), column)
            for name, column in listed.values.items()
        }
    notes = [note for source in sources for note in source.notes]

    def per_file(name: str, setting: str, given: tuple[float, ...], usual: float) -> Array:
        if given and len(given) != files:
            raise InputError(f"content.{setting} has {len(given)} values for {files:,} files")
        if given or name not in values:
            return np.broadcast_to(np.array(given or usual, float), files)
        if gaps := int(np.isnan(values[name]).sum()):
            notes.append(
                f"{name} is not given for {counted(gaps, 'file')}, and is {usual:g} there."
            )
        return np.nan_to_num(values[name], nan=usual)

    popularity = None
    if "popularity" in values and not trace:
        popularity = per_file("popularity", "", (), 0)
        if content.zipf or not popularity.any():
            problem = "leave out content.zipf" if content.zipf else "it is 0 for every file"
            raise InputError(f"{Path(str(content.catalogue)).name} gives a popularity; {problem}")
    elif content.zipf:
        popularity = np.arange(1.0, files + 1) ** -content.zipf
    return Catalogue(
        per_file("size_bits", "sizes_bits", content.sizes_bits, content.file_bits),
        per_file("delay_limit_s", "delay_limits_s", content.delay_limits_s, delay_limit_s),
        popularity,
        requests,
        sources[0].labels if sources else None,
        notes,
    )


def _numbers_in(listed: FileList, trace: FileList, content: Content) -> Array:
    number = {label: file for file, label in enumerate(listed.labels)}
    for label in trace.labels:
        if label not in number:
            raise InputError(f"{content.trace} asks for {label!r:.60}, not in {content.catalogue}")
    return np.array([number[label] for label in trace.labels])


def _placed(column: Array, number: Array, files: int) -> Array:
    values = np.full(files, np.nan)
    values[number] = column
    return values
