"""World steps a second, beside mobile-env at the same numbers of stations and UEs."""

import gymnasium
import mobile_env  # noqa: F401 (it registers its environments)
import numpy as np

import fogran
from benchmarks.harness import interleaved
from benchmarks.tables import ratios, spread, target
from fogran.problems.association.game.episode import Episode
from fogran.problems.association.scoring import healthy_backhaul
from fogran.problems.association.snapshots.source import SnapshotSource

SIZES = {"small": (3, 5), "medium": (7, 15)}  # mobile-env's own
ROUNDS, PEER_STEPS = 12, 10


def episodes(faps, ues, observation, lanes=None):
    """A function that draws and plays one more batch of episodes, and the steps in one."""
    settings = {"network.faps": faps, "network.ues": ues, "train.observation": observation}
    scenario = fogran.load_scenario("default", settings)
    world, backhaul, rng = (
        SnapshotSource(scenario),
        healthy_backhaul(scenario),
        np.random.default_rng(0),
    )
    lanes, numbers = lanes or scenario.train.lanes, iter(range(10**9))

    def play():
        episode = Episode(scenario, world.training(next(numbers), lanes), backhaul)
        while not episode.done:
            episode.observe()
            episode.step(rng.random((lanes, faps)) < 1 / faps)

    return play, lanes * ues


def peer(size):
    env = gymnasium.make(f"mobile-{size}-central-v0").unwrapped
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(PEER_STEPS)]

    def play():
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()

    return play, PEER_STEPS


def measure():
    targets, rows = [], []
    for size, (faps, ues) in SIZES.items():
        sides = {
            "mobile-env": peer(size),
            "`extended`": episodes(faps, ues, "extended"),
            "`paper`": episodes(faps, ues, "paper"),
            "`extended`, one lane": episodes(faps, ues, "extended", lanes=1),
        }
        seconds = interleaved({name: play for name, (play, _) in sides.items()}, ROUNDS)
        us = {name: [1e6 * each / sides[name][1] for each in seconds[name]] for name in sides}
        shape = f"{faps} stations, {ues} UEs"
        work = f"World steps a second, batched, against mobile-env {size} ({shape})"
        targets.append(target(work, ratios(us["mobile-env"], us["`extended`"]), "×", 30, 100))
        rows.append({"µs a step": shape} | {name: spread(each) for name, each in us.items()})
    return {"targets": targets, "tables": {"world": rows}}
