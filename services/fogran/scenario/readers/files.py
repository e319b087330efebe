"""Request traces, and catalogues that give each file a size, a delay limit or a popularity."""

import re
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
    is_comment,
    key,
    numbers,
)
from fogran.scenario.readers.text import counted, read_text, some
from fogran.scenario.world import MAX_FILE_BITS

LIMIT_MIB = 128
MAX_REQUESTS = 2**26  # once each row is repeated by its count: as many as LIMIT_MIB has lines
Column = str | int  # a header, or a place counted from 1
_STEMS = ("file", "object", "obj", "content", "item", "video", "movie", "page")
FILE = (*(stem + end for stem in _STEMS for end in ("id", "", "name")), "key", "url", "uri", "id")
COUNT = ("opcount", "requestcount", "numrequests")  # a bare `count` may be of sectors or bytes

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
    rows: Array  # int [R]: the file that each request, or each row of a catalogue, names
    lines: Array  # int [R]: the line that it is on
    values: dict[str, Array] = field(default_factory=dict)  # by quantity, [F]; NaN where not given
    notes: list[str] = field(default_factory=list)


def read_trace(
    path: str,
    column: Column | None = None,
    size_column: Column | None = None,
    count_column: Column | None = None,
    ids_only: bool = False,
) -> FileList:
    """Requests in file order. `column` has the ids, and a row stands for its count of requests."""
    text = read_text(path, LIMIT_MIB)
    names = {key(column)} if isinstance(column, str) else set(FILE)
    if isinstance(column, int):  # then any other column that is read may show the header
        names |= {*COUNT, *QUANTITIES["size_bits"][0], *QUANTITIES["delay_limit_s"][0]}
        names |= {key(name) for name in (size_column, count_column) if isinstance(name, str)}
    table = find_table(path, text, lambda keys: not keys.isdisjoint(names))
    table = table or _without_known_header(path, text)
    place = table.column(FILE) if column is None else _place(table, column)
    if place is None and len(table.header) > 1:
        raise InputError(
            f"{path} has {len(table.header)} columns and none is headed `file`; name the one with "
            "the ids, or give its number (content.trace_column, or --column)"
        )
    columns = {} if ids_only else _columns(table, "size_bits", "delay_limit_s")
    if size_column is not None:
        columns["size_bits"] = _place(table, size_column)
    count = table.column(COUNT) if count_column is None else _place(table, count_column)
    taken = [each for each in (place or 0, *columns.values(), count) if each is not None]
    if twice := [each for each in taken if taken.count(each) > 1]:
        raise InputError(
            f"{path}: {table.title(twice[0])} can give only one of the ids, sizes and counts"
        )
    hint = "content.trace_size_column and content.trace_count_column name sizes and counts"
    if ids_only:
        hint = "--count-column names a column that counts requests"
    return _read(table, place or 0, columns, count, f"; {hint}")


def read_catalogue(path: str) -> FileList:
    """One row for each file."""
    known = {name for factors, _, _ in QUANTITIES.values() for name in factors}
    table = find_table(path, read_text(path, LIMIT_MIB), lambda keys: not keys.isdisjoint(known))
    if table is None:
        raise InputError(
            f"{path} has no header with `size_bytes`, `size_bits`, `delay_limit_s` or `popularity`"
        )
    files = _read(table, table.column((*FILE, "name")), _columns(table, *QUANTITIES))
    for file in np.flatnonzero(np.bincount(files.rows) > 1):
        raise InputError(f"{path} lists the file {files.labels[file]!r:.60} more than once")
    return files


def _place(table: TextTable, column: Column) -> int:
    width = len(table.header)
    if isinstance(column, int):
        if not 1 <= column <= width:
            raise InputError(f"{table.path} has {counted(width, 'column')}, so none is {column}")
        return column - 1
    if (place := table.column([key(column)])) is None:
        raise InputError(f"{table.path} has no column {column!r}")
    return place


def _columns(table: TextTable, *quantities: str) -> dict[str, int]:
    places = {quantity: table.column(list(QUANTITIES[quantity][0])) for quantity in quantities}
    return {quantity: place for quantity, place in places.items() if place is not None}


