"""QMIX (Rashid et al. 2018): as `vdn`, but the hub mixes the Q-values by a network that rises with
each of them. Its weights follow from the fog's state, which a FAP sends once for each kept step."""

import torch
from pydantic import Field
from torch import nn

from fogran.learning.mixing import mixers
from fogran.learning.networks import initialise
from fogran.problems.association.agents.learner import annealing
from fogran.problems.association.agents.vdn import MixerHub, Vdn, VdnSettings


class QmixSettings(VdnSettings):
    mixer_hidden: int = Field(16, ge=1, le=4096, description="Width of the mixing network.")
    mixer_learning_rate: float = Field(3e-4, gt=0, le=10, description="Adam's, at the start.")


class QmixHub(MixerHub):
    wants_state = True

    @torch.no_grad()
    def new_mixer(self) -> nn.Module:
        mixer = mixers.Qmix(len(self.faps), 1 + self.overview, self.settings.mixer_hidden)
        initialise(mixer, self.rng)
        # It starts near the plain sum, so that Q-values are in UEs, as the temperature is.
        offset = list(mixer.offset.parameters())
        for weight in mixer.weights.weight, offset[-2]:
            weight *= 0.1
        mixer.weights.bias.fill_(1)
        offset[-1].fill_(-1)
        return mixer

    def learning_rate(self) -> float:
        train = self.scenario.train
        return self.settings.mixer_learning_rate * annealing(train, self.context.tick * train.lanes)


class Qmix(Vdn):
    Settings = QmixSettings
    Hub = QmixHub
