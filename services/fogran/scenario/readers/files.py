"""Request traces, and catalogues that give each file a size, a delay limit or a popularity."""

import unicodedata
from array import array
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.scenario.readers.table import (
    MISSING,
    SEPARATORS,
    TextTable,
    find_table,
    first_rows,
    key,
    numbers,
)
from fogran.scenario.readers.text import counted, read_text, some
from fogran.scenario.world import MAX_FILE_BITS

LIMIT_MIB = 128
_STEMS = ("file", "object", "obj", "content", "item", "video", "movie", "page")
FILE = (*(stem + end for stem in _STEMS for end in ("id", "", "name")), "key", "url", "uri", "id")

# For each quantity: the names of its column with their factors to SI, and its range.
_BYTES = ("sizebytes", "bytes", "size", "filesize", "objectsize", "objsize")
QUANTITIES: dict[str, tuple[dict[str, float], float, float]] = {
    "size_bits": ({"sizebits": 1, "bits": 1} | dict.fromkeys(_BYTES, 8), 8, MAX_FILE_BITS),
    "delay_limit_s": ({"delaylimits": 1, "delaylimitms": 1e-3}, 1e-9, 1e9),
    "popularity": ({"popularity": 1, "weight": 1, "requests": 1}, 0, 1e30),
}


@dataclass(frozen=True)
class FileList:
    labels: list[str]  # the files' ids, in order of first appearance
    rows: Array  # int [R]: the file that each row names
    values: dict[str, Array] = field(default_factory=dict)  # by quantity, [F]; NaN where not given
    notes: list[str] = field(default_factory=list)


def read_trace(path: str, column: str | int | None = None, ids_only: bool = False) -> FileList:
    """Requests in file order. `column` is the ids' header, or their place counted from 1."""
    text = read_text(path, LIMIT_MIB)
    names = (key(column),) if isinstance(column, str) else FILE
    table = find_table(path, text, lambda keys: not keys.isdisjoint(names))
    if table is None and isinstance(column, str):
        raise InputError(f"{path} has no column {column!r}")
    table = table or _without_header(path, text)
    place = column - 1 if isinstance(column, int) else table.column(names)
    if place is None and len(table.header) > 1:
        raise InputError(
            f"{path} has {len(table.header)} columns and none is headed `file`; name the one with "
            "the ids, or give its number (content.trace_column, or --column)"
        )
    if place and not 0 < place < len(table.header):
        raise InputError(f"{path} has {counted(len(table.header), 'column')}, so none is {column}")
    return _read(table, place or 0, () if ids_only else ("size_bits", "delay_limit_s"))


def read_catalogue(path: str) -> FileList:
    """One row for each file."""
    known = {name for factors, _, _ in QUANTITIES.values() for name in factors}
    table = find_table(path, read_text(path, LIMIT_MIB), lambda keys: not keys.isdisjoint(known))
    if table is None:
        raise InputError(
            f"{path} has no header with `size_bytes`, `size_bits`, `delay_limit_s` or `popularity`"
        )
    files = _read(table, table.column((*FILE, "name")), tuple(QUANTITIES))
    for file in np.flatnonzero(np.bincount(files.rows) > 1):
        raise InputError(f"{path} lists the file {files.labels[file]!r:.60} more than once")
    return files


def _without_header(path: str, text: str) -> TextTable:
    """Takes the separator that splits most of the opening rows alike."""

    def usual_width(separator: str) -> int:
        rows = [cells for _, cells in first_rows(path, text, separator)][::-1]
        widths = Counter(len(cells) - (cells[-1] == "") for cells in rows)
        return widths.most_common(1)[0][0] if widths else 1

    separator = max(SEPARATORS, key=usual_width)
    # Above ids that are all numbers, lines without any number are a title or an unknown header.
    rows = first_rows(path, text, separator)
    words = [row for row, (_, cells) in enumerate(rows) if not any(map(str.isdecimal, cells))]
    titled = 0 < len(words) <= len(rows) / 2 and words[-1] == len(words) - 1
    return TextTable(
        path, text, separator, [""] * usual_width(separator), rows[words[-1]][0] if titled else 0
    )


def _read(table: TextTable, place: int | None, quantities: tuple[str, ...]) -> FileList:
    path = table.path
    number: dict[str, int] = {}
    columns = {q: c for q in quantities if (c := table.column(list(QUANTITIES[q][0]))) is not None}
    cells_of: dict[str, list[str]] = {quantity: [] for quantity in columns}
    rows, first_lines, blank = array("i"), array("i"), []
    for line, cells in table.rows():
        label = str(len(number)) if place is None else cells[place]
        if label not in number:
            if label.casefold() in MISSING or cells[0].startswith("# "):
                blank.append(line)
                continue
            number[label] = len(number)
            first_lines.append(line)
            for quantity, column in columns.items():
                cells_of[quantity].append(cells[column])
        rows.append(number[label])
    if not rows:
        raise InputError(f"{path} has no rows that name a file")

    labels, files = list(number), np.asarray(rows)
    notes = table.notes
    if any(table.header):
        used = [repr(table.header[c]) for c in (place, *columns.values()) if c is not None]
        notes.append(f"took {some(used)} of {counted(len(table.header), 'column')}")
    elif table.header_line:
        notes.append(f"took the text down to line {table.header_line} as a heading")
    if blank:
        notes.append(f"left out {counted(len(blank), 'row')} without an id (line {some(blank)})")
    words = [file for file, label in enumerate(labels) if not label.isdecimal()]
    if 0 < len(words) <= len(labels) / 10:
        found = f"{labels[words[0]]!r:.60} on line {first_lines[words[0]]}"
        notes.append(f"most ids are numbers, but {found} is not; it counts as a file too")
    spellings = {unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in labels}
    if alike := len(labels) - len(spellings):
        notes.append(
            f"ids that differ only in letter case or form count as separate files ({alike:,})"
        )
    values = {
        quantity: _quantity(table, quantity, column, cells_of[quantity], first_lines)
        for quantity, column in columns.items()
    }
    return FileList(labels, files, values, [f"{Path(path).name}: {note}." for note in notes])


def _quantity(
    table: TextTable, quantity: str, column: int, cells: list[str], lines: array
) -> Array:
    factors, low, high = QUANTITIES[quantity]
    name = table.header[column]
    factor = factors[key(name)]
    whole = quantity == "size_bits"
    values = numbers(table, column, cells, lines, "whole" if whole else "any") * factor
    if whole:
        values[values == 0] = np.nan  # logs give 0 for a reply without a body
    wrong = (values < low) | (values > high) | (whole & (values % factor > 0))
    for row in np.flatnonzero(wrong):
        raise InputError(
            f"{table.path}, line {lines[row]}: {name} is {cells[row]}, but must be a "
            f"{'whole ' * whole}number from {low / factor:.10g} to {high / factor:.10g}"
        )
    return values