def _without_known_header(path: str, text: str) -> TextTable:
    """Takes the separator that splits most of the opening rows alike."""

    def usual_width(separator: str) -> int:
        rows = [cells for _, cells in first_rows(path, text, separator) if not is_comment(cells)]
        widths = Counter(len(cells) - (cells[-1] == "") for cells in reversed(rows))
        return widths.most_common(1)[0][0] if widths else 1

    separator = max(SEPARATORS, key=usual_width)
    header, header_line = [""] * usual_width(separator), 0
    # Above rows with numbers, lines without any number are a title or an unknown header.
    rows = first_rows(path, text, separator)
    words = [
        row
        for row, (_, cells) in enumerate(rows)
        if is_comment(cells) or not any(map(str.isdecimal, cells))
    ]
    if 0 < len(words) <= len(rows) / 2 and words[-1] == len(words) - 1:
        header_line, cells = rows[words[-1]]
        if 1 < len(header) == len(cells) and not is_comment(cells):
            header = cells
    return TextTable(path, text, separator, header, header_line)


def _read(
    table: TextTable,
    place: int | None,
    columns: dict[str, int],
    count: int | None = None,
    unread_hint: str = "",
) -> FileList:
    path = table.path
    number: dict[str, int] = {}
    cells_of: dict[str, list[str]] = {quantity: [] for quantity in columns}
    rows, lines, first_lines, blank, counts = array("i"), array("i"), array("i"), [], []
    for line, cells in table.rows():
        label = str(len(number)) if place is None else cells[place]
        if label not in number:
            if label.casefold() in MISSING or is_comment(cells):
                blank.append(line)
                continue
            number[label] = len(number)
            first_lines.append(line)
            for quantity, column in columns.items():
                cells_of[quantity].append(cells[column])
        rows.append(number[label])
        lines.append(line)
        if count is not None:
            counts.append(cells[count])
    if not rows:
        raise InputError(f"{path} has no rows that name a file")

    labels, notes, width = list(number), table.notes, len(table.header)
    used = [column for column in (place, *columns.values(), count) if column is not None]
    if width > 1 or any(table.header):
        notes.append(f"took {some([*map(table.title, used)])} of {counted(width, 'column')}")
    if unread := [table.title(column) for column in range(width) if column not in used]:
        notes.append(f"left {some(unread, 50)} unread{unread_hint}")
    if table.header_line and not any(table.header):
        notes.append(f"took the text down to line {table.header_line} as a heading")
    repeats: Array | int = 1
    if count is not None:
        repeats = _counts(table, count, counts, lines)
        notes.append(f"a row stands for as many requests as {table.title(count)} says")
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
    notes = [f"{Path(path).name}: {note}." for note in notes]
    return FileList(labels, np.repeat(rows, repeats), np.repeat(lines, repeats), values, notes)


def _counts(table: TextTable, column: int, cells: list[str], lines: array) -> Array:
    counts = numbers(table, column, cells, lines, "whole")
    for row in np.flatnonzero(~((counts >= 0) & (counts % 1 == 0))):
        raise InputError(
            f"{table.path}, line {lines[row]}: {table.title(column)} is {cells[row]!r:.40}, "
            "but must be a whole number of requests"
        )
    if not 1 <= counts.sum() <= MAX_REQUESTS:
        raise InputError(
            f"{table.path}: {table.title(column)} adds up to {counts.sum():,.0f} requests, "
            f"but a trace has 1 to {MAX_REQUESTS:,}"
        )
    return counts.astype(np.int64)


def _quantity(
    table: TextTable, quantity: str, column: int, cells: list[str], lines: array
) -> Array:
    factors, low, high = QUANTITIES[quantity]
    name = table.header[column] or table.title(column)
    if re.search(r"(?i)(?<![a-z])[kmg]i?b(ytes?|its?)?\W*$|(?-i:[KMG]i?B)$", name):
        raise InputError(f"{table.path}: {name} must be in bytes or bits; convert it")
    # A name that is not known is that of a column of sizes which the user has chosen.
    factor = factors.get(key(name), 1 if key(name).endswith("bits") else 8)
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
