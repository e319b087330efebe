"""Arrays, as every layer names them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# What an object exports to a checkpoint: dicts with text keys and lists, holding JSON values,
# bytes and numpy arrays. Tuples come back as lists.
State = dict[str, Any]
Row = dict[str, float]
Weights = dict[str, Array]
Scores = dict[str, dict[str, Array]]  # policy -> measure -> one value a snapshot
LEARNER = "learner"  # the trained policy's name among the scores


def joined(parts: list[dict[str, Array]]) -> dict[str, Array]:
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
