"""Building each FAP's learner, to train it or to play its weights."""

import numpy as np

from fogran.arrays import Array
from fogran.learning import sharing  # noqa: F401 (they register)
from fogran.plugins import lookup
from fogran.problems.association.agents import dqn  # noqa: F401 (they register)
from fogran.problems.association.agents.learner import Learner
from fogran.problems.association.game.episode import Episode, Policy
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.streams import stream


def feature_names(scenario: AssociationScenario) -> tuple[str, ...]:
    return tuple(lookup("observation", scenario.train.observation).features)


def new_learner(scenario: AssociationScenario, fap: int) -> Learner:
    # Averaging is meaningful only for models that start alike, as in federated averaging.
    averaged = lookup("strategy", scenario.exchange.strategy).sends_weights
    return lookup("learner", scenario.train.algorithm)(
        scenario.train,
        len(feature_names(scenario)),
        stream(scenario.seed, "learner", fap),
        stream(scenario.seed, "weights", 0 if averaged else fap),
    )


def trained_learners(
    scenario: AssociationScenario, weights: list[dict[str, Array]]
) -> list[Learner]:
    learners = [new_learner(scenario, fap) for fap in range(len(weights))]
    for learner, tensors in zip(learners, weights, strict=True):
        learner.load_weights(tensors)
    return learners


def greedy_policy(scenario: AssociationScenario, weights: list[dict[str, Array]]) -> Policy:
    """FAP j votes by model j, and where there are more FAPs than models they are used in turn."""
    learners = trained_learners(scenario, weights)

    def vote(episode: Episode, rng: np.random.Generator) -> Array:
        observations = enumerate(episode.observe())
        votes = [
            learners[fap % len(learners)].greedy_votes(seen, rng) for fap, seen in observations
        ]
        return np.stack(votes, axis=1)

    return vote
