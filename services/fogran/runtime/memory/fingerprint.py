"""A hash of an object that cannot be saved, which tells whether a new agent has its equal."""

import hashlib
import io
import logging
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import torch

from fogran.runtime.tensors import to_array

_DEEPEST = 12


def fingerprint(value: Any) -> str | None:
    """None for a generator, whose position cannot be told."""
    if isinstance(value, Iterator) and hasattr(value, "gi_frame"):
        return None
    with warnings.catch_warnings(action="ignore"):  # itertools deprecates its __reduce__
        return hashlib.sha256(repr(_outline(value, {}, _DEEPEST)).encode()).hexdigest()[:16]


def _outline(value: Any, seen: dict[int, Any], depth: int) -> Any:
    if isinstance(value, bool | int | float | complex | str | bytes | None):
        return value
    if isinstance(value, ModuleType) or hasattr(value, "__qualname__"):  # code
        return value.__name__
    if not depth or id(value) in seen or isinstance(value, io.IOBase | logging.Logger):
        return type(value).__name__
    seen[id(value)] = value  # also keeps it alive, so that its id is not used again
    if isinstance(value, torch.Tensor):
        return to_array(value).tobytes() if not torch.nn.parameter.is_lazy(value) else None
    if isinstance(value, set | frozenset):
        return sorted(repr(_outline(item, seen, depth - 1)) for item in value)
    if type(value) in (list, tuple, dict):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
    else:
        try:
            function, arguments, *rest = value.__reduce_ex__(4)
        except Exception:  # a lock, a socket or another handle, which holds nothing learnt
            return type(value).__name__
        parts = [function, arguments, *(list(x) if isinstance(x, Iterator) else x for x in rest)]
    return [_outline(part, seen, depth - 1) for part in parts]
