"""Association policies played side by side on the same snapshots."""

from collections.abc import Iterable, Mapping

import numpy as np

from fogran.arrays import Scores, joined
from fogran.model.backhaul import Backhaul
from fogran.problems.association.game.episode import Episode, Outcome, Policy, assess, play
from fogran.problems.association.game.measures import measures
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots
from fogran.scenario.topology import backhaul_links
from fogran.streams import stream

CENTRAL = ("optimal", "local-search")  # these pick an association outright, with no votes


def healthy_backhaul(scenario: AssociationScenario) -> Backhaul:
    """The backhaul as the scenario sets it, before any event. Every evaluation uses it."""
    return Backhaul(scenario.network.faps, backhaul_links(scenario.backhaul, scenario.network.faps))


def result_of(
    policy: Policy | str,
    scenario: AssociationScenario,
    snapshots: Snapshots,
    backhaul: Backhaul,
    rng: np.random.Generator,
) -> Episode | Outcome:
    if policy == "optimal":
        from fogran.problems.association.policies.optimum import optimal

        association = optimal(scenario, snapshots, backhaul)
    elif policy == "local-search":
        from fogran.problems.association.policies.local_search import local_search

        association = local_search(scenario, snapshots, backhaul, rng)
    else:
        return play(scenario, snapshots, backhaul, policy, rng)
    return assess(scenario, snapshots, backhaul, association)


def score(
    policies: Mapping[str, Policy | str],
    scenario: AssociationScenario,
    batches: Iterable[Snapshots],
) -> Scores:
    backhaul = healthy_backhaul(scenario)
    rngs = {name: stream(scenario.evaluation.seed, "policy") for name in policies}
    parts: dict[str, list[dict[str, np.ndarray]]] = {name: [] for name in policies}
    for snapshots in batches:
        for name, policy in policies.items():
            parts[name].append(
                measures(result_of(policy, scenario, snapshots, backhaul, rngs[name]))
            )
    return {name: joined(each) for name, each in parts.items()}
