"""How a figure is named and written, wherever it is shown."""

import math
from dataclasses import dataclass, replace

from fogran.statistics import Estimate

Cell = str | int | float | Estimate | None
Bounds = tuple[float, float]  # the least and the most that a figure can be, in SI
UNBOUNDED, NOT_NEGATIVE, SHARE = (-math.inf, math.inf), (0.0, math.inf), (0.0, 1.0)


@dataclass(frozen=True)
class Column:
    key: str  # in the rows, and in the CSV, which keeps full precision and SI units
    heading: str = ""
    factor: float = 1  # from SI to the heading's unit
    decimals: int = 2
    csv_only: bool = False
    bounds: Bounds = UNBOUNDED

    @property
    def title(self) -> str:
        return printable(self.heading or self.key)

    @property
    def difference(self) -> "Column":
        """The column for a difference of two such figures, which may have either sign."""
        return replace(self, bounds=UNBOUNDED)

    def text(self, cell: Cell) -> str:
        if isinstance(cell, dict):
            return self._with_interval(cell["mean"], cell["ci95"])
        if cell is None or cell != cell:
            return "–"
        if isinstance(cell, str):
            return printable(cell)
        return f"{cell * self.factor:z,.{self.decimals}f}"

    def _with_interval(self, mean: float | None, half_width: float | None) -> str:
        """An interval that would pass a bound stops there, and so is given by its ends."""
        if mean is None or not half_width:
            return self.text(mean)
        ends = mean - half_width, mean + half_width
        low, high = max(ends[0], self.bounds[0]), min(ends[1], self.bounds[1])
        if (low, high) == ends:
            return f"{self.text(mean)} ± {self.text(half_width)}"
        return f"{self.text(mean)} ({self.text(low)} to {self.text(high)})"


def printable(text: str) -> str:
    """Control characters would steer a terminal, and are not allowed in SVG or LaTeX."""
    return "".join(character if character.isprintable() else " " for character in text)
