"""The `sets` network: one small perceptron scores every set of UEs that a FAP could end with.

    best(a) = soft maximum of the scores of the sets that vote a leads to
    Q(s, a) = best(a) + a baseline and a bias towards yes, both from the decision's own features

Its parameters do not depend on the numbers of FAPs, UEs or antennas.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from numpy.random import Generator
from torch import Tensor, nn

from fogran.learning.networks import initialise
from fogran.plugins import register
from fogran.problems.association.features import rows as at
from fogran.problems.association.features.sets import OF_DECISION, OF_SET, Sets, sets_of
from fogran.problems.association.settings.training import Training

SOFTNESS = 0.25  # of the maximum, in UEs


def _perceptron(*widths: int) -> nn.Sequential:
    pairs = [(nn.Linear(*ends), nn.ReLU(inplace=True)) for ends in pairwise(widths)]
    return nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])


class SetNetwork(nn.Module):
    """Rows of measurements [n, D] -> Q-values [n, 2]: no, yes.

    As a policy's logits they serve as they are. No gradient flows back to the rows.
    """

    def __init__(self, hidden: Sequence[int]) -> None:
        super().__init__()
        self.score = _perceptron(len(OF_SET) + len(OF_DECISION), *hidden, 1)
        self.overall = _perceptron(len(OF_DECISION), *hidden[:1], 2)
        self.baseline_share = 1.0  # less where several FAPs' Q-values add up to the team's

    def forward(self, rows: Tensor, sets: Sets | None = None) -> Tensor:
        """`sets` are those of the rows, for a caller that uses them more than once."""
        sets = sets or sets_of(rows.numpy(force=True))
        features, side, decisions = (torch.from_numpy(part).to(rows.device) for part in sets)
        best = _soft_maxima(self.score(features)[:, 0], side, 2 * len(rows)).view(-1, 2)
        share, bias = self.overall(decisions).unbind(1)
        # Returns grow with the fog, so the baseline is learned as a share of its places.
        size = rows[:, at.SIZE]
        places = torch.where(size > 0, size.clamp(min=0.01) ** -2, 0)
        baseline = self.baseline_share * places * (rows[:, at.PROMISING] + share / 2)
        return best + baseline[:, None] + torch.stack([-bias, bias], dim=1) / 2


@register("network", "sets")
def set_network(train: Training, inputs: int, rng: Generator) -> nn.Module:
    network = SetNetwork(train.hidden)
    initialise(network, rng)
    for parameter in network.overall[-1].parameters():
        nn.init.zeros_(parameter)
    return network


def _soft_maxima(scores: Tensor, group: Tensor, groups: int) -> Tensor:
    """SOFTNESS × log Σ exp(score / SOFTNESS) over each group, none of which is empty."""
    top = scores.new_full((groups,), -torch.inf).scatter_reduce(0, group, scores.detach(), "amax")
    spread = ((scores - top[group]) / SOFTNESS).exp()
    return top + SOFTNESS * scores.new_zeros(groups).index_add(0, group, spread).log()
