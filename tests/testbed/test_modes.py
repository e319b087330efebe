import json

import pytest

from fogran.errors import InputError, NodeError
from fogran.experiments.run import run
from fogran.scenario.load import load
from support import ONE_STEP, ROUGH, Rig, modelled, tiny


@pytest.mark.parametrize("settings", [{}, ROUGH | ONE_STEP], ids=["plain", "shaped-and-faulty"])
def test_one_seed_gives_one_run_in_process_and_on_sockets(settings, tmp_path):
    here, apart = (run(tiny(settings), tmp_path / mode, mode) for mode in ("inproc", "processes"))
    assert modelled(here.summary) == modelled(apart.summary)
    assert (here.path / "metrics.csv").read_text() == (apart.path / "metrics.csv").read_text()
    assert not apart.summary["damaged"]
    assert (
        run(tiny(settings, {"seed": 1}), tmp_path / "other").summary["digest"]
        != here.summary["digest"]
    )
    assert (
        run(load(here.path / "replay.toml"), tmp_path / "again").summary["digest"]
        == here.summary["digest"]
    )


def test_the_digest_covers_the_weights_as_well_as_the_votes():
    rig = Rig(tiny()).play(6)
    before, learner = rig.digest(), rig.agent(2)
    learner.load_weights({name: each + 1e-3 for name, each in learner.weights().items()})
    assert rig.digest() != before


def test_checks_and_checkpoints_do_not_change_a_run(tmp_path):
    watched = run(
        tiny({"evaluation.every_steps": 100, "runtime.checkpoint_episodes": 1}), tmp_path / "a"
    )
    assert watched.summary["digest"] == Rig(tiny()).play().digest()
    assert [row["step"] for row in watched.checks()] == [120, 216, 240]


def test_a_fap_that_is_down_serves_no_one_and_comes_back_from_its_checkpoint():
    rig = Rig(tiny({"events": [{"kind": "down", "node": "fap-1", "tick": 16, "until": 21}]})).play(
        6
    )
    rig.schedule.fallbacks, updates = rig.schedule.save(), rig.agent(1).updates
    episode = rig.play(10).world._episode
    assert episode.load[:, 1].any()
    rig.play(1)
    assert not episode.load[:, 1].any() and not (episode.source == 1).any()
    assert rig.play(5).agent(1).updates == updates + 1 < rig.agent(0).updates


def test_in_a_scripted_cloud_outage_only_cached_files_are_served():
    outage = {"events": [{"kind": "cloud-outage", "tick": 6, "until": 36}]}
    rig = Rig(tiny({"content.cache_size": 1, "train.algorithm": "planner"}, outage))
    served = {True: [], False: []}  # by whether the cloud is up: UEs whose file no FAP holds
    for number in range(10):
        episode = rig.play(6).world._episode
        uncached = ~episode.snapshots.holds.any(axis=1)
        assert uncached.any() and episode.load.any()
        served[not 1 <= number < 6] += episode.outcome().association.any(axis=1)[uncached].tolist()
    assert any(served[True]) and not any(served[False])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_diverged_learner_stops_the_run_by_name(tmp_path):
    with pytest.raises(NodeError, match=r"fap-\d: learner 'ma-ddqn' diverged at tick \d+"):
        run(tiny({"train.power_weight": 1e300}), tmp_path)
    assert "diverged" in json.loads((tmp_path / "log.jsonl").read_text())["message"]


@pytest.mark.parametrize("mode", ["inproc", "processes"])
def test_a_run_that_cannot_start_leaves_no_folder(mode, tmp_path):
    with pytest.raises(
        (InputError, NodeError), match="unknown algorithm 'iddq'; did you mean 'iddqn'"
    ):
        run(tiny({"train.algorithm": "iddq"}), tmp_path / "run", mode)
    assert not (tmp_path / "run").exists()
