import gzip
import json

import numpy as np
import pytest

from fogran.errors import InputError
from fogran.scenario.readers.files import read_catalogue, read_trace
from fogran.scenario.readers.graph import read_graph
from fogran.scenario.readers.points import read_points
from fogran.scenario.readers.text import read_text


def geojson(*positions, **members):
    features = [
        {"geometry": xy and {"type": "Point", "coordinates": xy}, "properties": {"name": name}}
        for name, xy in zip("ABC", positions, strict=False)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features, **members})


@pytest.mark.parametrize(
    "text",
    [
        "name,lat,lon\nA,40.751,-73.98\nB,40.76,-73.99\n",
        "\ufeffNAME;Latitude;LNG\r\n\r\nA;40,751;-73,98\r\n;;\r\nB;40,76;−73,99\r\n",
        'By lat, and lon\n\nName,Longitude (deg),lat\nA,"-73,98","40,751"\nB,"-73,99","40,76"',
        'x,y,name,note,lat,lon\n9,9,A,"a, b\nc",40.751,-73.98\n8,8,B,,40.76,-73.99\n',
        "name\tlat\tlong\rA\t40.751\t-73.98\rB\t40.76\t-73.99\rTotal\t81.511\t-147.97",
        "name  lat    lon\nA     40.751 -73.98\nB     40.76  -73.99",
        "X,Y,name\n-73.98,40.751,A\n-73.99,40.76,B",
        b"name,lat,lon,street\nA,40.751,-73.98,Caf\xe9\nB,40.76,-73.99,",
        geojson([-73.98, 40.751, 12], [-73.99, 40.76]),
    ],
)
def test_forms_of_one_site_list_agree(saved, text):
    points = read_points(saved(text))
    assert points.xy.tolist() == [[-73.98, 40.751], [-73.99, 40.76]]
    assert points.degrees and points.labels == ["A", "B"]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1234.5,10\n-20,30",
        "Easting;Northing\n1.234,5;10\n-20;30",
        'x (m),y (m)\n"1,234.5",1e1\n-20,30',
        geojson([1234.5, 10], [-20, 30]),
    ],
)
def test_metres(saved, text):
    points = read_points(saved(text))
    assert points.xy.tolist() == [[1234.5, 10], [-20, 30]] and not points.degrees


def test_units_overrule_a_guess(saved):
    assert not read_points(saved("x,y\n0,0\n0.5,0"), "metres").degrees
    assert not read_points(saved(geojson([0, 0], [30, 40])), "metres").degrees


def test_geojson_in_a_named_system(saved):
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}}
    points = read_points(saved(geojson([6378137 * np.pi / 180, 0], crs=crs)))
    assert points.degrees and points.xy[0] == pytest.approx([1, 0])


def test_rows_without_coordinates_are_reported(saved):
    points = read_points(saved("lat,lon,name\n1,2,a\n,,b\n3,n/a,c\n5,6,d"))
    assert points.labels == ["a", "d"]
    assert "2 rows without coordinates (line 3, 4)" in points.notes[0]
    assert "1 feature without" in read_points(saved(geojson([1, 2], None))).notes[0]


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (read_points, "a,b\n1,2", "no header with `lat`"),
        (read_points, "lat,lon\n", "no rows"),
        (read_points, "lat,lon\n1,2\n1,east", "line 3: lon 'east' is not a number"),
        (read_points, "lat,lon\n1,2\n139,35", "line 3: longitude 35, latitude 139"),
        (read_points, "lat,lon\n40,7,-73,9", "4 values for 2 columns"),
        (read_points, "x;y\n1,234;5", "could mark decimals or thousands"),
        (read_points, "x;y\n1.234;5", "could mark decimals or thousands"),
        (read_points, "lat,Lat,lon\n1,2,3", "two columns"),
        (read_points, 'lat,lon,name\n1,2,"a\n3,4,b', "line 2.*quote"),
        (read_points, "lat,lon\n1,2".encode("utf-16"), "save it as UTF-8"),
        (read_points, " \n", "is empty"),
        (read_points, '{"features": [', "not valid JSON"),
        (read_points, '{"type": "Polygon", "coordinates": [[1]]}', "found 'Polygon'"),
        (read_points, geojson([35.6, 139.7], [35.61, 139.71]), "longitude first"),
        (read_points, geojson(["a", 1]), "not a pair of numbers"),
        (read_trace, "1 7 100\n2 8 100\n", "3 columns"),
        (read_trace, "file,size\na,1.5", "line 2: size is 1.5, but must be a whole number"),
        (read_catalogue, "file,size_bits\na,8\na,16", "'a' more than once"),
        (read_catalogue, "file,delay_limit_s\na,-1", "delay_limit_s is -1"),
        (read_graph, "graph [ node [ id 0 ] edge [ source 0 target 1 ] ]", "undefined target 1"),
        (read_graph, "graph [ node 3 ]", "not valid GML"),
        (read_graph, "graph [ ]", "no nodes"),
        (read_graph, "<graphml><graph>", "not valid GraphML"),
        (read_graph, '<!DOCTYPE g [<!ENTITY a "b">]><graphml/>', "entities"),
    ],
)
def test_bad_files_name_the_cause(saved, reader, text, cause):
    with pytest.raises(InputError, match=cause):
        reader(saved(text))


