"""The split learners on the real schedule: gradients, the ledger, faults, modes and learning."""

import copy
import signal

import numpy as np
import pytest
import torch

from fogran.errors import InputError, NodeError
from fogran.experiments.evaluate import evaluate
from fogran.experiments.run import run
from fogran.learning.mixing.mixers import TeamReports
from fogran.scenario.load import load
from fogran.storage.state import pack_state, unpack_state
from fogran.wire.overhead import overhead
from support import Rig, assert_balanced, online

LANES, TICKS = 8, 12
SMALL = {
    "network.ues": 2,
    "network.subchannels": 3,
    "train.lanes": LANES,
    "train.steps": LANES * TICKS,
    "evaluation.snapshots": 20,
    "evaluation.check_snapshots": 20,
}
CENTRAL = ["vdn", "qmix", "qtran", "qtran-alt"]


def small(settings=None):
    return load("qtran-6x6", SMALL | (settings or {}))


def agents(rig):
    return [hosted.node.agent for hosted in rig.nodes.values()]


def traffic(rig):
    return overhead(rig.accounts(), 1, 1)


def outputs_by_autograd(weights, observation):
    hidden = (observation @ weights["layer0.weight"].T + weights["layer0.bias"]).relu()
    last = hidden @ weights["layer1.weight"].T + weights["layer1.bias"]
    return last[:, :1] + last[:, 1:] - last[:, 1:].mean(1, keepdim=True)


@pytest.mark.parametrize("head", ["table", "ranked"])
@pytest.mark.parametrize("algorithm", CENTRAL)
def test_gradients_that_crossed_the_wire_equal_those_of_one_graph(algorithm, head, monkeypatch):
    rig = Rig(small({"train.algorithm": algorithm, "train.head": head, "network.fading": True}))
    *ues, station = agents(rig.play(5))
    mixer = copy.deepcopy(station.trainer.mixer)
    networks = [
        {name: torch.tensor(each, requires_grad=True) for name, each in ue.weights().items()}
        for ue in ues
    ]
    reports, applied, rewards = [], [], []

    def spy(owner, name, note):
        method = getattr(owner, name)

        def noting(*given):
            result = method(*given)
            note(given, result)
            return result

        monkeypatch.setattr(owner, name, noting)

    for ue in ues:
        spy(ue.learner, "report", lambda _, report: reports.append(report))
    for optimiser in (station.trainer.optimiser, *(ue.learner.optimiser for ue in ues)):
        spy(optimiser, "step", lambda given, _: applied.append(given[0].clone()))
    spy(station.trainer, "learn", lambda given, _: rewards.append(given[1]))
    rig.play(1)

    every = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(bool)
    values = []
    for ue, weights, report in zip(ues, networks, reports, strict=True):
        outputs = outputs_by_autograd(weights, torch.tensor(report.observation))
        q = outputs @ torch.tensor(ue.learner.head.selector(every)).T
        played = q[range(LANES), report.action @ [1, 2, 4]]
        values.append(torch.column_stack([played, q.max(1).values, q]))
    seen, action, greedy, _ = (
        torch.tensor(np.stack(part, 1)).float() for part in zip(*reports, strict=True)
    )
    mixer(
        TeamReports(seen, action, greedy, torch.stack(values, 1)), torch.tensor(rewards[0])
    ).backward()
    parts = [mixer.parameters(), *(weights.values() for weights in networks)]
    for gradient, tensors in zip(applied, parts, strict=True):
        expected = torch.cat([torch.zeros(0), *(each.grad.flatten() for each in tensors)])
        torch.testing.assert_close(gradient, expected, rtol=1e-4, atol=1e-6)
    assert all(gradient.abs().max() > 1e-3 for gradient in applied[1:])


# Bytes of each field for 8 lanes, 5 features and 3 subchannels, with its tag and length.
@pytest.mark.parametrize(
    ("algorithm", "up", "down"),
    [("vdn", 34, 34), ("qmix", 163 + 34, 34), ("qtran", 163 + 5 + 5 + 66, 66)],
)
def test_the_ledger_counts_features_up_and_gradients_down(algorithm, up, down):
    rig = Rig(small({"train.algorithm": algorithm})).play()
    counted = traffic(rig)
    assert counted["kinds"]["features"]["payload_bytes"] == 2 * TICKS * up
    assert counted["kinds"]["gradients"]["payload_bytes"] == 2 * TICKS * down
    assert counted["tuples_delivered"] == counted["tuples_sent"] == 2 * TICKS * LANES
    assert traffic(rig.play(3))["wire_bytes"] == counted["wire_bytes"]  # none after training


