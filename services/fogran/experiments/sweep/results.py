"""A sweep's runs, row by row, and the files that record them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fogran.errors import InputError
from fogran.experiments.groups import Group, figures_of, summary_table
from fogran.experiments.tables import Column, Table
from fogran.storage.files import write_atomically, write_json
from fogran.storage.folder import RunFolder

__all__ = ["Group", "Results"]
_INDEX = ".sweep.json"


@dataclass(frozen=True)
class Results:
    folder: Path
    name: str
    groups: list[Group]

    def __iter__(self) -> Iterator[Group]:
        return iter(self.groups)

    def __getitem__(self, label: str) -> Group:
        return {group.label: group for group in self.groups}[label]

    @classmethod
    def all_in(cls, folder: str | Path) -> list["Results"]:
        """Every sweep that has written its table in this folder."""
        folder, found = Path(folder), []
        for index in sorted(folder.glob(f"*{_INDEX}")):
            try:
                groups = [
                    Group(
                        str(row["label"]),
                        [RunFolder(folder / "runs" / Path(run).name) for run in row["runs"]],
                        str(row["variant"]),
                        dict(row["point"]),
                    )
                    for row in json.loads(index.read_bytes())
                ]
            except (OSError, ValueError, KeyError, TypeError) as error:
                raise InputError(f"cannot read {index}: {error!r}") from error
            found.append(cls(folder, index.name.removesuffix(_INDEX), groups))
        return found

    @property
    def table_path(self) -> Path:
        return self.folder / f"{self.name}.csv"

    def table(self) -> Table:
        return summary_table(self.name, self.groups)

    def save(self) -> None:
        """Wall times go with the single runs, so that the table is the same wherever it is made."""
        runs = [
            {
                "variant": group.label,
                "seed": run.summary["seed"],
                "folder": f"runs/{run.path.name}",
                "digest": run.summary["digest"],
                "train_wall_s": run.summary["train_wall_s"],
                **figures_of(run),
            }
            for group in self.groups
            for run in group.runs
        ]
        columns = [Column(key) for key in dict.fromkeys(key for run in runs for key in run)]
        write_atomically(self.table_path, self.table().csv().encode())
        write_atomically(
            self.folder / f"{self.name}.runs.csv", Table("runs", "", columns, runs).csv().encode()
        )
        index = [
            {
                "label": group.label,
                "variant": group.variant,
                "point": json.loads(json.dumps(group.point, default=str)),
                "runs": [run.path.name for run in group.runs],
            }
            for group in self.groups
        ]
        write_json(self.folder / f"{self.name}{_INDEX}", index)
