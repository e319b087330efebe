import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from fogran import plugins
from fogran.cli.cache_replay import cache_replay
from fogran.errors import PluginError
from fogran.model.caches import Fixed
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.scenario.load import load

REQUESTS = (np.random.default_rng(0).zipf(1.3, 3000) % 200).tolist()


def plain_hits(policy, size):
    came, used, count, hits = {}, {}, {}, 0
    leaves_first = {"fifo": came.get, "lru": used.get, "lfu": lambda f: (count[f], used[f])}[policy]
    for time, file in enumerate(REQUESTS):
        hits += file in came
        if file not in came:
            if len(came) == size:
                del came[min(came, key=leaves_first)]
            came[file], count[file] = time, 0
        used[file], count[file] = time, count[file] + 1
    return hits


@pytest.fixture
def hits(tmp_path):
    (tmp_path / "trace.txt").write_text("\n".join(map(str, REQUESTS)))
    app = typer.Typer()
    app.command()(cache_replay)

    def replay(policy, size):
        options = ["--policy", policy, "--size", str(size), "--json"]
        printed = json.loads(
            CliRunner().invoke(app, [str(tmp_path / "trace.txt"), *options]).stdout
        )
        assert printed["requests"] == len(REQUESTS)
        return printed["hits"]

    return replay


@pytest.mark.parametrize("size", [1, 20])
@pytest.mark.parametrize("policy", ["lru", "lfu", "fifo"])
def test_replay_matches_a_plain_loop(hits, policy, size):
    assert hits(policy, size) == plain_hits(policy, size)


def test_replay_of_the_other_policies(hits):
    assert hits("popular", 5) == sum(sorted(np.bincount(REQUESTS))[-5:])
    assert hits("rr", 200) == len(REQUESTS) - len(set(REQUESTS))
    assert hits("rr", 20) == pytest.approx(
        hits("fifo", 20), rel=0.05
    )  # equal for independent draws
    assert hits("random", 200) == len(REQUESTS) > hits("random", 20)


def test_a_plugin_decides_the_caches_and_is_blamed_for_its_faults():
    class Shared(Fixed):
        def __init__(self, setup):
            self.held = set(setup.ranking[setup.fap :: setup.faps].tolist())

    plugins.register("cache", "shared")(Shared)
    world = SnapshotSource(load("default", {"content.policy": "shared"}))
    world.training(0, 1)
    assert world.live.directory == [[0, 3], [1], [2]]
    world = SnapshotSource(load("default", {"content.policy": "shared", "content.cache_size": 1}))
    with pytest.raises(PluginError, match="more than the cache's size"):
        world.evaluation(1)


def test_caches_of_size_0_hold_nothing():
    world = SnapshotSource(load("default", {"content.policy": "lru", "content.cache_size": 0}))
    assert not world.training(1, 2).holds.any() and world.live.directory == [[], [], []]
