"""Objects as JSON values and bytes. Each is a dict whose "is" says how to restore it."""

import random
from collections import Counter, OrderedDict, defaultdict, deque
from enum import Enum
from typing import Any

import numpy as np
import torch
from numpy.lib.format import dtype_to_descr
from pydantic import BaseModel
from torch import nn
from torch.utils.hooks import RemovableHandle

from fogran.runtime.context import Context
from fogran.runtime.memory.classes import Classes
from fogran.runtime.memory.fingerprint import fingerprint
from fogran.runtime.tensors import to_array

PLAIN = (bool, int, float, str, bytes, type(None))
SEQUENCES: dict[str, Any] = {each.__name__: each for each in (list, tuple, deque, set, frozenset)}
DICTS: dict[str, Any] = {each.__name__: each for each in (dict, defaultdict, OrderedDict, Counter)}
FACTORIES: dict[str, Any] = {each.__name__: each for each in (int, float)} | SEQUENCES | DICTS
# What torch keeps in every module, apart from its tensors and its children: hooks, and the mode.
_MODULE_PLUMBING = vars(nn.Module()).keys() - {
    "_parameters",
    "_buffers",
    "_modules",
    "_non_persistent_buffers_set",
}


def members_of(value: Any) -> dict[str, Any]:
    members = dict(getattr(value, "__dict__", {}))
    if isinstance(state := object.__getstate__(value), tuple):  # (its dict, its slots)
        members |= state[1]
    if isinstance(value, nn.Module):
        return {name: each for name, each in members.items() if name not in _MODULE_PLUMBING}
    return members


def has_methods(value: Any, *methods: str) -> bool:
    return all(callable(getattr(type(value), name, None)) for name in methods)


def owner_of(array: np.ndarray) -> np.ndarray:
    """The array whose memory this one views; or itself."""
    base = array.base
    whole = isinstance(base, np.ndarray) and (base.flags.c_contiguous or base.flags.f_contiguous)
    return base if isinstance(base, np.ndarray) and whole else array


def storage_of(tensor: torch.Tensor) -> torch.Tensor:
    """All the memory that this tensor views, in one row."""
    return torch.empty(0, dtype=tensor.dtype, device=tensor.device).set_(tensor.untyped_storage())


