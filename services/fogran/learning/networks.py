"""The dueling Q-network over flat features."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

VALUE_RIDGE, ADVANTAGE_RIDGE = 0.1, 2.0  # returns are noisy beside the gap between two votes
FITTED_UNITS = 256  # of the last layer's inputs: a fit's time grows with the cube of their number


class DuelingNetwork(nn.Module):
    """ReLU layers, then a value and an advantage per action: Q = V + A − mean(A)."""

    to_q: Tensor  # [1 + A, A]

    def __init__(self, inputs: int, hidden: tuple[int, ...], actions: int) -> None:
        super().__init__()
        self.layers = [nn.Linear(*pair) for pair in pairwise([inputs, *hidden, 1 + actions])]
        for index, layer in enumerate(self.layers):
            self.add_module(f"layer{index}", layer)  # the names that policy files have
        to_q = torch.vstack([torch.ones(actions), torch.eye(actions) - 1 / actions])
        self.register_buffer("to_q", to_q, persistent=False)

    def forward(self, observation: Tensor) -> Tensor:
        """[n, D] -> Q [n, A]"""
        return self.layers[-1](self._units(observation)) @ self.to_q

    @torch.no_grad()
    def fit_last_layer(self, observation: Tensor, action: Tensor, target: Tensor) -> None:
        """Set the last layer by ridge regression of Q(observation, action) on `target` [n]."""
        units = nn.functional.pad(self._units(observation)[:, :FITTED_UNITS], (0, 1), value=1)
        units, last = units.double(), self.layers[-1]  # [n, U + 1]
        size = last.out_features * units.shape[1]
        normal, moments = units.new_zeros(size, size), units.new_zeros(size)
        for each, to_q in enumerate(self.to_q.T.double().contiguous()):
            rows = units[action == each]
            normal += torch.kron(torch.outer(to_q, to_q), rows.T @ rows)
            moments += torch.kron(to_q, target[action == each].double() @ rows)
        ridge = units.new_full((size,), ADVANTAGE_RIDGE)
        ridge[: units.shape[1]] = VALUE_RIDGE
        ridge += 1e-9 * normal.diagonal()  # or a plug-in's huge features would round it away
        # A network that has diverged is reported by its loss, and not by the solver.
        fitted = torch.linalg.solve_ex(normal + ridge.diag(), moments).result
        fitted = fitted.view(last.out_features, -1)
        last.weight[:, :FITTED_UNITS], last.weight[:, FITTED_UNITS:] = fitted[:, :-1], 0
        last.bias[:] = fitted[:, -1]

    def _units(self, values: Tensor) -> Tensor:
        for layer in self.layers[:-1]:
            values = layer(values).relu_()
        return values


@torch.no_grad()
def initialise(module: nn.Module, rng: np.random.Generator) -> None:
    """Draw each linear layer from `rng` as torch would: uniform within ±1/√inputs."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            bound = layer.in_features**-0.5
            for tensor in layer.parameters():
                tensor.copy_(torch.from_numpy(rng.uniform(-bound, bound, tensor.shape)))


@torch.no_grad()
def follow(average: nn.Module, latest: nn.Module, weight: float) -> None:
    """Move a running average of a module's parameters that share of the way to the latest."""
    for mean, parameter in zip(average.parameters(), latest.parameters(), strict=True):
        mean.lerp_(parameter, weight)
    for kept, buffer in zip(average.buffers(), latest.buffers(), strict=True):
        kept.copy_(buffer)


def descend(
    optimiser: torch.optim.Optimizer, loss: Tensor, learning_rate: float, largest_norm: float = 0
) -> float:
    """One step down the loss, whose value it gives. A `largest_norm` bounds the gradient."""
    for group in optimiser.param_groups:
        group["lr"] = learning_rate
    optimiser.zero_grad()
    loss.backward()
    if largest_norm:
        parameters = [each for group in optimiser.param_groups for each in group["params"]]
        nn.utils.clip_grad_norm_(parameters, largest_norm, foreach=True)
    optimiser.step()
    return loss.item()
