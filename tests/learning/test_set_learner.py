"""The default learner over sets: how it is chosen, what it keeps, and what it sends."""

import numpy as np
import pytest
import torch

import fogran
from fogran.errors import InputError
from fogran.learning.batch import Batch
from fogran.learning.replay import SparseReplay
from fogran.problems.association.features import rows as at
from fogran.scenario.load import from_json, load
from support import Rig, tiny

MLP = {"steps": 256_000, "hidden": (64, 64), "replay_steps": 10_240, "fit_steps": 32_000}


def is_mlp(scenario):
    given = {name: getattr(scenario.train, name) for name in MLP}
    return (scenario.train.network, given, scenario.exchange.fraction) == ("mlp", MLP, 0.1)


@pytest.mark.parametrize(
    "settings",
    [
        {"train.network": "mlp"},
        {"train.observation": "extended"},
        {"train.without": ["plan"]},
        {"train.returns": "episode"},
        {"train.actions": 4},
    ],
)
def test_a_setting_of_flat_features_brings_mlp_and_its_defaults(settings):
    default = load("default")
    assert default.train.network == "sets"
    for source in ("default", default):
        scenario = load(source, settings)
        assert is_mlp(scenario)
        assert from_json(scenario.model_dump_json()).model_dump() == scenario.model_dump()
    assert load("default", settings | {"train.steps": 409_600}).train.steps == 409_600
    back = load(load("default", {"train.network": "mlp"}), {"train.network": "sets"})
    assert back.model_dump() == default.model_dump()


def test_sets_refuses_a_setting_that_it_would_ignore():
    with pytest.raises(InputError, match=r"has no returns; set train\.network=mlp"):
        load("default", {"train.network": "sets", "train.returns": "one-step"})


@pytest.mark.parametrize("kind", ["learner", "agent"])
def test_a_learner_plug_in_gets_the_defaults_of_mlp(kind):
    @fogran.register(kind, f"still-{kind}")
    class Still(fogran.BaseLearner):
        def q_values(self, observation):
            return np.zeros((len(observation), 2))

        def update(self, batch, learning_rate):
            return 0.0

    assert is_mlp(load("default", {"train.algorithm": f"still-{kind}"}))


def test_yes_and_no_are_kept_equally_often_however_likely_each_is():
    agent = Rig(tiny({"train.temperature": [1, 1], "train.epsilon": [0.2, 0.2]})).agent(0)
    rows = np.zeros((40_000, agent.inputs), np.float32)
    rows[1000:, len(at.FOG) + at.ROLE] = at.PRESENT
    agent.q_values = lambda rows: np.tile(np.float32([0, np.log(7)]), (len(rows), 1))
    action, kept = agent.explore(rows, 0)
    assert not action[:1000].any()
    assert action[1000:].mean() == pytest.approx(0.8 * 7 / 8 + 0.1, abs=0.01)
    kept = agent.has_choice(kept)
    assert kept[1000:][action[1000:] == 0].all()
    assert action[kept].mean() == pytest.approx(0.5, abs=0.02)


def test_sparse_replay_counts_every_step_and_keeps_the_useful():
    def new():
        return SparseReplay(20, 2, lambda rows: rows[:, 0] > 0)

    replay, rng = new(), np.random.default_rng(0)
    for episode in range(5):
        rows = np.float32([[step < 3, rng.random()] for step in range(10)])
        replay.add(Batch(rows, np.zeros(10, np.uint8), np.full(10, episode + 1e-4)), 0, own=True)
    assert len(replay) == 6
    restored = new()
    restored.restore(replay.state())
    ours, theirs = (each.sample(50, np.random.default_rng(1)) for each in (replay, restored))
    assert set(ours.reward) == set(np.float32([3.0001, 4.0001]))
    assert (ours.observation == theirs.observation).all()


def test_a_peer_trains_on_the_very_tuples_that_were_kept():
    rig = Rig(tiny()).play(9)
    held = [rig.agent(fap).replay.state() for fap in (0, 1)]
    own, copied = (each["rows"][:, 0] == 0 for each in held)
    assert own.sum() > 2
    assert (held[0]["observations"][own] == held[1]["observations"][copied]).all()
    assert (held[0]["rows"][own] == held[1]["rows"][copied]).all()


def test_the_scored_weights_are_the_mean_of_the_trained_ones():
    agent = Rig(tiny({"train.average_share": 1})).play(7).agent(0)
    agent.updates, seen = 0, []
    for _ in range(5):
        agent.update(agent.replay.sample(8, agent.rng), 0.01)
        agent.updates += 1
        seen.append(agent.trained_weights())
    for name, values in agent.weights().items():
        np.testing.assert_allclose(values, np.mean([each[name] for each in seen], 0), atol=1e-6)
    assert not torch.equal(agent.averaged.score[0].weight, agent.online.score[0].weight)


def test_a_network_in_which_no_vote_can_pass_still_trains():
    rig = Rig(tiny({"network.delay_limit_s": 1e-9})).play(12)
    assert rig.agent(0).updates
    assert all(np.isfinite(values).all() for values in rig.agent(0).weights().values())
