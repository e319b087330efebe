"""Where torch computes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

from fogran.caller import keep
from fogran.errors import InputError
from fogran.scenario.base import CommonTraining

_thread_pools = cache(ThreadpoolController)  # finding the libraries takes milliseconds


def prepare_torch(train: CommonTraining) -> torch.device:
    """Set this process's thread count, and give the training device if it works."""
    keep(_thread_counts)
    torch.set_num_threads(train.threads)
    _thread_pools().limit(limits=train.threads, user_api="blas")
    device = torch.device(train.device)
    if device.type == "cuda":
        _check_gpu(device)
    return device


def _check_gpu(device: torch.device) -> None:
    if (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"train.device is '{device}', but torch finds no such GPU")
    # A GPU is counted even if its driver is too old, or this torch has no kernels for it.
    try:
        torch.ones(1, device=device).add_(1).item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"train.device is '{device}', but torch {torch.__version__} cannot use that GPU "
            f"({reason}); install a build of torch for it and its driver, or set train.device=cpu"
        ) from error


@contextmanager
def _thread_counts() -> Iterator[None]:
    threads = torch.get_num_threads()
    with _thread_pools().select(user_api="blas").limit():
        yield
        torch.set_num_threads(threads)