def test_independent_learners_have_no_station_and_send_nothing():
    rig = Rig(small({"train.algorithm": "iql"})).play()
    assert list(rig.nodes) == ["ue-0", "ue-1"]
    assert traffic(rig)["wire_bytes"] == 0
    assert [ue.learner.optimiser.steps for ue in agents(rig)] == [TICKS, TICKS]


@pytest.mark.parametrize("phase", [0, 1, 2])
@pytest.mark.parametrize("node", ["ue-1", "station"])
def test_the_others_go_on_while_a_node_is_down(node, phase):
    outage = {"kind": "down", "node": node, "tick": 3, "phase": phase, "until": 6}
    rig = Rig(small({"events": [outage]})).play(5)
    if node == "ue-1":
        assert not any(rig.schedule.problem.view()["ues"][1]["on"])
    rig.play(TICKS - 5)
    lost = 0 if node == "ue-1" else 3 - (phase == 2)
    assert agents(rig)[0].learner.optimiser.steps == TICKS - lost
    assert_balanced(traffic(rig))


@pytest.mark.parametrize("algorithm", ["iql", "vdn", "qtran-alt"])
def test_restored_state_continues_bit_for_bit(algorithm):
    scenario = small({"train.algorithm": algorithm})
    first, second = Rig(scenario).play(5), Rig(scenario)
    second.schedule.restore(unpack_state(pack_state(first.schedule.state())))
    for source, target in zip(agents(first), agents(second), strict=True):
        target.restore(unpack_state(pack_state(source.state())))
    assert first.play(TICKS - 5).digest() == second.play(TICKS - 5).digest()
    assert first.digest() != Rig(small({"train.algorithm": algorithm, "seed": 1})).play().digest()


def test_divergence_stops_the_run():
    rig = Rig(small())
    agents(rig)[0].learner.network.parameters.fill_(1e30)
    with pytest.raises(NodeError, match="diverged"):
        rig.play()


def test_processes_agree_with_inproc_and_serve_without_the_station(tmp_path):
    inproc = run(small(), tmp_path / "inproc").summary
    with online(tmp_path / "processes", small()) as live:
        live.until(lambda: live.get("status")["state"] == "serving")
        assert live.folder.summary["digest"] == inproc["digest"]
        assert live.folder.summary["exchange"]["wire_bytes"] == inproc["exchange"]["wire_bytes"]
        assert live.get("station/model")["updates"] == TICKS
        answer = live.post("ues/1/q-values", observation=live.get("ues/1/model")["observation"])
        assert len(answer["q_values"]) == 8 and answer["best"] in answer["actions"]
        live.signal("station", signal.SIGSTOP)
        try:
            live.until_ticks(10)
        finally:
            live.signal("station", signal.SIGCONT)
        assert live.get("ues/0")["updates"] == TICKS


def test_the_preset_learns_the_optimum_and_its_folder_can_be_evaluated(tmp_path):
    settings = {"evaluation.optimum_snapshots": 10_000, "evaluation.every_steps": 3840, "seed": 7}
    folder = run(load("qtran-6x6", settings), tmp_path / "run")
    summary = folder.summary
    assert folder.checks()[0]["step"] == 3840
    assert summary["steps_to_99"] == min(c["step"] for c in folder.checks() if c["success"] >= 0.99)
    assert summary["steps_to_99"] <= 39_000
    assert summary["success_rate"] >= 0.999
    assert (
        summary["mean_rate_bps"] > 0.995 * summary["policies"]["optimal"]["mean_rate_bps"]["mean"]
    )

    again = evaluate(folder.path)
    assert again.measures["mean_rate_bps"].mean() == summary["mean_rate_bps"]
    fewer = evaluate(folder.path, snapshots=30)
    np.testing.assert_array_equal(fewer.arrays["xy_m"], again.arrays["xy_m"][:30])
    faded = evaluate(folder.path, settings={"network.fading": True}, snapshots=1000)
    assert 0.5 < faded.measures["success"].mean() < 0.95
    with pytest.raises(InputError, match="6×6, not 5×5"):
        evaluate(folder.path, "qtran-5x5")


def test_independent_learners_solve_ten_by_ten(tmp_path):
    size = {"network.ues": 10, "network.subchannels": 10, "evaluation.every_steps": 0}
    scenario = load("qtran-6x6", size | {"train.algorithm": "iql", "train.steps": 12_800})
    summary = run(scenario, tmp_path / "run").summary
    assert summary["head"] == "ranked"
    assert summary["success_rate"] >= 0.99
