"""metrics.csv: one row an episode. It gains a column when an agent first logs under a new name."""

import os

from fogran.arrays import Row
from fogran.errors import InputError
from fogran.storage.folder import RunFolder


class MetricsFile:
    def __init__(self, folder: RunFolder) -> None:
        self.path, self._folder = folder.path / "metrics.csv", folder
        self._columns: list[str] = []  # those on disk
        self._rows: list[Row] = []  # not yet on disk

    def add(self, row: Row) -> None:
        self._rows.append(row)

    def flush(self, durably: bool) -> None:
        columns = list(dict.fromkeys([*self._columns, *(key for row in self._rows for key in row)]))
        if columns != self._columns:
            gap = b",nan" * (len(columns) - len(self._columns))
            self._replace(columns, [line + gap for line in self._lines()[1:]])
        with self._folder.appending(self.path.name) as file:
            for row in self._rows:
                values = (row.get(column, float("nan")) for column in columns)
                file.write(",".join(f"{value:.12g}" for value in values).encode() + b"\n")
            self._rows.clear()
            if durably:
                file.flush()
                os.fsync(file.fileno())

    def cut_back(self, episodes: int) -> None:
        """Keep the rows that a checkpoint covers. The run will play the others again."""
        lines = self._lines()
        if episodes and len(lines) <= episodes:
            raise InputError(f"{self.path} is shorter than its checkpoint remembers")
        columns = lines[0].decode(errors="replace").split(",") if episodes else []
        self._replace(columns, lines[1 : episodes + 1])

    def _lines(self) -> list[bytes]:
        """The whole ones: a crash may have cut the last."""
        return self.path.read_bytes().split(b"\n")[:-1] if self.path.exists() else []

    def _replace(self, columns: list[str], rows: list[bytes]) -> None:
        lines = [",".join(columns).encode(), *rows] if columns else []
        self._folder.write(self.path.name, b"".join(line + b"\n" for line in lines))
        self._columns = columns
