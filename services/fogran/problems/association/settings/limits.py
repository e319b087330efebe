"""Checks across the settings of an association scenario. Each raises ValueError."""

from typing import TYPE_CHECKING

from fogran.scenario.backhaul import HUB
from fogran.scenario.events import Event, LinkEvent, NodeDown, Partition

if TYPE_CHECKING:
    from fogran.problems.association.settings.scenario import AssociationScenario

MAX_CHANNEL_VALUES = 2**26  # lanes × J × K × M: 1 GiB of complex128
MAX_CACHE_BYTES = 2**30  # at one FAP
MAX_CACHED_FILES = 10**7  # at all FAPs
MAX_CROSSINGS = 100  # of the UEs' square, between two episodes


def check_sizes(scenario: "AssociationScenario") -> None:
    network, content, radio = scenario.network, scenario.content, scenario.radio
    for name, value in (("network.antennas", network.antennas), ("radio.power_w", radio.power_w)):
        if isinstance(value, tuple) and len(value) != network.faps:
            raise ValueError(f"{name} has {len(value)} values, but network.faps is {network.faps}")
    for name in ("sizes_bits", "delay_limits_s"):
        if (count := len(getattr(content, name))) not in (0, content.files):
            raise ValueError(f"content.{name} has {count} values for {content.files:,} files")
    if content.cache_size > content.files:
        raise ValueError(
            f"content.cache_size ({content.cache_size}) is over content.files ({content.files})"
        )
    values = scenario.train.lanes * network.faps * network.ues * network.most_antennas
    if values > MAX_CHANNEL_VALUES:
        raise ValueError(
            f"train.lanes × FAPs × UEs × antennas is {values:,}, "
            f"over the limit of {MAX_CHANNEL_VALUES:,}"
        )
    if (cached := content.cache_size * network.faps) > MAX_CACHED_FILES:
        raise ValueError(
            f"content.cache_size × FAPs is {cached:,}, over the limit of {MAX_CACHED_FILES:,}"
        )
    _check_movement(scenario)


def _check_movement(scenario: "AssociationScenario") -> None:
    network, mobility = scenario.network, scenario.mobility
    moving = mobility.model != "none"
    placing = {
        "mobility.model": moving,
        "network.ue_positions": network.ue_positions,
        "radio.channels": scenario.radio.channels,
    }
    if len(used := [name for name, value in placing.items() if value]) > 1:
        raise ValueError(f"{used[0]} and {used[1]} both decide where the UEs are; leave one out")
    if moving and mobility.speeds_mps[1] * mobility.interval_s > MAX_CROSSINGS * network.area_m:
        raise ValueError(
            f"in mobility.interval_s a UE would cross network.area_m over {MAX_CROSSINGS} times"
        )


def check_named_faps(event: Event, faps: int) -> None:
    named: list[str] = []
    match event:
        case NodeDown():
            named = [event.node]
        case LinkEvent():
            named = [f"fap-{end}" for end in (event.source, event.target) if end != HUB]
        case Partition():
            named = [f"fap-{index}" for index in event.faps]
    for name in sorted(set(named) - {HUB} - {f"fap-{index}" for index in range(faps)}):
        raise ValueError(
            f"the event at tick {event.tick} names {name!r}, "
            f"but the FAPs are fap-0 to fap-{faps - 1}"
        )
