import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

from fogran.errors import InputError
from fogran.problems.association.snapshots.file import read_snapshot_file
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.scenario.load import from_json, load
from fogran.scenario.topology import backhaul_links

EXAMPLES = Path(__file__).parents[2] / "examples"
SITES, GRAPH, TRACE = (str(EXAMPLES / name) for name in ("sites.csv", "backhaul.gml", "trace.txt"))


def scenario(**settings):
    return load("default", {key.replace("__", "."): value for key, value in settings.items()})


@pytest.mark.parametrize(
    ("topology", "faps", "neighbours", "of_first"),
    [
        ("mesh", 4, 2, [1, 2, 3]),
        ("line", 4, 2, [1]),
        ("star", 4, 2, [1, 2, 3]),
        ("ring", 7, 4, [1, 2, 5, 6]),
        ("ring", 3, 8, [1, 2]),
        ("ring", 2, 2, [1]),
        ("ring", 1, 2, []),
    ],
)
def test_topologies(topology, faps, neighbours, of_first):
    chosen = scenario(
        backhaul__topology=topology, network__faps=faps, backhaul__ring_neighbours=neighbours
    )
    links = backhaul_links(chosen.backhaul, faps)
    assert [target for source, target in links if source == 0] == of_first
    assert all((target, source) in links for source, target in links)


def test_a_graph_sets_the_faps_and_speeds_and_settings_overrule_it():
    change = {"source": 1, "target": 0, "both_ways": False, "rate_bps": 5}
    whole = scenario(backhaul__topology=GRAPH, backhaul__links=[change], radio__power_w=[9] * 4)
    rates = {
        pair: link.rate_bps
        for pair, link in backhaul_links(whole.backhaul, whole.network.faps).items()
    }
    assert whole.network.faps == 4
    assert (rates[0, 1], rates[1, 0], rates[2, 3]) == (1e9, 5, 100e6)
    part = scenario(backhaul__topology=GRAPH, network__faps=2)
    assert list(backhaul_links(part.backhaul, part.network.faps)) == [(0, 1), (1, 0)]


def test_resolving_again_changes_nothing_and_validation_opens_no_file(tmp_path):
    trace = tmp_path / "trace.txt"
    trace.write_text("a\nb\n" * 10)
    first = scenario(network__sites=SITES, backhaul__topology=GRAPH, content__trace=trace)
    assert (first.content.files, first.content.cache_size) == (2, 2)
    assert load(first) == first
    trace.unlink()
    assert from_json(first.model_dump_json()) == first


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"content__cache_size": 5}, r"cache_size \(5\) is over"),
        ({"network__antennas": [2, 4]}, "2 values, but network.faps is 3"),
        ({"radio__power_w": [1, 2, -3]}, "power_w"),
        ({"content__sizes_bits": [8]}, "1 values for 4 files"),
        ({"network__faps": 1000, "network__ues": 10_000}, "over the limit"),
        ({"content__files": 10**6, "content__cache_size": 10**5}, "a full cache"),
        ({"backhaul__topology": "rng"}, "did you mean 'ring'"),
        ({"backhaul__topology": GRAPH, "network__faps": 5}, "number of nodes"),
        ({"backhaul__topology": GRAPH, "network__antennas": [1, 2, 3]}, "network.faps is 4"),
        (
            {"backhaul__topology": GRAPH, "events": [{"kind": "down", "tick": 0, "node": "fap-4"}]},
            "fap-3",
        ),
        (
            {"backhaul__topology": "line", "backhaul__links": [{"source": 0, "target": 2}]},
            "no link",
        ),
        ({"network__sites": SITES, "network__faps": 50}, "distinct sites"),
        ({"network__sites": SITES, "network__centre": [1.07, 51.3]}, "latitude, longitude"),
        ({"network__sites": "absent.csv"}, "no such file"),
        ({"content__trace": TRACE, "content__files": 9}, "number of files"),
        ({"content__trace": TRACE, "content__zipf": 1}, "leave one out"),
        ({"network__ue_positions": SITES, "mobility__model": "random-waypoint"}, "leave one out"),
    ],
)
def test_settings_that_disagree_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        scenario(**settings)


def test_the_distinct_sites_nearest_to_the_centre_are_taken(tmp_path):
    sites = tmp_path / "sites.csv"
    sites.write_text("name,x,y\nfar,900,0\nc,40,0\na,0,0\ntwin,0.3,0\nb,-10,0\n")
    world = SnapshotSource(scenario(network__sites=sites, network__centre=[-1, 0]))
    assert world.fap_labels == ["a", "b", "c"]
    assert world.fap_xy.tolist() == [[-10, 0], [-20, 0], [30, 0]]
    assert "took 3 of 5 sites" in world.notes[0] and "fap-1 at b" in world.notes[0]


def test_degrees_become_metres(tmp_path):
    sites = tmp_path / "sites.csv"
    sites.write_text("lat,lon\n60,10\n60.001,10\n60,10.001\n")
    xy = SnapshotSource(scenario(network__sites=sites)).fap_xy
    # On WGS 84 at 60°, a degree of latitude is 111,412 m and a degree of longitude 55,800 m.
    assert xy[1:] - xy[0] == pytest.approx(np.array([[0, 111.412], [55.8, 0]]), abs=2e-3)


