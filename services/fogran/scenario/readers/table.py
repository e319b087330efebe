"""Tables as people and spreadsheets save them: any usual separator, titles, decimal commas."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from typing import Literal

import numpy as np

from fogran.arrays import Array
from fogran.errors import InputError

SEPARATORS = ("\t", ",", ";", "|", "::", " ")
HEADER_WITHIN_ROWS = 30
MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
TOTALS = {"total", "totals", "sum", "grandtotal"}
Kind = Literal["any", "degrees", "whole"]  # degrees have no thousands; whole numbers no decimals
Row = tuple[int, list[str]]  # line number, cells

# "1,234" and "1.234" can be read either way, so other cells must show which mark is the decimal.
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{group} '\xa0\u202f]\d{{3}})+)?([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def key(name: object) -> str:
    """A column's name without case, spaces or punctuation: `Size (bytes)` is `sizebytes`."""
    return re.sub(r"[\W_]", "", str(name).casefold())


@dataclass(frozen=True)
class TextTable:
    path: str
    text: str
    separator: str
    header: list[str]
    header_line: int  # 0 if the file has none
    notes: list[str] = field(default_factory=list)  # on what `rows` has left out

    def column(self, names: Sequence[str]) -> int | None:
        """The place of the first of `names` that the header has."""
        keys = [key(name) for name in self.header]
        for name in names:
            if keys.count(name) > 1:
                raise InputError(f"{self.path} has two columns {self.header[keys.index(name)]!r}")
            if name in keys:
                return keys.index(name)
        return None

    def title(self, column: int) -> str:
        """A column as messages name it."""
        return repr(self.header[column]) if self.header[column] else f"column {column + 1}"

    def rows(self) -> Iterator[Row]:
        """The rows under the header, each as wide as it."""
        width = len(self.header)
        rows = chain(split(self.path, self.text, self.separator), [(0, [])])
        for (line, cells), (_, below) in pairwise(rows):
            if not below and width > 1 and key(cells[0]) in TOTALS:
                self.notes.append(f"left out the row of totals on line {line}")
                continue
            if line <= self.header_line or (self.header_line and cells == self.header):
                continue
            if is_comment(cells) and len(cells) != width:
                continue
            if any(cells[width:]):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} values for {width} columns; "
                    f"put quotes round a value that holds {self.separator!r}"
                )
            yield line, cells + [""] * (width - len(cells))


def split(path: str, text: str, separator: str, strict: bool = True) -> Iterator[Row]:
    """Every row that is not blank."""
    if len(separator) > 1:  # csv splits at one character
        text, separator = text.replace(separator, "\x1f"), "\x1f"
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells) and not cells[0].startswith("```"):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; is a quote out of place?") from None


def is_comment(cells: list[str]) -> bool:
    return cells[0].partition(" ")[0] == "#"


def first_rows(path: str, text: str, separator: str) -> list[Row]:
    opening = text[: csv.field_size_limit()]
    return list(islice(split(path, opening, separator, strict=False), HEADER_WITHIN_ROWS + 1))


def find_table(path: str, text: str, is_header: Callable[[set[str]], bool]) -> TextTable | None:
    """The table under the first row whose keys satisfy `is_header`."""
    found = []
    for separator in SEPARATORS:
        rows = first_rows(path, text, separator)
        for (line, cells), (_, below) in pairwise([*rows, *rows[-1:]]):
            # A title splits at its spaces and commas too, but the row under it does not match.
            exact = separator == " " or cells[0].startswith("#")  # a comment may be prose as well
            fits = len(below) == len(cells) if exact else len(below) > 1 or not cells[1:]
            if fits and is_header({key(cell) for cell in cells}):
                found.append(TextTable(path, text, separator, cells, line))
                break
    return max(found, key=lambda t: (t.separator != " ", len(t.header)), default=None)


def numbers(
    table: TextTable, column: int, cells: Sequence[str], lines: Sequence[int], kind: Kind = "any"
) -> Array:
    """Cells of one column as floats, NaN where empty. They must keep to one decimal mark."""
    cells = ["" if cell.casefold() in MISSING else cell.replace("−", "-") for cell in cells]
    mark = _decimal_mark(cells, kind)
    doubtful = "" if mark else ",." if table.separator == ";" else ","
    values = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        if not cell:
            continue
        values[row] = value = _number(cell, mark or ".")
        if not math.isfinite(value):
            problem = f"is not a number like 12{mark or '.'}5"
        elif any(sign in cell for sign in doubtful):
            problem = "could mark decimals or thousands; add a digit, or drop the thousands mark"
        else:
            continue
        name = table.header[column] or table.title(column)
        raise InputError(f"{table.path}, line {lines[row]}: {name} {cell[:40]!r} {problem}")
    return values


def _decimal_mark(cells: Sequence[str], kind: Kind) -> str | None:
    marked = [cell for cell in cells if "." in cell or "," in cell]
    for cell in marked:
        for mark in ".,":
            if _NUMBER[mark].fullmatch(cell) and not _EITHER_WAY.fullmatch(cell):
                return mark
    if not marked or kind == "any":
        return None
    return "," if ("," in marked[0]) == (kind == "degrees") else "."


def _number(cell: str, mark: str) -> float:
    if not _NUMBER[mark].fullmatch(cell):
        return math.nan
    try:
        return float(re.sub(rf"[^\deE+{mark}-]", "", cell).replace(",", "."))
    except ValueError:
        return math.nan
