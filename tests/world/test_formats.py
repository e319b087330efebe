"""Files in the forms of public data sets. The values in tests/data/inputs are made up."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.io import savemat
from typer.testing import CliRunner

import fogran
from fogran.cli.main import app
from fogran.errors import InputError
from fogran.scenario.load import load
from fogran.scenario.places import load_places
from fogran.scenario.readers.arrays import read_arrays
from fogran.scenario.readers.files import read_trace
from fogran.scenario.readers.graph import read_graph
from fogran.scenario.readers.points import read_points

INPUTS = Path(__file__).parents[1] / "data" / "inputs"
CHANNEL = np.load(INPUTS / "channel.npy")


def sample(name):
    return str(INPUTS / name)


def replay(path, *options):
    arguments = ["cache-replay", path, "--size", "100", "--json", *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    figures = json.loads(result.stdout)
    return (figures["hits"], figures["requests"], figures["files"]), result.stderr


@pytest.mark.parametrize(
    ("name", "column", "figures"),
    [("ratings_double_colon.dat", "2", (395, 400, 5)), ("comment_header.csv", "3", (3, 6, 3))],
)
def test_a_trace_without_a_header_asks_for_its_column(name, column, figures):
    with pytest.raises(InputError, match=r"has 4 columns.*--column"):
        replay(sample(name))
    found, notes = replay(sample(name), "--column", column)
    assert found == figures and f"took column {column} of 4 columns" in notes


def test_a_row_stands_for_its_count_of_requests(saved):
    assert replay(sample("op_count.csv"))[0] == (7, 10, 3)
    path = saved("key,count\na,2\nb,0\nc,1\na,3")
    figures, notes = replay(path)
    assert figures == (1, 4, 3) and "left 'count' unread" in notes
    assert replay(path, "--count-column", "count")[0] == (4, 6, 3)
    assert read_trace(path, count_column=2).rows.tolist() == [0, 0, 2, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("sizes_by_number.csv", {"content.trace_column": "block"}),
        ("sizes_by_number.csv", {"content.trace_column": 4}),
        ("time_id_size.tr", {"content.trace_column": 2, "content.trace_size_column": 3}),
    ],
)
def test_sizes_are_read_however_the_columns_are_named(name, settings):
    result = fogran.evaluate("max-snr", None, {"content.trace": sample(name)} | settings)
    assert result.summary()["served_mean"] == 0  # 16 Mbit do not arrive within 0.1 s


def test_columns_that_are_not_read_are_named():
    assert "column 3 unread" in read_trace(sample("time_id_size.tr"), 2).notes[1]
    sizes = read_trace(sample("time_id_size.tr"), 2, 3).values["size_bits"]
    assert set(sizes) == {16_000_000}


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        ("key,op_count\na,1\nb,", {}, "line 3: 'op_count' is ''"),
        ("key,op_count\na,-1", {}, "whole number of requests"),
        ("key,op_count\na,1e12", {}, "adds up to"),
        ("key,op_count\na,0", {}, "adds up to 0"),
        ("key,n\na,1", {"count_column": "m"}, "no column 'm'"),
        ("key,n\na,1", {"size_column": 3}, "2 columns, so none is 3"),
        ("key,n\n1,1", {"size_column": 1}, "only one of"),
        ("key,size_kb\na,1", {"size_column": 2}, "in bytes or bits"),
    ],
)
def test_bad_sizes_and_counts_name_the_cause(saved, text, columns, cause):
    with pytest.raises(InputError, match=cause):
        read_trace(saved(text), **columns)


def test_metres_under_the_names_of_degrees(saved):
    points = read_points(sample("metres_named_lon_lat.csv"), "metres")
    assert len(points.xy) == 25 and points.xy[0].tolist() == [250.5, 480.25] and not points.degrees
    with pytest.raises(InputError, match='units = "metres"'):
        read_points(sample("metres_named_lon_lat.csv"))
    assert read_points(saved("lat,lon\n40.751,-73.98\n40.76,-73.99"), "metres").degrees


def test_named_columns_of_sites():
    path = sample("prefixed_columns.csv")
    degrees, metres = ((f"geo_epgs_{crs}_x", f"geo_epgs_{crs}_y") for crs in (4326, 25831))
    assert read_points(path, names=degrees).xy[0].tolist() == [2.1697, 41.3991]
    assert read_points(path, names=metres).xy[0].tolist() == [430600, 4583400]
    first, second = (
        load_places(load("default", {"network.sites": path, "network.site_columns": names}).network)
        for names in (degrees, metres)
    )
    assert first.fap_labels == ["Alpha", "Beta", "Gamma"]
    assert first.fap_xy == pytest.approx(second.fap_xy, abs=6)  # the degrees have four decimals
    with pytest.raises(InputError, match="site_columns"):
        read_points(path)


@pytest.mark.parametrize(
    "text",
    [
        (INPUTS / "node_link.json").read_text(),
        (INPUTS / "edge_list.edges").read_text(),
        '{"nodes": [{}, {}, {}], "edges": [{"source":0,"target":1}, {"source":2,"target":1}]}',
        "# from the highest number down\n11\t10\n10\t9\n",
        "a b 0.5\nb c 1e3",
        "Source;Target\r\nOld Town;Port\r\nPort;Hill",
        "\n".join(nx.generate_edgelist(nx.path_graph(3))),
    ],
)
def test_forms_of_one_graph_agree(saved, text):
    graph = read_graph(saved(text)).graph
    assert list(graph) == [0, 1, 2] and sorted(map(sorted, graph.edges)) == [[0, 1], [1, 2]]


def test_an_edge_list_keeps_rates_and_lone_nodes_and_names_what_it_leaves(saved):
    for text in ("0 1 {'rate_bps': 5e6}", "from,to,rate_bps\n0,1,5000000"):
        assert list(read_graph(saved(text)).graph.edges(data="rate_bps")) == [(0, 1, 5e6)]
    file = read_graph(saved("4\n0 2 100"))
    assert (len(file.graph), list(file.graph.edges), file.unread) == (4, [(0, 2)], ["column 3"])


@pytest.mark.parametrize(
    "text",
    [
        "graph G { a -- b }",
        '*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2',
        "0 1 0\n1 0 1\n0 1 0",
        "0 1 2\n1 2\n2",
        "one other\n0 1\n1 2",
        "2\n0 1\n1 2",
        '{"type": "FeatureCollection", "features": []}',
        '{"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": 0, "target": 1}]}',
        b"PK\x03\x04\0\0",
    ],
)
def test_other_graph_formats_are_told_which_are_read(saved, text):
    with pytest.raises(InputError, match="GML, GraphML, node-link JSON and edge lists"):
        read_graph(saved(text))


@pytest.mark.parametrize("name", ["channel.npy", "channel.mat"])
def test_channels_from_numpy_and_matlab(name):
    network = load("default", {"radio.channels": sample(name)}).network
    assert (network.faps, network.ues, network.antennas) == (3, 5, 2)
    assert np.array_equal(read_arrays(sample(name), ("channel",))["channel"], CHANNEL)


def test_matlab_drops_the_axis_of_a_single_antenna(tmp_path):
    cached = np.eye(3, dtype=bool)[None].repeat(20, axis=0)
    savemat(tmp_path / "one.mat", {"channel": CHANNEL[..., 0], "cached": cached, "about": "text"})
    arrays = read_arrays(tmp_path / "one.mat", ("channel",))
    assert np.array_equal(arrays["channel"], CHANNEL[..., :1])
    assert np.array_equal(arrays["cached"], cached)


def test_decibels_are_refused_and_real_amplitudes_are_not(tmp_path):
    with pytest.raises(InputError, match="decibels, not amplitudes"):
        load("default", {"radio.channels": sample("gains_in_db.npz")})
    np.save(tmp_path / "loss.npy", -20 * np.log10(abs(CHANNEL)) + 0j)
    with pytest.raises(InputError, match="decibels"):
        read_arrays(tmp_path / "loss.npy", ("channel",))
    for real in (abs(CHANNEL), CHANNEL.real / CHANNEL.real.std()):
        np.save(tmp_path / "real.npy", real)
        assert np.array_equal(read_arrays(tmp_path / "real.npy", ("channel",))["channel"], real)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89HDF\r\n\x1a\n", r"\.npz and \.npy, and MATLAB"),
        (b"MATLAB 7.3 MAT-file", "save -v7"),
        *(
            ((INPUTS / "channel.mat").read_bytes()[:end], "whole .mat")
            for end in (15, 99, 150, 999)
        ),
        ((INPUTS / "channel.npy").read_bytes()[:999], "whole .npy"),
    ],
    ids=range(7),
)
def test_other_and_cut_array_files_name_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_arrays(saved(content), ("channel",))


def test_a_scenario_with_an_accent_is_shown_under_an_ascii_locale():
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "fogran", "scenarios", sample("accent.toml")]
    shown = subprocess.check_output(command, env=os.environ | locale, timeout=120)
    assert tomllib.loads(shown.decode())["name"] == "café"
