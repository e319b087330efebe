"""The memory that a run's data takes, as each problem works it out from its settings."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple


class Footprint(NamedTuple):
    """Bytes, each by the settings that decide them."""

    held: dict[str, float]  # by the emulator and all nodes together
    node_state: dict[str, float]  # of one node in a checkpoint; each node is taken to have as much


def network_bytes(widths: Sequence[int]) -> int:
    """The float32 weights and biases of a perceptron."""
    return 4 * sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(widths))
