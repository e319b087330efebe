"""What it costs each FAP to get each UE's file."""

from dataclasses import dataclass

import numpy as np

from fogran.arrays import Array
from fogran.model.backhaul import Backhaul, RouteTable
from fogran.model.radio.precoding import kernel
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots

CLOUD = -1


@dataclass(frozen=True)
class Fetches:
    """How FAP j would get the file of UE k. Every array is [N, J, K]."""

    source: Array  # the FAP that holds it, or CLOUD
    hops: Array  # 0 from its own cache, 1 from the cloud
    delay_s: Array  # inf if the file cannot arrive
    power_w: Array


def fetches(scenario: AssociationScenario, snapshots: Snapshots, backhaul: Backhaul) -> Fetches:
    """Each file comes from the FAP's own cache, else the nearest holder, else the cloud."""
    content, power, links = scenario.content, scenario.power, scenario.backhaul
    shape, size_bits = snapshots.holds.shape, np.array(snapshots.size_bits, np.float64, order="C")
    cloud_s_per_bit = (
        1 / content.cloud_processing_bps + 1 / links.fronthaul_bps + 1 / links.rate_bps
    )
    source, hops, delay_s = np.full(shape, CLOUD), np.ones(shape, np.int64), np.full(shape, np.inf)
    if backhaul.cloud_up:
        delay_s[:] = cloud_s_per_bit * size_bits[:, None] + links.fronthaul_delay_s
    holds, processing_s_per_bit = (
        np.array(snapshots.holds, order="C"),
        1 / content.fap_processing_bps,
    )
    _from_holders(backhaul.table, holds, size_bits, processing_s_per_bit, source, hops, delay_s)
    cloud_w = power.cloud_ports * power.cloud_port_w + power.cloud_base_w
    power_w = hops * (power.onu_w + power.switch_w) + (hops > 0) * power.line_card_w
    return Fetches(source, hops, delay_s, power_w + (source == CLOUD) * float(cloud_w))


@kernel
def _from_holders(
    routes: RouteTable,
    holds: Array,
    size_bits: Array,
    processing_s_per_bit: float,
    source: Array,
    hops: Array,
    delay_s: Array,
) -> None:
    """Where a holder has a route, replace the cloud by the one of fewest hops, then least delay."""
    for at in np.ndindex(holds.shape):
        lane, fap, ue = at
        for route in range(routes.source.shape[1]):
            holder, found = routes.source[fap, route], source[at] != CLOUD
            if holder < 0 or (found and routes.hops[fap, route] > hops[at]):
                break
            if holds[lane, holder, ue]:
                s_per_bit = routes.seconds_per_bit[fap, route] + processing_s_per_bit
                taken_s = s_per_bit * size_bits[lane, ue] + routes.latency_s[fap, route]
                if not found or taken_s < delay_s[at]:
                    source[at], hops[at], delay_s[at] = holder, routes.hops[fap, route], taken_s
