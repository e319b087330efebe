"""What it costs each FAP to get each UE's file."""

from dataclasses import dataclass

import numpy as np

from fogran.arrays import Array
from fogran.model.backhaul import Backhaul
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots

CLOUD = -1


@dataclass(frozen=True)
class Fetches:
    """How FAP j would get the file of UE k. Every array is [N, J, K]."""

    source: Array  # the FAP that holds it, or CLOUD
    hops: Array  # 0 from its own cache, 1 from the cloud
    delay_s: Array
    power_w: Array


def fetches(scenario: AssociationScenario, snapshots: Snapshots, backhaul: Backhaul) -> Fetches:
    """Each file comes from the FAP's own cache, else the nearest holder, else the cloud."""
    content, power, faps = scenario.content, scenario.power, np.arange(backhaul.faps)
    source = np.full(snapshots.holds.shape, CLOUD)
    missing = snapshots.holds.any(axis=1, keepdims=True) & backhaul.up[:, None]
    for holder in backhaul.nearest:
        if not missing.any():
            break
        reachable = np.isfinite(backhaul.hops[holder, faps])
        found = missing & snapshots.holds[:, holder] & reachable[:, None]
        source = np.where(found, holder[:, None], source)
        missing &= ~found

    # Tables by [source, target], with one more row that CLOUD (−1) indexes.
    cloud_s_per_bit = (
        1 / content.cloud_processing_bps
        + 1 / scenario.backhaul.fronthaul_bps
        + 1 / scenario.backhaul.rate_bps
    )
    hops = np.vstack([np.nan_to_num(backhaul.hops, posinf=0), np.ones(len(faps))])
    s_per_bit = np.vstack(
        [
            backhaul.seconds_per_bit + 1 / content.fap_processing_bps,
            np.full(len(faps), cloud_s_per_bit),
        ]
    )
    power_w = hops * (power.onu_w + power.switch_w) + (hops > 0) * power.line_card_w
    power_w[CLOUD] += power.cloud_ports * power.cloud_port_w + power.cloud_base_w
    route = source, faps[:, None]
    delay_s = s_per_bit[route] * snapshots.size_bits[:, None]
    return Fetches(source, hops.astype(np.int64)[route], delay_s, power_w[route])
