"""Torch modules' tensors as numpy arrays, and back."""

import torch
from torch import nn

from fogran.arrays import Array, Weights
from fogran.errors import InputError


def to_array(tensor: torch.Tensor) -> Array:
    """A copy. numpy has no bfloat16, and float32 holds it exactly."""
    tensor = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
    return tensor.numpy(force=True).copy()


def _tensors(module: nn.Module) -> dict[str, torch.Tensor]:
    """Not those of a lazy layer that has seen no input yet, nor a module's extra state."""
    return {
        name: tensor
        for name, tensor in module.state_dict().items()
        if isinstance(tensor, torch.Tensor) and not nn.parameter.is_lazy(tensor)
    }


def weights_of(module: nn.Module) -> Weights:
    return {name: to_array(tensor) for name, tensor in _tensors(module).items()}


def load_into(module: nn.Module, weights: Weights) -> None:
    tensors = _tensors(module)
    for name in sorted(tensors.keys() | weights.keys()):
        ours = tuple(tensors[name].shape) if name in tensors else "absent"
        theirs = weights[name].shape if name in weights else "absent"
        if ours != theirs:
            raise InputError(f"{name} is {theirs} in the weights but {ours} in the network")
    for name, tensor in tensors.items():
        tensor.copy_(torch.tensor(weights[name]))


def layer_widths(module: nn.Module) -> list[int]:
    """The inputs of its first linear layer, and then the outputs of each."""
    layers = [each for each in module.modules() if isinstance(each, nn.Linear)]
    return [layer.in_features for layer in layers[:1]] + [layer.out_features for layer in layers]
