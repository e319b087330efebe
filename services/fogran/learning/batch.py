"""Experience tuples, as columns."""

from dataclasses import dataclass

from fogran.arrays import Array


@dataclass(frozen=True)
class Batch:
    """n tuples. With whole-episode returns, `reward` is the discounted return to the episode's
    end, and `next_observation` and `done` are None.
    """

    observation: Array  # float32 [n, D]
    action: Array  # uint8 [n]
    reward: Array  # float32 [n]
    next_observation: Array | None = None  # float32 [n, D]
    done: Array | None = None  # bool [n]

    def __len__(self) -> int:
        return len(self.action)

    def __getitem__(self, rows: slice | Array) -> "Batch":
        columns = vars(self).items()
        return Batch(**{name: column[rows] for name, column in columns if column is not None})
