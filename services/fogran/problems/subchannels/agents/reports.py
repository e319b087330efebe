"""What a UE tells the station about one step. Only what the algorithm reads is sent."""

from typing import NamedTuple

import numpy as np

from fogran.arrays import Array
from fogran.errors import NodeError
from fogran.problems.subchannels.settings import SubchannelScenario

FEATURES, GRADIENTS = "features", "gradients"


class Wanted(NamedTuple):
    """What a station needs, beyond the value of the action played."""

    observation: bool = False
    greedy: bool = False  # the greedy action and its value, and the action played
    all_actions: bool = False  # the value of each; only with `greedy`

    def q_shape(self, scenario: SubchannelScenario) -> tuple[int, int]:
        listed = 2**scenario.network.subchannels if self.all_actions else 0
        return scenario.train.lanes, 1 + self.greedy + listed

    def report(
        self, observation: Array, action: Array, greedy: Array, q: Array
    ) -> dict[str, Array]:
        arrays = {"q": q} | ({"observation": observation} if self.observation else {})
        return arrays | ({"action": action, "greedy": greedy} if self.greedy else {})


def require_finite(values: Array | float, tick: int) -> None:
    if not np.isfinite(values).all():
        raise NodeError(
            f"training diverged at tick {tick}; "
            "try lower learning rates or a larger train.reward_unit_bps"
        )
