"""Lists of places, from CSV or GeoJSON, in degrees or metres."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.scenario.readers.table import Kind, TextTable, find_table, key, numbers
from fogran.scenario.readers.text import counted, read_text, some

LIMIT_MIB = 64


def _names(stems: str, units: str) -> list[str]:
    return [stem + unit for stem in stems.split() for unit in ("", *units.split())]


_DEGREES, _METRES = "deg degrees dd wgs84", "m metres meters"
LONGITUDE = _names("longitude lon lng long decimallongitude", _DEGREES)
LATITUDE = _names("latitude lat decimallatitude", _DEGREES)
EAST = _names("x easting east xcoord xcoordinate posx", _METRES)
NORTH = _names("y northing north ycoord ycoordinate posy", _METRES)
LABEL = ("name", "sitename", "label", "site", "siteid", "id", "objectid")


@dataclass(frozen=True)
class Points:
    xy: Array  # [P, 2]: longitude and latitude, or metres east and north
    degrees: bool
    labels: list[str]
    notes: list[str]


def read_points(path: str, units: str = "auto", names: tuple[str, str] | None = None) -> Points:
    """The file's places. `names` are a table's columns: latitude and longitude, or x and y."""
    text = read_text(path, LIMIT_MIB, "CSV and GeoJSON")
    geojson = text.lstrip()[0] in "{["
    if geojson and names:
        raise InputError(f"{path} is GeoJSON, which has no columns; leave out network.site_columns")
    points, places = (
        _from_geojson(path, text, units) if geojson else _from_table(path, text, units, names)
    )
    noun = "feature" if geojson else "line"
    present = ~np.isnan(points.xy).any(axis=1)
    if not present.any():
        raise InputError(f"{path} has no {'feature' if geojson else 'row'} with coordinates")
    limits = (180, 90) if points.degrees else (1e8, 1e8)
    for row in np.flatnonzero((abs(points.xy) > limits).any(axis=1)):
        x, y = points.xy[row]
        problem = f"longitude {x:g}, latitude {y:g}" if points.degrees else f"x {x:g}, y {y:g}"
        hint = '; if these are metres, set network.units = "metres"' if points.degrees else ""
        raise InputError(f"{path}, {noun} {places[row]}: {problem} is not on Earth{hint}")
    notes = points.notes
    if absent := [places[row] for row in np.flatnonzero(~present)]:
        left_out = counted(len(absent), "feature" if geojson else "row")
        notes = [*notes, f"left out {left_out} without coordinates ({noun} {some(absent)})"]
    labels = [
        _printable(points.labels[row]) or f"{noun} {places[row]}" for row in np.flatnonzero(present)
    ]
    notes = [f"{Path(path).name}: {note}." for note in notes]
    return Points(points.xy[present], points.degrees, labels, notes)


def _printable(label: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in label[:80]).split())


def _from_table(
    path: str, text: str, units: str, names: tuple[str, str] | None
) -> tuple[Points, list[int]]:
    pairs = (
        [([key(names[0])], [key(names[1])])] if names else [(LONGITUDE, LATITUDE), (EAST, NORTH)]
    )
    table = find_table(
        path, text, lambda keys: any(keys & set(x) and keys & set(y) for x, y in pairs)
    )
    if table is None:
        wanted = "`lat` and `lon`, or `x` and `y` (network.site_columns names others for sites)"
        raise InputError(
            f"{path} has no header with {' and '.join(map(repr, names)) if names else wanted}; "
            f"it starts {text.lstrip()[:200].splitlines()[0]!r}"
        )
    found = [[table.column(x), table.column(y)] for x, y in pairs]
    complete = [[x, y] for x, y in found if x is not None and y is not None]
    columns = complete[-1 if units == "metres" else 0]
    if columns[0] == columns[1]:
        raise InputError(f"network.site_columns names {table.title(columns[0])} twice")
    first, second = (key(table.header[column]) for column in columns)
    if first in LATITUDE + NORTH and second in LONGITUDE + EAST:
        columns, first, second = columns[::-1], second, first
    named_degrees = first in LONGITUDE and second in LATITUDE
    known = named_degrees or (first in EAST and second in NORTH)
    kind: Kind = "degrees" if units == "degrees" or (named_degrees and units == "auto") else "any"
    xy, labels, lines = _coordinates(table, columns, kind)

    if units == "degrees":
        degrees = True
    elif units == "metres":  # a table that has degrees under their own names still has degrees
        degrees = named_degrees and _too_close_for_metres(xy)
    elif known:
        degrees = named_degrees or _too_close_for_metres(xy)
    else:
        degrees = not (abs(xy) > 180).any()
    if degrees and not known:
        xy, columns = xy[:, ::-1], columns[::-1]
    notes = table.notes
    if degrees != named_degrees or not known:
        meaning = "longitude and latitude" if degrees else "metres east and north"
        hint = "; network.units overrules that" if units == "auto" else ""
        notes.append(f"read {' and '.join(map(table.title, columns))} as {meaning}{hint}")
    elif degrees and units == "metres":
        notes.append("read degrees, since in metres the places would stand on top of each other")
    return Points(xy, degrees, labels, notes), lines


def _coordinates(
    table: TextTable, columns: list[int], kind: Kind
) -> tuple[Array, list[str], list[int]]:
    """The two columns [P, 2], with each row's label and line."""
    label = table.column(LABEL)
    rows = [
        (line, "" if label is None else cells[label], *(cells[column] for column in columns))
        for line, cells in table.rows()
    ]
    if not rows:
        raise InputError(f"{table.path} has a header but no rows")
    lines, labels, *cells = map(list, zip(*rows, strict=True))
    xy = [numbers(table, c, values, lines, kind) for c, values in zip(columns, cells, strict=True)]
    return np.column_stack(xy), labels, lines


