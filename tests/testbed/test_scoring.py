"""Agents score themselves, on the network as it then is."""

import numpy as np
import pytest
from scipy import stats

from fogran.emulator.scoring import Scoring
from fogran.experiments.evaluate import evaluate
from fogran.experiments.run import run
from fogran.experiments.standings import Standings
from fogran.problems.association.snapshots.batch import in_lanes
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.scenario.load import load
from fogran.storage.folder import RunFolder
from fogran.wire.generated.wire_pb2 import Command
from support import Rig, assert_balanced, kept_plugins, play, tiny

COURIER = {"train.algorithm": "courier", "train.steps": 48, "evaluation.snapshots": 40}


@pytest.fixture(scope="module", autouse=True)
def plugins():
    with kept_plugins():
        yield


def assert_eval_agrees(folder):
    again = evaluate(folder.path).summary()
    for measure, figures in folder.summary["policies"]["learner"].items():
        assert {part: again[f"{measure}_{part}"] for part in figures} == pytest.approx(figures)


@pytest.mark.parametrize(("algorithm", "tick"), [("ma-ddqn", 0), ("ma-ddqn", 45), ("planner", 0)])
def test_with_a_fap_down_for_good_every_policy_has_two_faps(algorithm, tick, tmp_path):
    settings = {"network.ues": 20, "train.algorithm": algorithm, "evaluation.snapshots": 20}
    down = {"events": [{"kind": "down", "node": "fap-1", "tick": tick}]}
    folder = run(tiny(settings, down), tmp_path)
    scores = folder.scores()
    assert all(measures["served"].max() <= 8 for measures in scores.values())
    healthy = evaluate("planner", tiny(settings)).measures["served"]
    assert healthy.mean() > 8 >= scores["planner"]["served"].mean() > 6
    if algorithm == "planner":  # as an agent and as a baseline, it meets the same network
        assert scores["learner"]["served"].tolist() == scores["planner"]["served"].tolist()
    assert not evaluate(folder.path).arrays["association"][:, 1].any()
    assert "fap-1 was down at the end" in folder.summary["notes"][0]
    assert_eval_agrees(folder)


def test_checks_change_nothing_and_their_traffic_is_counted_apart(tmp_path):
    settings = COURIER | {"backhaul.loss": 0.2}
    checked = run(tiny(settings, {"evaluation.every_steps": 24}), tmp_path).summary
    assert checked["digest"] == Rig(tiny(settings)).play().digest()
    # Each of six links carries a message a tick. Ten episodes are scored, after a first try.
    assert checked["exchange"]["messages_sent"] == 6 * checked["ticks"] == 6 * 12
    assert checked["evaluation"]["messages_sent"] == 6 * 11 * 6
    assert checked["evaluation"]["traffic"]["load"]["messages_dropped"] > 0
    assert_balanced(checked["evaluation"])


def test_agents_are_scored_with_their_messages_flowing(tmp_path):
    folder = run(tiny(COURIER), tmp_path)
    assert folder.summary["served_mean"] > 2
    assert not evaluate(folder.path, settings={"backhaul.loss": 1}).measures["served"].any()


@pytest.mark.parametrize("link", [{}, {"backhaul.loss": 0.6}, {"backhaul.jitter_s": 0.003}])
def test_snapshots_that_share_a_messages_fate_share_a_batch(link, tmp_path):
    folder = run(tiny(COURIER, link, {"train.lanes": 10}), tmp_path)
    served = folder.scores()["learner"]["served"]
    independent = served.reshape(4, 10).mean(axis=1) if link else served
    right = stats.t.ppf(0.975, len(independent) - 1) * stats.sem(independent)
    assert folder.summary["policies"]["learner"]["served"]["ci95"] == pytest.approx(right)
    assert Standings.of(folder).dependence == evaluate(folder.path).dependence
    assert_eval_agrees(folder)


def test_episodes_are_whole_however_the_snapshots_were_drawn():
    snapshots = SnapshotSource(tiny()).evaluation(11)
    episodes = list(in_lanes([snapshots[:3], snapshots[3:9], snapshots[9:]], 4))
    assert [(len(each), count) for each, count in episodes] == [(4, 4), (4, 4), (4, 3)]
    played = np.concatenate([each.channel[:count] for each, count in episodes])
    assert (played == snapshots.channel).all()


def test_if_a_node_dies_in_an_evaluation_all_is_played_again_without_it():
    settings = {"train.algorithm": "planner", "network.ues": 20, "evaluation.snapshots": 8}
    schedule = Rig(tiny(settings)).play(20).schedule
    ask = schedule.barrier.ask

    def asked(commands, *deadline_s):
        if any(each.order == Command.PHASE and each.tick == 10 for each in commands.values()):
            schedule.roster.members.pop("fap-1", None)
        return ask(commands, *deadline_s)

    schedule.barrier.ask = asked
    scores, *_, traffic = Scoring(schedule).evaluate()
    (death,) = schedule.timeline.happenings
    assert (death.origin, death.event.node, schedule.down) == ("real", "fap-1", {"fap-1"})
    without = tiny(settings, {"events": [{"kind": "down", "node": "fap-1", "tick": 0}]})
    right = evaluate("planner", without).measures["served"].tolist()
    assert scores["learner"]["served"].tolist() == scores["planner"]["served"].tolist() == right
    assert traffic["steps"] == 8 * 20


def test_eval_and_replay_follow_a_run_whose_nodes_really_died(tmp_path):
    def lose_the_cloud_and_then_a_fap(running):
        schedule, score = running.schedule, running.schedule.score
        schedule._watch_cloud([False])
        schedule._watch_cloud = lambda answers: None  # it never answers again

        def scored(*arguments):
            schedule.roster.members.pop("fap-1")
            return score(*arguments)

        schedule.score = scored

    scenario = tiny({"train.algorithm": "planner", "content.cache_size": 1})
    folder = play(RunFolder.create(tmp_path / "run", scenario), {7: lose_the_cloud_and_then_a_fap})
    assert [each["event"]["kind"] for each in folder.summary["events"]] == ["cloud-outage", "down"]
    assert_eval_agrees(folder)
    again = run(load(folder.path / "replay.toml"), tmp_path / "again")
    assert again.summary["digest"] == folder.summary["digest"]
