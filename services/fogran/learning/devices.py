"""Where torch computes."""

from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from fogran.errors import InputError
from fogran.scenario.base import CommonTraining

Values = Any  # a numpy array on a CPU, and a tensor on a GPU
_thread_pools = cache(ThreadpoolController)  # finding the libraries takes milliseconds


def prepare_torch(train: CommonTraining) -> torch.device:
    """Set this process's thread count, and give the training device if it exists."""
    torch.set_num_threads(train.threads)
    _thread_pools().limit(limits=train.threads, user_api="blas")
    device = torch.device(train.device)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"train.device is {train.device!r}, but torch finds no such GPU")
    return device


def view_of(tensor: torch.Tensor) -> Values:
    """The same memory, in the library whose calls cost least on that device."""
    return tensor.numpy() if library_of(tensor.device) is np else tensor


def library_of(device: torch.device) -> ModuleType:
    return np if device.type == "cpu" else torch