def test_nyc_stands_on_its_extract():
    world = SnapshotSource(load("nyc"))
    assert all(label.startswith("mn-") for label in world.fap_labels)
    assert 20 < np.ptp(world.fap_xy, axis=0).max() < 300


def test_ue_positions(tmp_path):
    sites, ues = tmp_path / "sites.csv", tmp_path / "ues.csv"
    sites.write_text("x,y\n990,0\n1010,0\n")
    ues.write_text("x,y\n1001,5\n1002,6\n1003,7\n5000,0\n")
    world = SnapshotSource(scenario(network__sites=sites, network__ue_positions=ues))
    assert world.training(0, 2).channel.shape == (2, 2, 4, 4)
    assert world.live.ue_xy.tolist() == [[1, 5], [2, 6], [3, 7], [4000, 0]]
    world, seen = (
        SnapshotSource(scenario(network__sites=sites, network__ue_positions=ues, network__ues=2)),
        set(),
    )
    for episode in range(30):
        world.training(episode, 1)
        seen.add(frozenset(world.live.ue_xy[:, 0]))
    assert seen == {frozenset(pair) for pair in ((1, 2), (1, 3), (2, 3))}


def test_sizes_and_limits_follow_the_files_of_a_trace(tmp_path):
    trace, catalogue = tmp_path / "trace.csv", tmp_path / "files.csv"
    trace.write_text("file,size_bytes\n" + "b,10\na,20\n" * 20)
    catalogue.write_text("file;size_bits;delay_limit_ms\na;;2,5\nc;8;1\nb;800;\n")
    world = SnapshotSource(scenario(content__trace=trace, content__catalogue=catalogue))
    snapshots = world.training(0, 1)
    assert [world.file_label(file) for file in snapshots.request[0, :2]] == ["b", "a"]
    assert snapshots.size_bits[0, :2].tolist() == [800, 160]
    assert snapshots.delay_limit_s[0, :2].tolist() == [0.1, 0.0025]
    assert world.file_bits(1) == 8


def arrays(count=10, **changes):
    rng = np.random.default_rng(0)
    return {
        "channel": np.arange(1, count + 1)[:, None, None, None] * np.full((2, 5, 3), 1j),
        "cached": rng.random((count, 2, 6)) < 0.5,
        "request": rng.integers(6, size=(count, 5)),
    } | changes


def test_a_snapshot_file_sets_the_sizes(tmp_path):
    np.savez(tmp_path / "own.npz", **(saved := arrays()))
    file = read_snapshot_file(tmp_path / "own.npz", scenario())
    network = file.scenario.network
    assert (network.faps, network.ues, network.antennas, file.scenario.content.files) == (
        2,
        5,
        3,
        6,
    )
    for n, j, k in np.ndindex(10, 2, 5):
        assert file.snapshots.holds[n, j, k] == saved["cached"][n, j, saved["request"][n, k]]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"channel": np.full((10, 2, 5, 3), np.nan)}, r"channel\[0, 0, 0, 0\] is nan"),
        ({"channel": np.ones((10, 2, 5))}, r"must be \[N, J, K, M\]"),
        ({"request": np.zeros((10, 4), int)}, "K = 5"),
        ({"request": np.full((10, 5), 6)}, "from 0 to 5"),
        ({"association": np.full((10, 2, 5), 2)}, "true or false"),
        ({"cached": np.full((10, 2, 6), None)}, "type object"),
    ],
)
def test_bad_snapshot_files(tmp_path, changes, cause):
    np.savez(tmp_path / "bad.npz", **arrays(**changes))
    with pytest.raises(InputError, match=cause):
        read_snapshot_file(tmp_path / "bad.npz", scenario())


def test_a_huge_array_is_refused_from_its_header(tmp_path):
    header, described = (
        io.BytesIO(),
        {"descr": "<c16", "fortran_order": False, "shape": (10**4,) * 4},
    )
    np.lib.format.write_array_header_1_0(header, described)
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("channel.npy", header.getvalue())
    with pytest.raises(InputError, match="over the limit"):
        scenario(radio__channels=tmp_path / "huge.npz")


@pytest.mark.parametrize("names", [("channel",), ("channel", "cached", "request")])
def test_own_channels_are_split_between_training_and_evaluation(tmp_path, names):
    saved = arrays(20)
    np.savez(tmp_path / "own.npz", **{name: saved[name] for name in names})
    fitted = scenario(radio__channels=tmp_path / "own.npz")
    assert load(fitted) == fitted and fitted.evaluation.snapshots == 4
    world = SnapshotSource(fitted)
    parts = world.training(0, 300), world.checks(2), world.evaluation(4)
    rows = [set(part.channel.imag.ravel()) for part in parts]
    assert rows == [set(range(1, 15)), {15, 16}, {17, 18, 19, 20}]
    assert np.array_equal(parts[2].request, saved["request"][16:]) == ("request" in names)
    assert world.live.ue_xy is None
    with pytest.raises(InputError, match="4 snapshots held out"):
        world.evaluation(5)


def test_the_optimum_is_asked_of_no_more_snapshots_than_are_held_out(tmp_path):
    np.savez(tmp_path / "own.npz", channel=arrays(20)["channel"])
    fitted = scenario(radio__channels=tmp_path / "own.npz", evaluation__optimum_snapshots=100)
    assert len(SnapshotSource(fitted).evaluation(fitted.evaluation.optimum_snapshots).channel) == 4