def test_size_limit_counts_unpacked_bytes(saved):
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_text(saved(gzip.compress(b"1\n" * 2**20), "big.gz"), 1)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("7\n3\n7\n9\n", None),
        ("\ufeffRequests of 3 July, sorted\r\n\r\n7\r\n3\r\n\r\n7\r\n9", None),
        ("Time;Object ID\n0,5;7\n1;3\n2;7\n3;9", None),
        ("1 7 100\n2 3 100\n3 7 100\n4 9 100", 2),
        ("id,what\n0,7\n1,3\n2,7\n3,9", "What"),
    ],
)
def test_forms_of_one_trace_agree(saved, text, column):
    trace = read_trace(saved(text), column)
    assert trace.labels == ["7", "3", "9"] and trace.rows.tolist() == [0, 1, 0, 2]


def test_text_ids_are_exact_and_keep_their_first_line(saved):
    trace = read_trace(saved(gzip.compress(b"/a,b\n/C\n/c\n/a,b\n/d"), "trace.gz"))
    assert trace.labels == ["/a,b", "/C", "/c", "/d"]
    assert "letter case" in trace.notes[0]


EDGES = [(5, 2, 1e9), (2, 5, 1e10), (2, 2, None), (2, 8, None)]
GML = "graph [\n{}\n{}\n]".format(
    "\n".join(f'node [ id {node} label "Same" ]' for node in (5, 2, 8, 1)),
    "\n".join(
        f"edge [ source {one} target {other} {f'LinkSpeedRaw {rate:g}' if rate else ''} ]"
        for one, other, rate in EDGES
    ),
)
GRAPHML = (
    '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    '<key id="s" for="edge" attr.name="LinkSpeedRaw" attr.type="double"/>'
    '<graph edgedefault="undirected">{}{}</graph></graphml>'
).format(
    "".join(f'<node id="{node}"/>' for node in (5, 2, 8, 1)),
    "".join(
        f'<edge source="{one}" target="{other}"><data key="s">{rate or 0}</data></edge>'
        for one, other, rate in EDGES
    ),
)


@pytest.mark.parametrize("text", [GML, GRAPHML])
def test_graphs_with_parallel_links_loops_and_a_lone_node(saved, text):
    file = read_graph(saved(text))
    assert list(file.graph) == [0, 1, 2, 3]
    assert list(file.graph.edges(data="rate_bps")) == [(0, 1, 1e10), (1, 2, None)]
    assert (file.parallel, file.loops) == (1, 1)


@pytest.mark.parametrize("size", ["15.000", "15,000", "15 000", "15000,0", "1.5e4"])
def test_a_size_has_thousands_and_no_decimals(saved, size):
    assert read_catalogue(saved(f"file;bytes\na;{size}")).values["size_bits"].tolist() == [120_000]
