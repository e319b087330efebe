"""A DQN that keeps its tuples to itself, and shares what it has learned in rounds."""

from abc import abstractmethod
from collections.abc import Iterable

import numpy as np
import torch
from pydantic import Field
from torch import nn

from fogran.arrays import Array
from fogran.problems.association.agents.dqn import IndependentDQN
from fogran.runtime.agent import Participant, Settings
from fogran.runtime.tensors import to_array
from fogran.scenario.backhaul import Codec


class RoundSettings(Settings):
    every_ticks: int = Field(10, ge=1, description="Ticks between rounds.")
    codec: Codec = Field("int8+zstd", description="How a round's numbers are packed.")


class RoundsDQN(IndependentDQN):
    """It makes the same updates as `iddqn`. A subclass writes `share` and `receive`."""

    @abstractmethod
    def share(self, number: int) -> None:
        """Send this round's messages. Rounds are numbered by the clock, so all FAPs agree."""

    def learn(self, step: int) -> float | None:
        loss = super().learn(step)
        number, ticks_since = divmod(self.context.tick + 1, self.settings.every_ticks)
        if not ticks_since and self.updates:
            self.share(number)
        return loss


def alike(participant: Participant, names: Iterable[str]) -> list[str]:
    """Those of the nodes that run the same algorithm, since each FAP may have its own."""
    context = participant.context
    return [name for name in names if context.team.algorithms[name] == context.algorithm]


def as_vector(network: nn.Module) -> Array:
    """All its parameters, float32 [P]."""
    return to_array(nn.utils.parameters_to_vector(network.parameters()).float())


@torch.no_grad()
def shift(network: nn.Module, change: Array) -> None:
    """Add [P] to its parameters, in place."""
    parameters = list(network.parameters())
    parts = np.split(change, np.cumsum([each.numel() for each in parameters])[:-1])
    for parameter, part in zip(parameters, parts, strict=True):
        parameter.add_(parameter.new_tensor(part).view_as(parameter))
