"""Subchannel policies played side by side on the same placements."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fogran.arrays import Array, Scores, Weights, joined
from fogran.errors import InputError, suggestion
from fogran.problems.subchannels.baselines import BASELINES
from fogran.problems.subchannels.cell import Placements, observe, place, rates_bps
from fogran.problems.subchannels.rewards import measures
from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.storage.folder import RunFolder
from fogran.streams import stream

_BLOCK = 1000
# A UE observes its previous powers, so each scored step follows these, played from silence.
_LEAD_IN_STEPS = 2


class PlacementRun(NamedTuple):
    lead_in: list[Placements]
    scored: Placements


Policy = Callable[[PlacementRun], Array]  # gives bool [B, N, C]


def trials(
    scenario: SubchannelScenario, count: int, purpose: str, index: int = 0
) -> Iterator[PlacementRun]:
    """Placements that training never draws. A smaller count gives the first of the same ones."""
    for block, first in enumerate(range(0, count, _BLOCK)):
        rng = stream(scenario.evaluation.seed, purpose, index, block)
        drawn = (place(scenario, rng, _BLOCK) for _ in range(_LEAD_IN_STEPS + 1))
        *lead_in, scored = (Placements(*(part[: count - first] for part in each)) for each in drawn)
        yield PlacementRun(lead_in, scored)


def named_policy(scenario: SubchannelScenario, name: str) -> Policy:
    if name == "optimal":
        from fogran.problems.subchannels.optimum import optimum

        return lambda trial: optimum(scenario, trial.scored.gain)
    if name not in BASELINES:
        hint = suggestion(name, [*BASELINES, "optimal"])
        raise InputError(f"{name!r} is neither a subchannel policy nor a run folder; {hint}")
    rng = stream(scenario.evaluation.seed, "policy")
    return lambda trial: BASELINES[name](trial.scored.gain, rng)


def greedy_policy(trained: SubchannelScenario, weights: dict[str, Weights]) -> Policy:
    """Each UE acts on its own observation, with its own network and no station."""
    from fogran.problems.subchannels.agents.build import ue_learner  # baselines go without torch

    learners = [ue_learner(trained, ue) for ue in range(trained.network.ues)]
    for name, learner in zip(trained.ue_names, learners, strict=True):
        learner.network.load_weights(weights[name])
    return observing_policy(trained, lambda ue, seen: learners[ue].greedy(seen))


def observing_policy(scenario: SubchannelScenario, act: Callable[[int, Array], Array]) -> Policy:
    """`act` takes a UE and its observations [B, features], and gives bool [B, C]."""

    def play(trial: PlacementRun) -> Array:
        on = np.zeros(trial.scored.gain.shape, bool)
        for placements in (*trial.lead_in, trial.scored):
            seen = observe(scenario, placements, on)
            on = np.stack([act(ue, seen[:, ue]) for ue in range(scenario.network.ues)], axis=1)
        return on

    return play


def score(
    scenario: SubchannelScenario, policies: Mapping[str, Policy], played: Iterator[PlacementRun]
) -> Scores:
    parts: dict[str, list[dict[str, Array]]] = {name: [] for name in policies}
    for trial in played:
        for name, policy in policies.items():
            parts[name].append(measures(scenario, *_outcome(scenario, policy, trial)))
    return {name: joined(each) for name, each in parts.items()}


def evaluate_policy(
    scenario: SubchannelScenario, source: RunFolder | str
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The measures and the full results of a run's policy or a named one."""
    if isinstance(source, str):
        policy = named_policy(scenario, source)
    else:
        trained = source.scenario
        assert isinstance(trained, SubchannelScenario)
        sizes = [f"{each.network.ues}×{each.network.subchannels}" for each in (trained, scenario)]
        if sizes[0] != sizes[1]:
            raise InputError(
                f"{source.path} was trained with UEs × subchannels of {sizes[0]}, not {sizes[1]}"
            )
        policy = greedy_policy(trained, source.weights())
    measured, arrays = [], []
    for trial in trials(scenario, scenario.evaluation.snapshots, "evaluation"):
        on, rate_bps = _outcome(scenario, policy, trial)
        measured.append(measures(scenario, on, rate_bps))
        arrays.append(
            {"xy_m": trial.scored.xy_m, "gain": trial.scored.gain, "on": on, "rate_bps": rate_bps}
        )
    return joined(measured), joined(arrays)


def _outcome(
    scenario: SubchannelScenario, policy: Policy, trial: PlacementRun
) -> tuple[Array, Array]:
    on = policy(trial)
    return on, rates_bps(scenario.radio, trial.scored.gain, on)
