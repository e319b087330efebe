"""The station's half of the learner: it trains a mixer, and gives each UE its gradient."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from fogran.arrays import Array, State
from fogran.learning.mixing.mixers import TeamReports
from fogran.learning.optimiser import Adam
from fogran.problems.subchannels.agents.ue import Report


class Trainer:
    def __init__(self, mixer: nn.Module, rng: np.random.Generator, device: str = "cpu") -> None:
        self.mixer, self._device = mixer.to(device), device
        self._parameters = dict(mixer.named_parameters())
        sizes = [parameter.numel() for parameter in self._parameters.values()]
        flat = torch.zeros(sum(sizes), device=device)  # the parameters become views of it
        for parameter, part in zip(self._parameters.values(), flat.split(sizes), strict=True):
            parameter.data = part.view_as(parameter)
        for layer in mixer.modules():
            if isinstance(layer, nn.Linear):
                bound = layer.in_features**-0.5
                for tensor in (layer.weight, layer.bias):
                    tensor.data.copy_(torch.from_numpy(rng.uniform(-bound, bound, tensor.shape)))
        self.optimiser = Adam(flat)

    def learn(
        self, reports: Sequence[Report], reward: Array, learning_rate: float
    ) -> tuple[float, Array]:
        """Take one step. Gives the loss, and its slope [B, N, K] for the reported values."""
        stacked = TeamReports(
            *(self._tensor(np.stack(part, 1)) for part in zip(*reports, strict=True))
        )
        stacked.q.requires_grad_()
        loss = self.mixer(stacked, self._tensor(reward))
        q_slope, *own = torch.autograd.grad(loss, [stacked.q, *self._parameters.values()])
        gradient = torch.cat([q_slope.new_zeros(0), *(part.flatten() for part in own)])
        self.optimiser.step(gradient, learning_rate)
        return loss.item(), q_slope.cpu().numpy()

    def weights(self) -> dict[str, Array]:
        return {
            name: np.array(each.detach().cpu().numpy()) for name, each in self._parameters.items()
        }

    def state(self) -> State:
        return {"weights": self.weights(), "optimiser": self.optimiser.state()}

    def restore(self, state: State) -> None:
        for name, parameter in self._parameters.items():
            parameter.data.copy_(torch.tensor(state["weights"][name]))
        self.optimiser.restore(state["optimiser"])

    def _tensor(self, values: Array) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)