class Saver:
    def __init__(self, agent: Any) -> None:
        self._classes = Classes(agent)
        # Each value's number. Holding the value keeps its id from being used again.
        self._seen: dict[Any, tuple[int, Any]] = {id(agent): (0, agent)}

    def members(self, members: dict[str, Any]) -> list[Any]:
        return [(name, self._value(value)) for name, value in members.items()]

    def _value(self, value: Any) -> Any:
        return value if type(value) in PLAIN else self._once(id(value), value, self._described)

    def _once(self, key: Any, value: Any, describe: Any) -> dict[str, Any]:
        if key in self._seen:
            return {"is": "same", "id": self._seen[key][0]}
        number = len(self._seen)
        self._seen[key] = number, value
        return describe(value) | {"id": number}

    def _described(self, value: Any) -> dict[str, Any]:
        is_open = self._classes.is_open(type(value))
        match value:
            case np.ndarray() | np.generic():
                return self._array(value)
            case torch.Tensor() if value.layout == torch.strided and not value.is_quantized:
                return self._tensor(value)
            case np.random.Generator():
                return {"is": "generator", "state": value.bit_generator.state}
            case np.random.RandomState():
                return {"is": "legacy generator", "state": value.get_state(legacy=False)}
            case random.Random():
                return {"is": "python generator", "state": value.getstate()}
            case torch.Generator():
                return {"is": "torch generator", "state": to_array(value.get_state())}
            case complex():
                return {"is": "complex", "parts": (value.real, value.imag)}
            case torch.device():  # a run may be scored on another device than it was trained on
                return {"is": "device", "gpu": value.type != "cpu"}
            case Context():
                return {"is": "context"}
            case BaseModel() if value.model_config.get("frozen"):
                return {"is": "left"}  # a run may also be scored under other settings
            case RemovableHandle():
                return {"is": "left"}  # it belongs to a hook, which stays as it is
            case Enum() if is_open:
                return {"is": "member", "class": self._name(value), "name": value.name}
            case nn.Module() if is_open:
                hooked = any(vars(value)[name] for name in _MODULE_PLUMBING if "hooks" in name)
                return self._object(value) | {"training": value.training, "hooked": hooked}
            case torch.optim.Optimizer():
                groups = self._value([list(group["params"]) for group in value.param_groups])
                state = self._value(value.state_dict())
                return {"is": "optimiser", "class": self._name(value), "groups": groups} | {
                    "state": state
                }
            case _ if has_methods(value, "state_dict", "load_state_dict"):
                return {"is": "torch", "state": self._value(value.state_dict())}
            case _ if has_methods(value, "state", "restore"):
                return {"is": "stateful", "state": value.state()}
            case dict() | list() | tuple() | deque() | set() | frozenset():
                return self._container(value, is_open)
            case _ if is_open and not isinstance(value, type):
                return self._object(value)
        return self._unsaved(value)

    def _unsaved(self, value: Any) -> dict[str, Any]:
        return {"is": "unsaved", "type": type(value).__name__, "hash": fingerprint(value)}

    def _name(self, value: Any) -> Any:
        return self._classes.name_of(type(value))

    def _object(self, value: Any) -> dict[str, Any]:
        members = self.members(members_of(value))
        return {"is": "object", "class": self._name(value), "members": members}

    def _container(self, value: Any, is_open: bool) -> dict[str, Any]:
        described: dict[str, Any]
        if isinstance(value, dict):
            factory = getattr(value, "default_factory", None)
            described = {
                "is": "dict",
                "items": [(self._value(key), self._value(item)) for key, item in value.items()],
                "factory": factory and getattr(factory, "__name__", "other"),
            }
        else:
            described = {
                "is": next(name for name, kind in SEQUENCES.items() if isinstance(value, kind)),
                "items": [self._value(item) for item in value],
                "most": getattr(value, "maxlen", None),
                "fields": getattr(value, "_fields", None),
            }
        members = self.members(members_of(value)) if is_open else []
        return described | {"class": self._name(value), "members": members}

    def _array(self, value: Any) -> dict[str, Any]:
        if value.dtype == object:
            items = [self._value(item) for item in value.flat]
            return {"is": "object array", "shape": value.shape, "items": items}
        if value.dtype.hasobject or isinstance(value, np.ma.MaskedArray):
            return self._unsaved(value)
        form = {"type": dtype_to_descr(value.dtype), "shape": value.shape}
        if isinstance(value, np.generic):
            return form | {"is": "scalar", "bytes": value.tobytes()}
        if (owner := owner_of(value)) is not value and value.size:
            offset = value.ctypes.data - owner.ctypes.data
            place = {"of": self._value(owner), "offset": offset, "strides": value.strides}
            return form | {"is": "array view"} | place
        order = "F" if value.flags.fnc else "C"
        return form | {"is": "array", "order": order, "bytes": value.tobytes(order)}

    def _tensor(self, value: torch.Tensor) -> dict[str, Any]:
        if nn.parameter.is_lazy(value):
            return self._unsaved(value)
        storage = storage_of(value)
        key = storage.data_ptr() or id(storage), storage.dtype  # empty ones have no address
        return {
            "is": "tensor",
            "of": self._once(key, storage, _storage),
            "place": (value.shape, value.stride(), value.storage_offset()),
            "parameter": isinstance(value, nn.Parameter),
            "requires_grad": value.requires_grad,
            "in_graph": not value.is_leaf,
            "grad": self._value(value.grad) if value.is_leaf else None,
        }


def _storage(storage: torch.Tensor) -> dict[str, Any]:
    return {
        "is": "storage",
        "type": str(storage.dtype).removeprefix("torch."),
        "gpu": not storage.is_cpu,
        "bytes": storage.view(torch.uint8).numpy(force=True).tobytes(),
    }
