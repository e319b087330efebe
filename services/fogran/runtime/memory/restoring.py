"""What `saving` described, put back. `current` is what the new agent has in the same place."""

import random
from collections import deque, namedtuple
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.lib.format import descr_to_dtype
from torch import nn

from fogran.runtime.context import Misuse
from fogran.runtime.memory.classes import Classes
from fogran.runtime.memory.fingerprint import fingerprint
from fogran.runtime.memory.saving import (
    DICTS,
    FACTORIES,
    SEQUENCES,
    has_methods,
    members_of,
    owner_of,
    storage_of,
)

Saved = dict[str, Any]


class Restorer:
    def __init__(self, agent: Any, strict: bool, scoring: bool) -> None:
        self._agent, self._classes = agent, Classes(agent)
        self._strict, self._scoring = strict, scoring
        self._restored: dict[int, Any] = {0: agent}  # by saved number
        self._taken: set[Any] = set()  # the new agent's objects and storages that are filled

    def members(self, owner: Any, saved: list[Any], path: str) -> None:
        before = members_of(owner)
        for name, value in saved:
            restored = self._value(value, before.get(name), f"{path}.{name}")
            # What could not be restored stays absent, so that using it fails.
            if restored is not None or value is None:
                object.__setattr__(owner, name, restored)

    def _value(self, saved: Any, current: Any, path: str) -> Any:
        if not isinstance(saved, dict):
            return saved
        if saved["is"] == "same":
            return self._restored.get(saved["id"], current)
        if id(current) in self._taken and saved["is"] != "unsaved":
            current = None  # the new agent shares here what the old one did not
        restored = self._restored[saved["id"]] = self._rebuilt(saved, current, path)
        self._taken.add(id(restored))
        return restored

    def _rebuilt(self, saved: Saved, current: Any, path: str) -> Any:
        match saved["is"]:
            case "scalar":
                return np.frombuffer(saved["bytes"], _dtype(saved))[0]
            case "array":
                return _array(saved, current)
            case "array view":
                return self._array_view(saved, current, path)
            case "object array":
                before = list(current.flat) if isinstance(current, np.ndarray) else []
                items = self._items(saved, before, path)
                return np.fromiter(items, object, len(items)).reshape(saved["shape"])
            case "tensor":
                return self._tensor(saved, current, path)
            case "storage":
                return self._storage(saved, current)
            case "generator" | "legacy generator" | "python generator" | "torch generator":
                return _generator(saved, current)
            case "complex":
                return complex(*saved["parts"])
            case "device":
                return current or self._device(saved)
            case "context":
                return self._agent._context
            case "member" if kind := self._class(saved, current):
                return kind[saved["name"]]
            case "optimiser":
                return self._optimiser(saved, current, path)
            case "torch" if has_methods(current, "load_state_dict"):
                current.load_state_dict(self._value(saved["state"], None, path))
                if self._scoring and isinstance(current, nn.Module):
                    current.eval()
            case "stateful" if has_methods(current, "restore"):
                current.restore(saved["state"])
            case "dict":
                return self._dict(saved, current, path)
            case "object":
                return self._object(saved, current, path)
            case kind if kind in SEQUENCES:
                return self._sequence(saved, current, path)
            case "left":
                pass
            case "unsaved" if current is not None:
                if fingerprint(current) != (saved["hash"] or ""):
                    self._refuse(path, f"it is a {saved['type']} that has changed since __init__")
            case _:
                self._refuse(path)
        return current

    def _dict(self, saved: Saved, current: Any, path: str) -> Any:
        if type(current).__qualname__ != saved["class"][1]:
            kind = DICTS.get(saved["class"][1]) or self._classes.find(saved["class"])
            if not kind or (saved["factory"] and saved["factory"] not in FACTORIES):
                self._refuse(path)
            current = kind.__new__(kind) if kind else {}
            if saved["factory"] and kind:
                current.default_factory = FACTORIES.get(saved["factory"])
        self._restored[saved["id"]], before = current, dict(current)
        current.clear()
        for key, item in saved["items"]:
            key = self._value(key, None, path)
            # A defaultdict knows what its values are, such as lists or further defaultdicts.
            factory = getattr(current, "default_factory", None)
            like = factory() if factory and key not in before else before.get(key)
            current[key] = self._value(item, like, f"{path}[{key!r}]")
        self.members(current, saved["members"], path)
        return current

    def _items(self, saved: Saved, before: list[Any], path: str) -> list[Any]:
        return [
            self._value(item, before[index] if index < len(before) else None, f"{path}[{index}]")
            for index, item in enumerate(saved["items"])
        ]

    def _sequence(self, saved: Saved, current: Any, path: str) -> Any:
        base = SEQUENCES[saved["is"]]
        before = list(current) if isinstance(current, list | tuple | deque) else []
        kind = base if saved["class"][1] == base.__name__ else self._class(saved, current)
        if saved["fields"]:  # its class may have been defined inside a function
            kind = kind or self._record(saved["class"][1].rpartition(".")[2], saved["fields"])
            return tuple.__new__(kind, self._items(saved, before, path))
        if saved["class"] == ["torch", "Size"]:
            return torch.Size(saved["items"])
        if not kind:
            self._refuse(path)
            kind = base
        if base in (tuple, frozenset):
            return base.__new__(kind, self._items(saved, before, path))
        if type(current) is not kind:
            current = base.__new__(kind)
        self._restored[saved["id"]] = current
        limit = [saved["most"]] if base is deque else []
        base.__init__(current, self._items(saved, before, path), *limit)
        self.members(current, saved["members"], path)
        return current

    def _record(self, name: str, fields: list[str]) -> type:
        key: Any = name, *fields
        if key not in self._restored:
            self._restored[key] = namedtuple(name, fields, rename=True)
        return self._restored[key]

    def _object(self, saved: Saved, current: Any, path: str) -> Any:
        kind = self._class(saved, current)
        if kind is not type(current):
            if not kind or saved.get("hooked"):
                self._refuse(path)
                return current
            current = kind.__new__(kind)
            if isinstance(current, nn.Module):
                nn.Module.__init__(current)
        self._restored[saved["id"]] = current
        self.members(current, saved["members"], path)
        if isinstance(current, nn.Module):
            current.training = saved["training"] and not self._scoring
        return current

    def _optimiser(self, saved: Saved, current: Any, path: str) -> Any:
        kind = self._class(saved, current)
        before = [list(each["params"]) for each in getattr(current, "param_groups", ())]
        groups = self._value(saved["groups"], before, f"{path}.param_groups")
        if kind is type(current):
            current.param_groups[:] = ({"params": list(each)} for each in groups)
        elif kind and kind.__module__.startswith("torch.optim."):
            current = kind([{"params": list(each)} for each in groups])
        else:
            self._refuse(path)
            return current
        current.load_state_dict(self._value(saved["state"], None, path))
        return current

    def _array_view(self, saved: Saved, current: Any, path: str) -> np.ndarray:
        is_view = isinstance(current, np.ndarray) and owner_of(current) is not current
        owner = self._value(saved["of"], owner_of(current) if is_view else None, path)
        memory = owner.reshape(-1, order="A")
        return np.ndarray(saved["shape"], _dtype(saved), memory, saved["offset"], saved["strides"])

    def _tensor(self, saved: Saved, current: Any, path: str) -> torch.Tensor:
        alike = isinstance(current, torch.Tensor) and not nn.parameter.is_lazy(current)
        storage = self._value(saved["of"], storage_of(current) if alike else None, path)
        tensor = storage.new_empty(0).set_(storage.untyped_storage()).as_strided(*saved["place"])
        tensor = tensor.detach()
        if saved["in_graph"]:
            with torch.enable_grad():
                tensor = tensor.requires_grad_().clone()
            tensor.register_hook(partial(_lost_graph, path))
            return tensor
        if alike and current.is_leaf and isinstance(current, nn.Parameter) == saved["parameter"]:
            current.data, tensor = tensor, current  # whatever else holds it sees the new values
        elif saved["parameter"]:
            tensor = nn.Parameter(tensor, requires_grad=False)
        tensor.requires_grad_(saved["requires_grad"])
        tensor.grad = self._value(saved["grad"], None, f"{path}.grad")
        return tensor

    def _storage(self, saved: Saved, current: torch.Tensor | None) -> torch.Tensor:
        dtype = getattr(torch, saved["type"])
        storage = torch.empty(len(saved["bytes"]) // dtype.itemsize, dtype=dtype)
        storage.view(torch.uint8).numpy()[:] = np.frombuffer(saved["bytes"], np.uint8)
        if current is None:
            return storage.to(self._device(saved))
        key = "storage", current.data_ptr()
        if key in self._taken or (current.shape, current.dtype) != (storage.shape, dtype):
            return storage.to(current.device)
        self._taken.add(key)
        return current.copy_(storage)

    def _device(self, saved: Saved) -> torch.device:
        return torch.device(self._agent._context.scenario.train.device if saved["gpu"] else "cpu")

    def _class(self, saved: Saved, current: Any) -> Any:
        alike = type(current).__qualname__ == saved["class"][1]
        return type(current) if alike else self._classes.find(saved["class"])

    def _refuse(self, path: str, why: str = "a new agent lacks it") -> None:
        if self._strict:
            raise Misuse(
                f"{path} cannot be restored, because {why}: "
                "make it in __init__ and leave it as it is, or write state() and restore()"
            )


def _lost_graph(path: str, gradient: torch.Tensor) -> None:
    raise Misuse(
        f"{path} was saved without its autograd graph: between episodes, keep the observations "
        "and actions, and work out again what needs a gradient"
    )


def _dtype(saved: Saved) -> np.dtype:
    described: Any = saved["type"]
    if not isinstance(described, str):  # JSON has turned a structured type's tuples into lists
        described = [*map(tuple, described)]
    return descr_to_dtype(described)


def _array(saved: Saved, current: Any) -> np.ndarray:
    array = np.ndarray(saved["shape"], _dtype(saved), saved["bytes"], order=saved["order"])
    if (
        isinstance(current, np.ndarray)
        and current.flags.writeable
        and owner_of(current) is current
        and (current.shape, current.dtype) == (array.shape, array.dtype)
        and current.strides == array.strides
    ):
        current[...] = array
        return current
    return array.copy("K")


def _generator(saved: Saved, current: Any) -> Any:
    def reused(kind: type, *arguments: Any) -> Any:
        return current if isinstance(current, kind) else kind(*arguments)

    state = saved["state"]
    match saved["is"]:
        case "generator":
            rng = reused(np.random.Generator, np.random.PCG64(0))
            rng.bit_generator.state = state
        case "legacy generator":
            rng = reused(np.random.RandomState, 0)
            rng.set_state(state)
        case "python generator":
            rng = reused(random.Random, 0)
            rng.setstate((state[0], tuple(state[1]), state[2]))
        case _:
            rng = reused(torch.Generator).set_state(torch.tensor(state))
    return rng
