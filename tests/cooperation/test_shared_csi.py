import numpy as np
import pytest

import fogran
from fogran.problems.association.agents.shared_csi import directions, quantised
from fogran.wire.overhead import total
from support import Rig, assert_balanced, tiny

SMALL = {
    "train.algorithm": "shared-csi",
    "algorithm.width": 20,
    "train.lanes": 16,
    "train.steps": 320,
    "evaluation.snapshots": 64,
}


@pytest.mark.parametrize("phases", [3, 4])
def test_a_code_keeps_a_direction_to_its_precision(phases):
    channel = np.random.default_rng(0).standard_normal((500, 8)).view(complex) * 1e-6
    channel[:100, 3] = 0  # an antenna that the FAP lacks
    unit = channel / np.linalg.norm(channel, axis=1, keepdims=True)
    for bits, error in ((4, 0.3), (12, 1e-3)):
        widths = [bits] * (4 + phases)
        code = quantised(channel, widths)
        got = directions(code, widths, 4)
        turn = np.exp(1j * np.angle(channel[:, :1])) if phases == 3 else 1
        assert code.shape == (500, sum(widths))
        assert error / 30 < np.linalg.norm(got * turn - unit, axis=1).max() < error
        assert not got[:100, 3].any()


def test_it_beats_the_planner_and_pays_for_each_code_on_each_link(tmp_path):
    run = fogran.run("default", SMALL, out=tmp_path / "run")
    scores, traffic = run.scores(), run.summary["evaluation"]
    assert scores["learner"]["served"].mean() > scores["planner"]["served"].mean() + 0.3
    code_bytes = 6 * 20 * (4 * 4 + 3 * 6) / 8  # six links, 20 UEs, 4 amplitudes and 3 phases
    assert code_bytes < 20 * traffic["payload_bytes"] / traffic["steps"] < 1.05 * code_bytes


@pytest.mark.parametrize("late", [{"backhaul.delay_s": 0.021}, {"backhaul.loss": 1}])
def test_without_fresh_values_it_is_the_planner(tmp_path, late):
    scores = fogran.run("default", SMALL | late, out=tmp_path / "run").scores()
    assert np.array_equal(scores["learner"]["served"], scores["planner"]["served"])


def test_faps_on_a_line_relay_and_agree_on_who_serves_whom():
    settings = {"network.faps": 4, "network.ues": 24, "backhaul.topology": "line"}
    rig = Rig(tiny(SMALL, settings, {"train.steps": 384})).play(23)
    before = rig.world._episode.members.copy(), rig.world._episode.load.copy()
    rig.play(1)
    counted = np.arange(4) < before[1][..., None]
    for fap in range(4):
        assert np.array_equal(rig.agent(fap).plan, rig.agent(0).plan)
        assert np.array_equal(rig.agent(fap).members[counted], before[0][counted])
    figures = total(rig.accounts(), "csi")
    assert figures["messages_sent"] == 4 * 3  # each FAP's code reaches each other FAP once
    assert_balanced(figures)
