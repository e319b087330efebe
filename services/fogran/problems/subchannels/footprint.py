"""How much memory a subchannel run takes. It does not load torch."""

from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.runtime.footprint import Footprint, network_bytes

_CELL_TABLES = 16  # float64 [B, N, C], with a step's temporaries
_SCORED_AT_ONCE = 1000
_SCORES = 40  # policies × measures, for each evaluation placement
_NETWORKS = "networks (train.hidden)"


def footprint(scenario: SubchannelScenario) -> Footprint:
    train, ues, subchannels = scenario.train, scenario.network.ues, scenario.network.subchannels
    outputs = 2**subchannels if scenario.head_name == "table" else 2 * subchannels + 1
    weights = network_bytes([scenario.features, *train.hidden, 1 + outputs])
    rows = train.lanes + _SCORED_AT_ONCE
    # Float32 values that the station's passes hold for each UE of each lane.
    station = 8 * train.station_hidden if train.central else 0
    if "qtran-alt" in train.algorithms:
        station += 2 * train.station_hidden * (2**subchannels + 2 * ues + 2 * subchannels)
    cell_bytes = 8 * _CELL_TABLES * ues * subchannels
    return Footprint(
        held={
            "placements (train.lanes × network.ues × network.subchannels)": rows * cell_bytes,
            # Weights, gradient and Adam's two moments; the emulator scores a copy of all.
            _NETWORKS: ues * 2 * 4 * weights,
            "batches (train.lanes × train.hidden)": (
                ues * rows * 4 * (sum(train.hidden) + 4 * outputs)
            ),
            "the station (train.lanes × train.station_hidden)": 4 * train.lanes * ues * station,
            "scores (evaluation.snapshots)": 2 * 8 * _SCORES * scenario.evaluation.snapshots,
        },
        node_state={_NETWORKS: 4 * weights},
    )
