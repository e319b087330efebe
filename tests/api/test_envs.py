import copy
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import fogran
from fogran.plugins import lookup
from fogran.problems.association.game.episode import play
from fogran.problems.association.scoring import healthy_backhaul
from fogran.problems.association.snapshots.source import SnapshotSource
from support import tiny

CASES = [
    ("default", {}),
    ("paper", {"network.faps": 5, "content.policy": "lru"}),
    ("qtran-5x5", {}),
    ("qtran-6x6", {"network.fading": True, "train.algorithm": "iql"}),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES)
def test_pettingzoos_own_tests(case):
    parallel_api_test(fogran.parallel_env(*case), num_cycles=150)
    parallel_seed_test(lambda: fogran.parallel_env(*case), num_cycles=30)


@pytest.mark.parametrize("case", CASES)
def test_observations_stay_in_their_spaces_and_follow_the_seed(case):
    env = fogran.parallel_env(*case, max_cycles=12, render_mode="ansi")
    starts = [env.reset(seed)[0][env.agents[0]].tolist() for seed in (1, None, 2, 1)]
    assert starts[0] == starts[3] and starts[0] not in starts[1:3]
    for _ in range(12):
        seen, _, _, cut_off, _ = env.step({a: env.action_space(a).sample() for a in env.agents})
        assert all(row in env.observation_space(agent) for agent, row in seen.items())
        assert env.state() in env.state_space
    assert all(cut_off.values()) and not env.agents and env.possible_agents[-1] in env.render()


COPIERS = [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]


def played(env, steps, seed):
    """All that random actions bring about, across the ends of episodes."""
    rng, shape, told = np.random.default_rng(seed), env.action_space(env.agents[0]).shape, []
    for _ in range(steps):
        told.append(env.step({agent: rng.random(shape) < 0.4 for agent in env.agents}))
        if not env.agents:
            told.append(env.reset())
    return told


def assert_a_copy_goes_on_alike(env, copier):
    env.reset(seed=4)
    played(env, 25, seed=0)
    twin = copier(env)
    np.testing.assert_equal(played(twin, 45, seed=1), played(env, 45, seed=1))


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("case", CASES)
def test_a_copy_made_in_mid_episode_goes_on_alike(case, copier):
    assert_a_copy_goes_on_alike(fogran.parallel_env(*case, max_cycles=20), copier)


@pytest.mark.parametrize("copier", COPIERS)
def test_an_environment_with_plugins_can_be_copied(copier):
    fogran.register("reward", "busiest")(lambda episode: episode.load.max(axis=1))

    @fogran.register("cache", "mine")
    class Mine(lookup("cache", "lru")):
        pass

    settings = {"train.reward": "busiest", "content.policy": "mine"}
    assert_a_copy_goes_on_alike(fogran.parallel_env("default", settings), copier)


@pytest.mark.parametrize("preset", ["default", "qtran-5x5"])
def test_copies_that_were_never_seeded_play_worlds_of_their_own(preset):
    copies = [copier(fogran.parallel_env(preset)) for copier in COPIERS * 2]
    for env in copies:
        env.reset()
    assert len({env.state().tobytes() for env in copies}) == 4


def test_an_episode_is_the_testbeds_own():
    scenario, votes = fogran.load_scenario(seed=7), np.random.default_rng(0).random((20, 3)) < 0.3
    env = fogran.parallel_env()
    env.reset(seed=7)
    env.reset()
    steps = [env.step(dict(zip(env.agents, row.astype(int), strict=True))) for row in votes]
    snapshots, backhaul = SnapshotSource(scenario).training(1, 1), healthy_backhaul(scenario)
    played = play(scenario, snapshots, backhaul, lambda episode, rng: votes[None, episode.t])
    assert sum(step[1]["fap-1"] for step in steps) == played.totals.served[0] > 0
    assert steps[-1][4]["fap-0"]["power_w"] == played.totals.power_w[0]
    assert [step[2]["fap-0"] for step in steps] == [False] * 19 + [True]


def test_one_ue_a_subchannel_gets_the_shannon_rate_of_the_place_that_it_saw():
    env = fogran.parallel_env("qtran-5x5", {"train.algorithm": "iql", "radio.off_dbm": -200})
    seen, _ = env.reset(seed=0)
    _, reward, *_ = env.step(dict(zip(env.agents, np.eye(5, dtype=np.int8), strict=True)))
    for agent, (x, y, *_) in seen.items():
        snr_db = 10 - 17.55 - 20 * np.log10(1400 * np.hypot(x, y)) + 174 - 10 * np.log10(5e6)
        rate_bps = reward[agent] * env.scenario.train.reward_unit_bps
        assert rate_bps == pytest.approx(5e6 * np.log2(1 + 10 ** (snr_db / 10)), rel=1e-5)


def test_an_outside_policy_is_scored_on_the_snapshots_of_our_own():
    env = fogran.parallel_env("qtran-5x5")
    theirs = env.evaluate(lambda ue, seen: np.eye(5)[[int(ue[-1])] * len(seen)], 30)
    ours = fogran.evaluate("one-each", "qtran-5x5", snapshots=30)
    np.testing.assert_array_equal(theirs.measures["mean_rate_bps"], ours.measures["mean_rate_bps"])

    env = fogran.parallel_env(tiny())
    theirs = env.evaluate(lambda fap, seen: np.full(len(seen), fap == "fap-1"))
    ours = fogran.evaluate(lambda game, rng: np.tile([0, 1, 0], (game.lanes, 1)), tiny())
    np.testing.assert_array_equal(theirs.arrays["rate_bps"], ours.arrays["rate_bps"])


@pytest.mark.parametrize("last", [{}, {"fap-2": 2}, {"fap-2": np.nan}, {"fap-2": [1, 0]}])
def test_bad_actions_are_refused_and_the_episode_goes_on(last):
    env = fogran.parallel_env()
    env.reset()
    with pytest.raises(fogran.InputError, match="action"):
        env.step({"fap-0": 0, "fap-1": 1} | last)
    assert env.episode.t == 0


def test_the_ppo_example_trains_and_scores_both(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/ppo.py")["main"](2600)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [row[0] for row in rows] == ["PPO", "ma-ddqn", "lookahead"]
    assert float(rows[2][1]) == pytest.approx(8.22, abs=0.15)
