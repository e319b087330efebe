"""The F-RAN study's own arithmetic."""

import numpy as np
import pytest

import fogran
from fogran.experiments.reproduce._fran_runs import returns, value_error
from fogran.experiments.reproduce._fran_worlds import ranking
from support import TINY


def test_a_ranking_separates_only_figures_whose_intervals_do_not_overlap():
    figures = {"c": (4.0, 0.2), "a": (9.0, None), "d": (3.7, 0.2), "b": (8.8, 0.1)}
    estimates = {name: {"mean": mean, "ci95": half} for name, (mean, half) in figures.items()}
    assert ranking(estimates) == "a > b > c = d"


@pytest.mark.parametrize("policy", ["learner", "max-snr"])
def test_returns_replay_the_runs_own_evaluation(policy, tmp_path):
    run = fogran.run("default", TINY | {"evaluation.snapshots": 30}, out=tmp_path)
    served = run.scores()[policy]["served"]
    assert served.any()
    assert returns(run, policy, "gain") == pytest.approx(served)
    # Eq. 17 pays for the same UEs, and charges for their power and delay.
    assert (returns(run, policy) < served)[served > 0].all()


def test_the_value_error_of_a_constant_network_agrees_with_a_plain_loop(tmp_path):
    run = fogran.run("default", TINY | {"train.network": "mlp"}, out=tmp_path)
    weights = run.weights()
    for tensors in weights.values():
        for name, values in tensors.items():  # Q(no) = 1 and Q(yes) = 3, whatever is seen
            values[:] = [2, -1, 1] if name == "layer1.bias" else 0
    run.weights = lambda: weights
    steps = []

    def yes_on_the_shortlist(episode, rng):
        votes = episode.observe()[:, :, 0].T > 0
        steps.append((votes.sum(axis=1), episode.totals.served))
        return votes

    final = fogran.evaluate(yes_on_the_shortlist, run.scenario).measures["served"]
    errors = [
        (3 - (final[lane] - so_far[lane])) ** 2
        for choosers, so_far in steps
        for lane in range(len(final))
        for _ in range(choosers[lane])
    ]
    assert value_error(run) == pytest.approx(np.mean(errors))
