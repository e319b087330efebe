"""Fills in what a scenario's files decide, and refuses settings that disagree with them."""

from typing import Any

import numpy as np
from pydantic import ValidationError

from fogran.errors import InputError
from fogran.problems.association.settings.limits import (
    MAX_CACHE_BYTES,
    check_named_faps,
    check_sizes,
)
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.scenario.backhaul import HUB, TOPOLOGIES
from fogran.scenario.catalogue import load_catalogue
from fogran.scenario.events import LinkEvent
from fogran.scenario.parts import parts
from fogran.scenario.places import load_places
from fogran.scenario.readers.arrays import read_recording
from fogran.scenario.topology import backhaul_links, load_topology


def fitted_to_files(scenario: AssociationScenario) -> AssociationScenario:
    for fit in (_fit_channels, _fit_graph, _fit_places, _fit_catalogue):
        scenario = fit(scenario)
    check(scenario)
    return scenario


def check(scenario: AssociationScenario) -> None:
    """The checks that must wait until J, K, M and F are known."""
    link_events = [event for event in scenario.events if isinstance(event, LinkEvent)]
    try:
        check_sizes(scenario)
        for event in scenario.events:
            check_named_faps(event, scenario.network.faps)
    except ValueError as error:
        raise InputError(str(error)) from None
    if link_events or scenario.backhaul.links:
        links = backhaul_links(scenario.backhaul, scenario.network.faps)
        for event in link_events:
            ends = event.source, event.target
            if HUB not in ends and ends not in links:
                raise InputError(
                    f"the event at tick {event.tick} changes a link that the backhaul lacks, "
                    f"from fap-{event.source} to fap-{event.target}"
                )


def with_values(
    scenario: AssociationScenario, source: object, section: str, **values: Any
) -> AssociationScenario:
    """The scenario with values that the file `source` decides, held to the settings' bounds."""
    old = getattr(scenario, section)
    try:
        new = old.model_validate(old.model_dump(exclude_unset=True) | values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{source} makes {section}.{fault['loc'][0]} {fault['input']}: {fault['msg'].lower()}"
        ) from None
    return scenario.model_copy(update={section: new})


def _decided(
    scenario: AssociationScenario, source: object, setting: str, value: int, what: str
) -> AssociationScenario:
    section, name = setting.split(".")
    settings = getattr(scenario, section)
    if name not in settings.model_fields_set:
        return with_values(scenario, source, section, **{name: value})
    given = getattr(settings, name)
    if (max(given, default=0) if isinstance(given, tuple) else given) != value:
        raise InputError(f"{setting} is {given}, but the number of {what} in {source} is {value}")
    return scenario


def _fit_channels(scenario: AssociationScenario) -> AssociationScenario:
    if (path := scenario.radio.channels) is None:
        return scenario
    arrays = read_recording(path, scenario.content)
    count, faps, ues, antennas = arrays["channel"].shape
    scenario = _decided(scenario, path, "network.faps", faps, "FAPs")
    scenario = _decided(scenario, path, "network.ues", ues, "UEs")
    scenario = _decided(scenario, path, "network.antennas", antennas, "antennas")
    if "cached" in arrays:
        scenario = _decided(scenario, path, "content.files", arrays["cached"].shape[2], "files")
        most = int(arrays["cached"].sum(axis=2).max())
        scenario = _decided(scenario, path, "content.cache_size", most, "files in a full cache")
    elif "request" in arrays:
        files = int(arrays["request"].max()) + 1
        if files > scenario.content.files or "files" not in scenario.content.model_fields_set:
            scenario = _decided(scenario, path, "content.files", files, "files")
    rows = parts(count, scenario.radio.held_out, f"the snapshots in {path}")
    return with_values(
        scenario,
        path,
        "evaluation",
        snapshots=min(scenario.evaluation.snapshots, len(rows["evaluation"])),
        check_snapshots=min(scenario.evaluation.check_snapshots, len(rows["checks"])),
        beam_snapshots=min(scenario.evaluation.beam_snapshots, len(rows["evaluation"])),
        optimum_snapshots=min(scenario.evaluation.optimum_snapshots, len(rows["evaluation"])),
    )


def _fit_graph(scenario: AssociationScenario) -> AssociationScenario:
    path, network = scenario.backhaul.topology, scenario.network
    if path in TOPOLOGIES:
        return scenario
    wanted = network.faps if "faps" in network.model_fields_set else None
    faps = load_topology(scenario.backhaul, wanted).faps
    return _decided(scenario, path, "network.faps", faps, "nodes")


def _fit_places(scenario: AssociationScenario) -> AssociationScenario:
    network = scenario.network
    if not (network.sites or network.ue_positions):
        return scenario
    places = load_places(network)
    if (sites := len(places.fap_xy)) < network.faps:
        scenario = _decided(scenario, network.sites, "network.faps", sites, "distinct sites")
    if places.ue_xy is not None and (ues := len(places.ue_xy)) < network.ues:
        scenario = _decided(scenario, network.ue_positions, "network.ues", ues, "positions")
    return scenario


def _fit_catalogue(scenario: AssociationScenario) -> AssociationScenario:
    content = scenario.content
    catalogue = load_catalogue(content, scenario.network.delay_limit_s)
    if path := content.catalogue or content.trace:
        scenario = _decided(scenario, path, "content.files", len(catalogue), "files")
    if catalogue.trace is not None:
        parts(len(catalogue.trace), content.held_out, f"the requests in {content.trace}")
    if "cache_size" not in content.model_fields_set and content.cache_size > len(catalogue):
        scenario = with_values(scenario, path, "content", cache_size=len(catalogue))
    largest = np.sort(catalogue.size_bits)[::-1][: content.cache_size]
    if (cache_bytes := largest.sum() / 8) > MAX_CACHE_BYTES:
        raise InputError(
            f"a full cache could take {cache_bytes / 2**20:,.0f} MiB, over the limit of "
            f"{MAX_CACHE_BYTES >> 20:,} MiB for a FAP; lower content.cache_size"
        )
    return scenario
