"""The methods that share models, values or channels, on a network where everything goes wrong."""

import pytest

from fogran.emulator.run import Run
from fogran.experiments.run import resume, run
from fogran.storage.folder import RunFolder
from fogran.wire.overhead import total
from support import Rig, assert_balanced, modelled, play, tiny

ROUNDS = {"algorithm.every_ticks": 3}
METHODS = {
    "fedavg": ROUNDS,
    "sparse-gossip": ROUNDS,
    "distil": ROUNDS | {"algorithm.new_views": 2, "algorithm.kept_rounds": 3},
    "shared-csi": {"algorithm.width": 4},
}
LAST_FAULT_TICK = 40


def rough(algorithm):
    far_end = "hub" if algorithm == "fedavg" else 3
    events = [
        {"kind": "down", "node": "fap-1", "tick": 15, "until": 27},
        {"kind": "link", "source": 2, "target": far_end, "up": False, "tick": 8},
    ]
    if algorithm == "fedavg":
        events.append({"kind": "down", "node": "hub", "tick": 31, "until": LAST_FAULT_TICK})
    settings = {
        "train.algorithm": algorithm,
        "network.faps": 4,
        "backhaul.topology": "ring",
        "backhaul.loss": 0.2,
        "backhaul.delay_s": 0.001,
        "backhaul.jitter_s": 0.005,
        "hub.loss": 0.2,
        "hub.delay_s": 0.001,
        "hub.jitter_s": 0.005,
        "runtime.checkpoint_episodes": 2,
        "events": events,
    }
    return tiny(settings, METHODS[algorithm])


@pytest.mark.parametrize("algorithm", METHODS)
def test_it_goes_on_and_the_ledger_balances(algorithm):
    rig = Rig(rough(algorithm)).play(LAST_FAULT_TICK)
    before, updates = total(rig.accounts()), [rig.agent(fap).updates for fap in range(4)]
    after = total(rig.play(20).accounts())
    for figures in before, after:
        assert_balanced(figures)
    causes = after["messages_dropped_by_cause"]
    assert causes["loss"] and causes["link_down"] and causes["node_lost"]
    assert not causes["malformed"]
    assert after["messages_delivered"] > before["messages_delivered"]
    if algorithm != "shared-csi":
        assert all(rig.agent(fap).updates > updates[fap] for fap in range(4))


@pytest.mark.parametrize("algorithm", METHODS)
def test_it_resumes_exactly(algorithm, tmp_path):
    folder = RunFolder.create(tmp_path / "broken", rough(algorithm))
    for tick in (16, 33, 44):
        assert not play(folder, {tick: Run.stop}).finished
    resumed, unbroken = resume(folder.path), run(rough(algorithm), tmp_path / "unbroken")
    assert resumed.summary["resumed_from_step"] == 48 * 4
    assert modelled(resumed.summary) | {"resumed_from_step": None} == modelled(unbroken.summary)
    assert (resumed.path / "metrics.csv").read_text() == (unbroken.path / "metrics.csv").read_text()
