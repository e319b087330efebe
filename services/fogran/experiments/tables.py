"""Tables of figures with intervals, as text, CSV, LaTeX and Markdown. Names stay text in each."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fogran.columns import Cell, Column, printable
from fogran.experiments.latex import floats

__all__ = ["Cell", "Column", "Table", "printable"]

_FORMULA_STARTS = tuple("=+-@")


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    columns: Sequence[Column]
    rows: Sequence[Mapping[str, Cell]]
    caption: str = ""

    @property
    def headings(self) -> list[str]:
        return [column.title for column in self._shown]

    @property
    def numeric(self) -> list[bool]:
        """For each shown column, whether it holds figures, and so is aligned to the right."""
        return [
            not any(isinstance(row.get(column.key), str) for row in self.rows)
            for column in self._shown
        ]

    @property
    def cells(self) -> list[list[str]]:
        return [[column.text(row.get(column.key)) for column in self._shown] for row in self.rows]

    def csv(self) -> str:
        """A figure with an interval takes two columns: KEY_mean and KEY_ci95."""
        columns: dict[str, list[Cell]] = {}
        for column in self.columns:
            cells = [row.get(column.key) for row in self.rows]
            if not any(isinstance(cell, dict) for cell in cells):
                columns[column.key] = cells
                continue
            pairs = [each if isinstance(each, dict) else {"mean": each} for each in cells]
            for part in ("mean", "ci95"):
                columns[f"{column.key}_{part}"] = [pair.get(part) for pair in pairs]
        text = io.StringIO()
        csv.writer(text).writerows(
            map(_inert, row) for row in (columns, *zip(*columns.values(), strict=True))
        )
        return text.getvalue()

    def latex(self) -> str:
        """Floats for \\input. They need the booktabs package."""
        caption = f"{self.title}. {self.caption}".strip()
        return floats(self.name, caption, self.headings, self.numeric, self.cells)

    def markdown(self) -> str:
        head, *body = (
            [re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", cell) for cell in row]
            for row in (self.headings, *self.cells)
        )
        rule = ["--:" if numeric else "---" for numeric in self.numeric]
        return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))

    def __str__(self) -> str:
        return self.markdown()

    _repr_markdown_ = markdown

    @property
    def _shown(self) -> list[Column]:
        return [column for column in self.columns if not column.csv_only]


def _inert(cell: Cell) -> Cell:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, str) and printable(cell).lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell
