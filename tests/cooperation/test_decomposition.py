import copy

import numpy as np
import pytest
import torch

from fogran.errors import InputError
from fogran.problems.association.agents.vdn import draw
from fogran.runtime.problem import team_of
from fogran.wire.overhead import total
from support import Rig, tiny


@pytest.mark.parametrize("algorithm", ["vdn", "qmix"])
def test_each_fap_follows_the_gradient_of_one_undivided_graph(algorithm):
    settings = {"train.update_steps": 8 * 9, "train.lanes": 8, "algorithm.codec": "float32"}
    rig = Rig(tiny(settings, {"train.algorithm": algorithm}))
    faps, hub = [rig.agent(fap) for fap in range(3)], rig.nodes["hub"].node.seats[0].agent
    rewards = []
    for _ in range(6):
        rewards.append(rig.play(1).world._reward)
    returns = np.cumsum(rewards[::-1], axis=0)[::-1].T  # [lanes, steps]
    played = [fap.offered[0] for fap in faps]
    rig.play(3)  # the first Q-values are on their way

    # The steps that FAP 0 drew, found by its rows alone.
    same = (faps[0].asked[8].rows[:, None, None] == played[0][0]).all(axis=3)
    _, *steps = np.nonzero(same)
    networks, mixer = [copy.deepcopy(fap.online) for fap in faps], copy.deepcopy(hub.mixer)
    q = torch.stack(
        [
            network(torch.tensor(rows[*steps]).float())[range(16), action[*steps].astype(int)]
            for network, (rows, action) in zip(networks, played, strict=True)
        ],
        dim=1,
    )
    state = torch.tensor(draw(hub.context, 8, hub.replay)[2])
    team_q = q.sum(1) if algorithm == "vdn" else mixer.mix(state, q)
    (team_q - torch.tensor(returns[*steps])).square().mean().backward()

    rig.play(2)
    for fap, network in zip(faps, networks, strict=True):
        assert fap.updates == 1
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        for got, expected in zip(fap.online.parameters(), network.parameters(), strict=True):
            torch.testing.assert_close(got.grad, expected.grad, atol=1e-5, rtol=1e-3)
        assert network.score[0].weight.grad.abs().max() > 1e-3
    for got, expected in zip(hub.mixer.parameters(), mixer.parameters(), strict=True):
        torch.testing.assert_close(got.grad, expected.grad, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("network", ["sets", "mlp"])
def test_they_update_as_iddqn_does_but_for_the_first_and_last_ticks(network):
    settings = {"train.network": network, "train.lanes": 16, "train.steps": 16 * 18}
    settings["train.update_steps"] = 8
    alone = Rig(tiny(settings, {"train.algorithm": "iddqn"})).play().agent(0).updates
    rig = Rig(tiny(settings, {"train.algorithm": "qmix"})).play()
    assert {rig.agent(fap).updates for fap in range(3)} == {alone - 2 * 3}
    figures = total(rig.accounts())
    assert figures["messages_sent"] == figures["messages_delivered"] > 0


def test_one_step_returns_are_refused():
    with pytest.raises(InputError, match=r"train\.returns=episode"):
        team_of(tiny({"train.algorithm": "vdn", "train.returns": "one-step"})).prepared()
