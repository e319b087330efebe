"""Where the FAPs stand, and where UEs can be, in metres about the middle of the FAPs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.scenario.readers.points import Points, read_points
from fogran.scenario.readers.text import counted, some
from fogran.scenario.world import Network

FAR_M = 50_000  # past any radio link, so most likely a slip in units or order
SAME_SITE_M = 1.0


@dataclass(frozen=True)
class Places:
    fap_xy: Array  # [J, 2]; fewer rows if the file has fewer sites
    fap_labels: list[str] | None
    anchors: Array  # [A, 2]: the centres of the squares in which UEs fall
    ue_xy: Array | None  # [P, 2]: the positions that UEs take instead, if a file gives them
    notes: list[str]


def load_places(network: Network) -> Places:
    sites = (
        read_points(network.sites, network.units, network.site_columns) if network.sites else None
    )
    ues = read_points(network.ue_positions, network.units) if network.ue_positions else None
    if sites and ues and sites.degrees != ues.degrees:
        raise InputError(
            f"one of {network.sites} and {network.ue_positions} is in degrees "
            "and the other in metres; give both in the same units"
        )
    notes = [note for points in (sites, ues) if points for note in points.notes]
    middle, labels = np.zeros(2), None
    if sites:
        centre = _centre(network, sites)
        xy = _metres(sites, centre)
        taken = _nearest_distinct(xy, network.faps)
        if network.centre and np.linalg.norm(xy[taken[0]]) > FAR_M:
            raise InputError(_too_far(str(network.sites), xy, sites, "network.centre"))
        if len(_nearest_distinct(xy, network.faps + 1)) == len(taken):
            taken.sort()  # all are taken, so lists with one value per FAP can follow the file
        middle = xy[taken].mean(axis=0)
        anchors = fap_xy = xy[taken] - middle
        labels = [sites.labels[site] for site in taken]
        notes += _site_notes(network, sites, centre, labels, fap_xy)
    else:
        angle = 2 * np.pi * np.arange(network.faps) / network.faps
        fap_xy = network.radius_m * np.column_stack([np.cos(angle), np.sin(angle)])
        anchors = np.zeros((1, 2))
        centre = _centre(network, ues) if ues and (ues.degrees or network.centre) else middle
    if ues is None:
        return Places(fap_xy, labels, anchors, None, notes)
    ue_xy, note = _ue_positions(network, ues, _metres(ues, centre) - middle, anchors)
    return Places(fap_xy, labels, anchors, ue_xy, [*notes, note])


def _centre(network: Network, points: Points) -> Array:
    """In the file's coordinates, x first. Unless given, the place nearest to the median."""
    if network.centre is None:
        return points.xy[np.linalg.norm(points.xy - np.median(points.xy, axis=0), axis=1).argmin()]
    if points.degrees and (abs(np.array(network.centre)) > (90, 180)).any():
        raise InputError(f"network.centre must be [latitude, longitude], not {[*network.centre]}")
    return np.array(network.centre[::-1] if points.degrees else network.centre)


def _metres(points: Points, centre: Array) -> Array:
    if not points.degrees:
        return points.xy - centre
    from pyproj import Proj

    # Azimuthal equidistant: exact from the centre, and within a millimetre across a few kilometres.
    project = Proj(proj="aeqd", lon_0=centre[0], lat_0=centre[1], ellps="WGS84")
    return np.column_stack(project(*points.xy.T.tolist()))


def _nearest_distinct(xy: Array, count: int) -> list[int]:
    _, first = np.unique(xy, axis=0, return_index=True)
    taken: list[int] = []
    for site in first[np.argsort(np.linalg.norm(xy[first], axis=1), kind="stable")]:
        if (np.linalg.norm(xy[taken] - xy[site], axis=1) >= SAME_SITE_M).all():
            taken.append(int(site))
            if len(taken) == count:
                break
    return taken


def _site_notes(
    network: Network, sites: Points, centre: Array, labels: list[str], fap_xy: Array
) -> list[str]:
    name = Path(str(network.sites)).name
    which = "in file order"
    if len(labels) < len(sites.xy):
        first, second = centre[::-1] if sites.degrees else centre
        which = f"the distinct ones nearest to [{first:.9g}, {second:.9g}]"
    listed = some([f"fap-{fap} at {label}" for fap, label in enumerate(labels)], 12)
    notes = [f"{name}: took {len(labels)} of {counted(len(sites.xy), 'site')}, {which}: {listed}."]
    if (span_m := np.ptp(fap_xy, axis=0).max()) > FAR_M:
        notes.append(f"{name}: these sites span {span_m / 1000:,.0f} km; is network.units right?")
    return notes


def _ue_positions(network: Network, ues: Points, xy: Array, anchors: Array) -> tuple[Array, str]:
    """Those inside the UEs' squares, or the K nearest if the squares hold fewer."""
    gap_m = np.full(len(xy), np.inf)
    for anchor in anchors:
        gap_m = np.minimum(gap_m, abs(xy - anchor).max(axis=1))
    if gap_m.min() > FAR_M:
        raise InputError(_too_far(str(network.ue_positions), xy, ues, "the FAPs"))
    inside = int((gap_m <= network.area_m / 2).sum())
    kept = np.sort(np.argsort(gap_m, kind="stable")[: max(inside, network.ues)])
    which = "all"
    if len(kept) < len(xy):
        where = "within network.area_m of" if len(kept) == inside else "nearest to"
        which = f"the {len(kept):,} {where} the FAPs, of"
    how = "each snapshot draws from" if len(kept) > network.ues else "UEs stand at"
    name = Path(str(network.ue_positions)).name
    return xy[kept], f"{name}: {how} {which} {counted(len(xy), 'position')}."


def _too_far(path: str, xy: Array, points: Points, reference: str) -> str:
    order = "[latitude, longitude]" if points.degrees else "[x, y]"
    nearest_km = np.linalg.norm(xy, axis=1).min() / 1000
    return (
        f"the nearest place in {path} is {nearest_km:,.0f} km from {reference}; "
        f"network.centre is {order}"
    )
