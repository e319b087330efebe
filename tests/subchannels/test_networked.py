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
from fogran.wire.arrays import from_payload, to_payload
from fogran.wire.overhead import overhead
from fogran.wire.port import Port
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
ROUGH = {"hub.delay_s": 0.001, "hub.jitter_s": 0.002, "hub.loss": 0.1}
CENTRAL = ["vdn", "qmix", "qtran", "qtran-alt"]


def small(settings=None):
    return load("qtran-6x6", SMALL | (settings or {}))


def agents(rig):
    return [hosted.node.seats[0].agent for hosted in rig.nodes.values()]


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
    mixer = copy.deepcopy(station.mixer)
    networks = [
        {name: torch.tensor(each, requires_grad=True) for name, each in ue.weights().items()}
        for ue in ues
    ]
    steps, rewards = [], []

    def spy(owner, name, note):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: note(given) or method(*given))

    for ue in ues:
        spy(ue, "receive", lambda _, ue=ue: steps.append(ue.pending[5]))
    spy(station, "rewarded", lambda given: rewards.append(given[0]))
    rig.play(1)

    every = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(bool)
    values = []
    for ue, weights, (observation, action, _) in zip(ues, networks, steps, strict=True):
        outputs = outputs_by_autograd(weights, torch.tensor(observation))
        q = outputs @ torch.tensor(ue._head.selector(every)).T
        played = q[range(LANES), action @ [1, 2, 4]]
        values.append(torch.column_stack([played, q.max(1).values, q]))
    parts = (torch.tensor(np.stack(part, 1)).float() for part in zip(*steps, strict=True))
    mixer.zero_grad()
    mixer(TeamReports(*parts, torch.stack(values, 1)), torch.tensor(rewards[0])).backward()
    split = [station.mixer, *(ue.network for ue in ues)]
    for module, whole in zip(split, [dict(mixer.named_parameters()), *networks], strict=True):
        for name, tensor in module.named_parameters():
            torch.testing.assert_close(tensor.grad, whole[name].grad, rtol=1e-4, atol=1e-6)
    assert all(ue.network.layers[-1].weight.grad.abs().max() > 1e-3 for ue in ues)


# For 8 lanes, 5 features and 3 subchannels: bytes of values, and of names, types and shapes.
@pytest.mark.parametrize(
    ("algorithm", "up", "down"),
    [
        ("vdn", 32 + 15, 32 + 8 + 33),
        ("qmix", 32 + 160 + 42, 32 + 8 + 33),
        ("qtran", 64 + 160 + 3 + 3 + 82, 64 + 8 + 33),
    ],
)
def test_the_ledger_counts_features_up_and_gradients_down(algorithm, up, down):
    rig = Rig(small({"train.algorithm": algorithm})).play()
    counted = traffic(rig)
    assert counted["kinds"]["features"]["payload_bytes"] == 2 * TICKS * up
    assert counted["kinds"]["gradients"]["payload_bytes"] == 2 * TICKS * down
    assert counted["tuples_delivered"] == counted["tuples_sent"] == 2 * TICKS * LANES
    assert traffic(rig.play(3))["wire_bytes"] == counted["wire_bytes"]  # none after training


def balanced_throughout(settings, ticks=60):
    rig = Rig(small({"train.steps": LANES * ticks} | settings))
    for _ in range(ticks):
        for link in traffic(rig.play(1))["links"]:
            assert_balanced(link)
    return [each.updates for each in agents(rig)], traffic(rig)


def test_a_delay_to_the_station_makes_each_update_late_by_the_round_trip():
    updates, counted = balanced_throughout({"hub.delay_s": 0.0025})
    assert updates == [60 - 6, 60 - 6, 60 - 3] and counted["messages_dropped"] == 0
    assert counted["transit_s"] == pytest.approx(0.0025, abs=1e-5)
    assert counted["age_s"] == pytest.approx(0.003)


def test_training_goes_on_over_lossy_links_to_the_station():
    (first, second, station), counted = balanced_throughout({"hub.loss": 0.2})
    lost = counted["messages_dropped_by_cause"]["loss"]
    assert lost == counted["messages_dropped"] == pytest.approx(0.2 * counted["messages_sent"], 0.4)
    assert first + second == counted["kinds"]["gradients"]["messages_delivered"]
    assert min(first, second) > 20 and station > 45
    assert counted["wire_bytes"] > counted["socket_bytes"]


def test_the_others_train_on_while_a_link_to_the_station_is_cut():
    link = {"kind": "link", "source": 1, "target": "hub"}
    events = [link | {"tick": 10, "up": False}, link | {"tick": 30, "up": True}]
    (first, second, _), counted = balanced_throughout({"hub.delay_s": 0, "events": events})
    assert counted["kinds"]["features"]["messages_dropped_by_cause"]["link_down"] == 20
    assert first == 60 - 2  # a round trip takes two ticks
    assert second == first - 20 - 1  # the cut also stops the answer to the report before it


@pytest.mark.parametrize("topic", ["features", "gradients"])
def test_arrays_of_the_wrong_shape_are_counted_and_dropped(topic, monkeypatch):
    post = Port.post

    def cut_short(port, message):
        if message.topic == topic and "ue-1" in (port.name, message.target):
            arrays = from_payload(message.payload).items()
            short = {name: each[1:] if each.ndim else each for name, each in arrays}
            message = message._replace(payload=to_payload(short))
        post(port, message)

    monkeypatch.setattr(Port, "post", cut_short)
    (first, second, _), counted = balanced_throughout({}, ticks=20)
    assert counted["kinds"][topic]["messages_dropped_by_cause"]["malformed"] == 20
    assert first > 10 and second == 0


def test_independent_learners_have_no_station_and_send_nothing():
    rig = Rig(small({"train.algorithm": "iql"})).play()
    assert list(rig.nodes) == ["ue-0", "ue-1"]
    assert traffic(rig)["wire_bytes"] == 0
    assert [ue.updates for ue in agents(rig)] == [TICKS, TICKS]


@pytest.mark.parametrize("phase", [0, 1, 2])
@pytest.mark.parametrize("node", ["ue-1", "station"])
def test_the_others_go_on_while_a_node_is_down(node, phase):
    outage = {"kind": "down", "node": node, "tick": 3, "phase": phase, "until": 6}
    rig = Rig(small({"events": [outage]})).play(5)
    if node == "ue-1":
        assert not any(rig.world.view()["ues"][1]["on"])
    rig.play(TICKS - 5)
    lost = 0 if node == "ue-1" else 3 - (phase == 2)
    assert agents(rig)[0].updates == TICKS - lost
    assert_balanced(traffic(rig))


@pytest.mark.parametrize("algorithm", ["iql", "vdn", "qtran-alt"])
def test_restored_state_continues_bit_for_bit(algorithm):
    scenario = small({"train.algorithm": algorithm} | ({} if algorithm == "iql" else ROUGH))
    first, second = Rig(scenario).play(5), Rig(scenario)
    second.schedule.restore(unpack_state(pack_state(first.schedule.state())))
    second.world.restore(first.world.state())
    for name, saved in first.schedule.save().items():
        second.nodes[name].node.seats[0].restore(unpack_state(saved.state), rejoining=False)
    assert first.play(TICKS - 5).digest() == second.play(TICKS - 5).digest()
    assert first.digest() != Rig(small({"train.algorithm": algorithm, "seed": 1})).play().digest()


def test_divergence_stops_the_run():
    rig = Rig(small())
    for tensor in agents(rig)[0].network.parameters():
        tensor.detach().fill_(1e30)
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
    assert summary["steps_to_99"] <= 20_000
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