def _too_close_for_metres(xy: Array) -> bool:
    """Whether the places would stand within a metre or so of each other."""
    distinct = np.unique(xy[~np.isnan(xy).any(axis=1)], axis=0)
    if len(distinct) < 2 or abs(distinct).max() > 180:
        return False
    return bool(np.median(np.linalg.norm(np.diff(distinct, axis=0), axis=1)) < 1)


def _from_geojson(path: str, text: str, units: str) -> tuple[Points, list[int]]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    whole = _members(document)
    features = whole.get("features", [document]) if whole else document
    if not isinstance(features, list):
        raise InputError(f"{path}: `features` must be a list")
    rows = []
    for number, feature in enumerate(features, start=1):
        members = _members(feature)
        properties = _members(members.get("properties"))
        names = [properties.get(name) for name in LABEL] + [members.get("id")]
        label = next((str(name) for name in names if name not in (None, "")), "")
        positions = _positions(members.get("geometry", feature), f"{path}, feature {number}")
        rows += [(number, label, position) for position in positions]
    places, labels = [row[0] for row in rows], [row[1] for row in rows]
    xy = np.array([row[2] for row in rows], float).reshape(-1, 2)
    if units == "auto" and whole.get("crs"):
        return Points(_to_degrees(xy, whole["crs"], path), True, labels, []), places
    off_earth = (abs(xy) > (180, 90)).any(axis=1)
    if units == "auto" and off_earth.any() and not _too_close_for_metres(xy[~off_earth]):
        if _too_close_for_metres(xy):
            raise InputError(f"{path} has latitudes past 90; GeoJSON puts the longitude first")
        return Points(xy, False, labels, ["read the coordinates as metres"]), places
    return Points(xy, units != "metres", labels, []), places


def _members(value: Any) -> dict[str, Any]:
    return {key(name): item for name, item in value.items()} if isinstance(value, dict) else {}


def _positions(geometry: Any, place: str) -> list[tuple[float, float]]:
    members = _members(geometry)
    kind, coordinates = key(members.get("type")), members.get("coordinates")
    if not members or (kind in ("point", "multipoint", "feature") and not coordinates):
        return [(math.nan, math.nan)]
    if kind not in ("point", "multipoint"):
        raise InputError(f"{place}: expected a GeoJSON Point, found {members.get('type')!r:.40}")
    listed: Any = [coordinates] if kind == "point" else coordinates
    try:
        return [
            (math.nan, math.nan) if None in (x, y) else (float(x), float(y))
            for x, y, *_ in map(list.copy, listed)
        ]
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{place}: {coordinates!r:.60} is not a pair of numbers") from None


def _to_degrees(xy: Array, crs: Any, path: str) -> Array:
    """GeoJSON of 2008, which GIS tools still write, names its coordinate system."""
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    name = str(_members(_members(crs).get("properties")).get("name"))
    try:
        transformer = Transformer.from_crs(name, "EPSG:4326", always_xy=True)
    except ProjError:
        raise InputError(f"{path}: unknown crs {name!r:.60}; set network.units") from None
    degrees = np.column_stack(transformer.transform(*xy.T.tolist()))
    return np.where(np.isnan(xy), np.nan, degrees)
