"""Training time until the greedy policy serves 7.5 UEs, beside Stable-Baselines3."""

import time
from functools import partial
from typing import NamedTuple

import torch
from examples.ppo import SharedPolicy, new_ppo, score
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger

import fogran
from benchmarks.harness import Rig
from benchmarks.tables import ratios, spread, target
from fogran.problems.association.agents.build import greedy_policy

SERVED, SNAPSHOTS = 7.5, 200
CHECK_STEPS = 32  # between a peer's checks; ours come each tick of 128
SEEDS = range(100, 148)  # many, since the peers' times vary tenfold; tuning.py uses others


class Race(NamedTuple):
    cpu_s: float
    steps: int
    served: float  # at the last check
    world_s: float = 0.0  # of `cpu_s`, inside the PettingZoo environment


def new_dqn(scenario, seed=0, copies=8, first_updates=0, **options):
    games = [fogran.parallel_env(scenario) for _ in range(copies)]
    tuned = {
        "learning_rate": 3e-3,
        "n_steps": 20,  # whole-episode returns, as ours has
        "gamma": 1.0,
        "batch_size": 256,
        "train_freq": 1,
        "buffer_size": 100_000,
        "learning_starts": scenario.network.ues * scenario.network.faps * copies,
        "target_update_interval": 1000,
        "exploration_initial_eps": 0.2,
        "exploration_final_eps": 0.2,
    }
    model = DQN("MlpPolicy", SharedPolicy(games, seed), seed=seed, device="cpu", **tuned | options)
    train = model.train

    def with_first_updates(gradient_steps, batch_size):
        train(gradient_steps + first_updates * (not model._n_updates), batch_size)

    model.train = with_first_updates
    return model


def race(train, served, most_steps):
    """`train()` gives the steps so far. The checks between its calls are not timed."""
    spent_s = 0.0
    while True:
        started_s = time.process_time()
        steps = train()
        spent_s += time.process_time() - started_s
        if (mean := float(served().measures["served"].mean())) >= SERVED or steps >= most_steps:
            return Race(spent_s, steps, mean)


def ours(seed, settings=None):
    rig = Rig("default", settings, seed)
    schedule = rig.schedule

    def train():
        schedule.advance()
        return schedule.tick * rig.scenario.train.lanes

    def served():
        policy = greedy_policy(rig.scenario, list(schedule.weights().values()))
        return fogran.evaluate(policy, snapshots=SNAPSHOTS)

    return race(train, served, rig.scenario.train.steps)


def theirs(new, seed, most_steps=6000, **options):
    scenario = fogran.load_scenario()
    model, faps, inside_s = new(scenario, seed, **options), scenario.network.faps, []
    model.set_logger(Logger(None, []))
    for game in model.env.games:
        game.step, game.reset = _clocked(game.step, inside_s), _clocked(game.reset, inside_s)

    def train():
        return model.learn(CHECK_STEPS * faps, reset_num_timesteps=False).num_timesteps // faps

    result = race(train, lambda: score(model, scenario, SNAPSHOTS), most_steps)
    return result._replace(world_s=sum(inside_s))


def _clocked(method, seconds):
    def call(*arguments):
        started_s = time.process_time()
        result = method(*arguments)
        seconds.append(time.process_time() - started_s)
        return result

    return call


def yes_to_the_shortlist(episode, rng):
    return episode.observe()[:, :, 0].T > 0


def summed_up(races):
    return {
        "Reached": f"{sum(each.served >= SERVED for each in races)} of {len(races)}",
        "CPU s": spread([each.cpu_s for each in races]),
        "Steps": spread([each.steps for each in races]),
        "UEs served by then": spread([each.served for each in races]),
    }


def warm():
    torch.set_num_threads(1)
    Rig("default").play(2)
    theirs(new_dqn, 0, most_steps=320)


def measure():
    warm()
    # The quickest row of each in tuning.py.
    peers = {
        "SB3 DQN": lambda seed: theirs(new_dqn, seed),
        "SB3 PPO": lambda seed: theirs(new_ppo, seed, copies=8),
    }
    unfitted = partial(ours, settings={"train.fit_steps": 0})
    runners = {"`default`": ours, "`default` without early fits": unfitted} | peers
    by_seed = [{name: run(seed) for name, run in runners.items()} for seed in SEEDS]
    races = {name: [each[name] for each in by_seed] for name in runners}
    assert all(each.served >= SERVED for each in races["`default`"]), "our learner fell short"
    rows = {name: {"Learner": name} | summed_up(each) for name, each in races.items()}
    for name in peers:
        rows[name]["Of which in the environment, s"] = spread(
            [each.world_s for each in races[name]]
        )
    rule = fogran.evaluate(yes_to_the_shortlist, snapshots=SNAPSHOTS).measures["served"].mean()
    rows["rule"] = {"Learner": "none: yes to the whole shortlist", "UEs served by then": rule}
    best = min(peers, key=lambda name: rows[name]["CPU s"]["median"])
    figure = ratios(*([each.cpu_s for each in races[name]] for name in (best, "`default`")))
    work = f"Training time of `default` to serve {SERVED} UEs, against the quicker peer ({best})"
    return {"targets": [target(work, figure, "×", 5, 20)], "tables": {"quality": [*rows.values()]}}
