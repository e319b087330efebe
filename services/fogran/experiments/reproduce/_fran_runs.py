"""The runs behind the F-RAN paper's figures and tables."""

from functools import partial
from typing import Any

import numpy as np

from fogran.arrays import LEARNER, Array
from fogran.experiments.groups import Group
from fogran.experiments.reproduce._recipes import PLENTIFUL, QUICK
from fogran.experiments.sweep import Plan, Sweeper
from fogran.plugins import lookup
from fogran.problems.association.game.episode import Episode
from fogran.problems.association.scoring import healthy_backhaul
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.runtime.problem import team_of
from fogran.runtime.seat import Seat
from fogran.scenario.load import load
from fogran.storage.folder import RunFolder
from fogran.streams import stream
from fogran.wire.generated.wire_pb2 import SetUp
from fogran.wire.port import Port

Runs = dict[tuple[str, str, int], Group]  # by (recipe, algorithm, files cached)

# The cache sizes under each recipe. The paper varies them under its first recipe alone.
RECIPES = {"paper": [3, 1], "paper-corrected": [3], "default": [3, 1]}
ALGORITHMS = ("ma-ddqn", "iddqn")
BASELINES = ("planner", "max-snr", "cache-greedy", "sumrate-greedy", "random")
NETWORKS = [[64, 128, 3136, 256], [64, 128, 256]]
RETURN_SNAPSHOTS, VALUE_SNAPSHOTS = 1000, 300
_QUICK = QUICK | {"train.warmup_steps": 0, "train.batch": 16}


def train(sweeper: Sweeper, quick: bool) -> Runs:
    runs = {}
    for recipe, cache_sizes in RECIPES.items():
        plan = Plan(
            name=f"fran-{recipe}",
            scenario=recipe,
            settings=_QUICK if quick else PLENTIFUL,
            grid={"content.cache_size": cache_sizes, "train.algorithm": list(ALGORITHMS)},
            seeds=1 if quick else 3,
        )
        for group in sweeper.run(plan):
            runs[recipe, group.point["train.algorithm"], group.point["content.cache_size"]] = group
    return runs


def train_sizes(sweeper: Sweeper, quick: bool) -> list[Group]:
    """MA-DDQN on both networks of Table I."""
    plan = Plan(
        name="fran-sizes",
        settings=_QUICK if quick else PLENTIFUL,
        variants={recipe: {"scenario": recipe} for recipe in list(RECIPES)[: 1 if quick else None]},
        grid={"train.hidden": NETWORKS},
        seeds=1,
    )
    return list(sweeper.run(plan))


def returns(run: RunFolder, policy: str = LEARNER, reward: str = "paper") -> Array:
    """The sum of an episode's rewards, on each of the run's first evaluation snapshots."""
    episode = _unseen(run, reward, RETURN_SNAPSHOTS)
    vote = partial(_votes, _learners(run)) if policy == LEARNER else lookup("policy", policy)
    rng = stream(episode.scenario.evaluation.seed, "policy")
    return np.sum([episode.step(vote(episode, rng)) for _ in range(episode.ues)], axis=0)


def value_error(run: RunFolder) -> float:
    """For the default learner: the mean of (Q − return)² over its greedy, unseen choices."""
    episode = _unseen(run, "gain", VALUE_SNAPSHOTS)
    learners = _learners(run)
    values, choices, rewards = [], [], []
    while not episode.done:
        views = zip(learners, episode.views(), strict=True)
        seen = [(learner, learner.observation_of(view)) for learner, view in views]
        q = np.array([learner.q_values(each) for learner, each in seen])  # [J, N, A]
        choices.append(np.array([learner.has_choice(each) for learner, each in seen]))
        values.append(q.max(axis=2))
        rewards.append(episode.step((q.argmax(axis=2) * choices[-1]).T))
    to_come = np.cumsum(rewards[::-1], axis=0)[::-1]  # [K, N]
    return float(np.square(np.array(values) - to_come[:, None])[np.array(choices)].mean())


def _learners(run: RunFolder) -> list[Any]:
    """Each FAP's trained learner, as it is scored. These send nothing, so they need no mesh."""
    team, learners = team_of(run.scenario), []
    for name, weights in run.weights().items():
        port = Port(run.scenario, name, team.names, evaluation=1)
        seat = Seat(team, SetUp(nodes=team.names), port)
        seat.load_policy(weights)
        learners.append(seat.agent)
    return learners


def _votes(learners: list[Any], episode: Episode, rng: np.random.Generator) -> Array:
    views = zip(learners, episode.views(), strict=True)
    return np.stack([learner.take_turn(view) for learner, view in views], axis=1)


def _unseen(run: RunFolder, reward: str, most_snapshots: int) -> Episode:
    scenario = load(run.scenario, {"train.reward": reward})
    assert isinstance(scenario, AssociationScenario)
    snapshots = SnapshotSource(scenario).evaluation(
        min(scenario.evaluation.snapshots, most_snapshots)
    )
    return Episode(scenario, snapshots, healthy_backhaul(scenario))
