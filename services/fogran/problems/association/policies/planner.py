"""The `planner` rule: each FAP votes as its own plan advises, with no learning."""

import numpy as np

from fogran.arrays import Array
from fogran.plugins import register
from fogran.problems.association.game.episode import Episode
from fogran.problems.association.game.view import View
from fogran.problems.association.policies.outlook import outlook
from fogran.problems.association.policies.plan import VALUE, plan, within_reach

WORTH_A_VOTE = 0.04  # in UEs; fitted with the plan's weights


def planner_votes(view: View) -> Array:
    """bool [N]: yes if the FAP expects to end with more by taking the presented UE."""
    wanted = within_reach(view) & (view.trial.feasible if view.trial else _in_time(view))
    values = plan(view, outlook(view, wanted), wanted)[..., VALUE]
    return values[:, 1] - values[:, 0] > WORTH_A_VOTE


@register("policy", "planner")
def planner(episode: Episode, rng: np.random.Generator) -> Array:
    return np.stack([planner_votes(view) for view in episode.views()], axis=1)


def _in_time(view: View) -> Array:
    """bool [N]: the file can arrive. A hopeless yes would sink a peer's yes for the same UE."""
    return view.presented(view.fetch_delay_s) < view.presented(view.delay_limit_s)
