"""The methods that learn through a hub, and `ippo`, while links and nodes fail."""

import pytest

from fogran.emulator.run import Run
from fogran.experiments.run import resume, run
from fogran.storage.folder import RunFolder
from fogran.wire.overhead import total
from support import Rig, assert_balanced, modelled, play, tiny

HUB_BACK_TICK = 34


def rough(algorithm):
    events = [
        {"kind": "down", "node": "fap-1", "tick": 15, "until": 21},
        {"kind": "link", "source": 0, "target": 1, "up": False, "tick": 8},
    ]
    if algorithm != "ippo":
        events += [
            {"kind": "link", "source": 2, "target": "hub", "up": False, "tick": 10},
            {"kind": "link", "source": 2, "target": "hub", "up": True, "tick": 19},
            {"kind": "down", "node": "hub", "tick": 30, "until": HUB_BACK_TICK},
        ]
    settings = {
        "train.algorithm": algorithm,
        "train.steps": 4 * 72,
        "hub.loss": 0.15,
        "hub.delay_s": 0.001,
        "hub.jitter_s": 0.002,
        "runtime.checkpoint_episodes": 2,
        "events": events,
    }
    quick = {"algorithm.epochs": 1, "algorithm.minibatches": 2}
    return tiny(settings, quick if "ppo" in algorithm else {"train.update_steps": 8})


@pytest.mark.parametrize("algorithm", ["ippo", "mappo", "vdn", "qmix"])
def test_it_goes_on_and_the_ledger_balances(algorithm):
    rig = Rig(rough(algorithm)).play(HUB_BACK_TICK + 1)
    before, updates = total(rig.accounts()), [rig.agent(fap).updates for fap in range(3)]
    after = total(rig.play(36).accounts())
    assert all(rig.agent(fap).updates > updates[fap] for fap in range(3))
    for figures in before, after:
        assert_balanced(figures)
    if algorithm != "ippo":
        causes = after["messages_dropped_by_cause"]
        assert causes["loss"] and causes["node_lost"] and not causes["malformed"]
        assert after["messages_delivered"] > before["messages_delivered"]


@pytest.mark.parametrize("algorithm", ["mappo", "vdn"])
def test_a_fap_without_the_hub_sends_nothing_and_holds_nobody_up(algorithm):
    settings = {"train.algorithm": algorithm, "train.lanes": 16, "train.steps": 16 * 18}
    settings["train.update_steps"] = 16
    cut = {"kind": "link", "source": 2, "target": "hub", "up": False, "tick": 0}
    healthy, rig = (Rig(tiny(settings, {"events": each})).play() for each in ([], [cut]))
    updates = healthy.agent(0).updates
    alone = updates if algorithm == "mappo" else 0
    assert [rig.agent(fap).updates for fap in range(3)] == [updates, updates, alone]
    sent = [total(each.accounts())["messages_sent"] for each in (healthy, rig)]
    assert sent[1] == sent[0] * 2 / 3 > 0


@pytest.mark.parametrize("algorithm", ["mappo", "vdn"])
def test_a_delay_of_more_than_an_episode_only_holds_the_answers_back(algorithm):
    rig = Rig(tiny({"train.algorithm": algorithm, "hub.delay_s": 0.008, "train.update_steps": 8}))
    figures = total(rig.play().accounts())
    assert figures["messages_sent"] == figures["messages_delivered"] > 0
    assert all(rig.agent(fap).updates for fap in range(3))


@pytest.mark.parametrize("algorithm", ["ippo", "mappo", "vdn", "qmix"])
def test_it_resumes_exactly(algorithm, tmp_path):
    folder = RunFolder.create(tmp_path / "broken", rough(algorithm))
    for tick in (16, 56):
        assert not play(folder, {tick: Run.stop}).finished
    resumed, unbroken = resume(folder.path), run(rough(algorithm), tmp_path / "unbroken")
    assert resumed.summary["resumed_from_step"] == 60 * 4
    assert modelled(resumed.summary) | {"resumed_from_step": None} == modelled(unbroken.summary)
    assert (resumed.path / "metrics.csv").read_text() == (unbroken.path / "metrics.csv").read_text()


def test_processes_give_the_digest_of_one_process(tmp_path):
    inproc, processes = (
        run(rough("qmix"), tmp_path / mode, mode=mode).summary for mode in ("inproc", "processes")
    )
    assert inproc["digest"] == processes["digest"]
