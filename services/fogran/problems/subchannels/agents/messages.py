"""Reports and gradients as the bytes that cross between a UE and the station."""

import numpy as np

from fogran.arrays import Array
from fogran.errors import NodeError
from fogran.problems.subchannels.agents.build import wanted_in
from fogran.problems.subchannels.agents.ue import Report
from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.wire.generated.subchannels_pb2 import Features, Gradient
from fogran.wire.subchannels import pack_bits, pack_floats, unpack_bits, unpack_floats


class Messages:
    def __init__(self, scenario: SubchannelScenario) -> None:
        self._wanted = wanted_in(scenario)
        lanes = scenario.train.lanes
        silent = np.zeros((lanes, scenario.network.subchannels), bool)
        # Stands for a UE that is down, and for the parts of a report that are not sent.
        self.blank = Report(
            observation=np.zeros((lanes, scenario.features), np.float32),
            action=silent,
            greedy=silent,
            q=np.zeros((lanes, self._wanted.values), np.float32),
        )

    def encode_report(self, report: Report) -> bytes:
        features = Features(q=pack_floats(report.q))
        if self._wanted.observation:
            features.observation = pack_floats(report.observation)
        if self._wanted.greedy:
            features.action, features.greedy = pack_bits(report.action), pack_bits(report.greedy)
        return features.SerializeToString()

    def decode_report(self, payload: bytes) -> Report:
        features = Features.FromString(payload)
        observation, action, greedy, q = self.blank
        if self._wanted.observation:
            observation = unpack_floats(features.observation, *observation.shape)
        if self._wanted.greedy:
            action = unpack_bits(features.action, *action.shape)
            greedy = unpack_bits(features.greedy, *greedy.shape)
        return Report(observation, action, greedy, unpack_floats(features.q, *q.shape))

    def encode_slope(self, q_slope: Array) -> bytes:
        return Gradient(q_slope=pack_floats(q_slope)).SerializeToString()

    def decode_slope(self, payload: bytes) -> Array:
        return unpack_floats(Gradient.FromString(payload).q_slope, *self.blank.q.shape)


def require_finite(values: Array | float, tick: int) -> None:
    """Stop the run, where the receiver would only drop such values as malformed."""
    if not np.isfinite(values).all():
        raise NodeError(
            f"training diverged at tick {tick}; "
            "try lower learning rates or a larger train.reward_unit_bps"
        )
