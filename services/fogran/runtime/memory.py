"""All that an agent holds, as checkpoint state, and back into a new agent. Nothing is pickled.

Values go back in place where the new agent has their like, so that what shared memory before
still does. Objects are rebuilt only if their class is ours or from the agent's own file, and
without running their code. Any other object, such as a function or a file, is left as it is.
"""

import sys
from collections import deque
from enum import Enum
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

from fogran.arrays import State
from fogran.runtime.agent import GIVEN, Participant
from fogran.runtime.context import Context, Misuse
from fogran.runtime.tensors import to_array

_PLAIN = (bool, int, float, str, bytes, type(None))
_SEQUENCES: dict[str, Any] = {each.__name__: each for each in (list, tuple, deque, set, frozenset)}
_LEFT = {"is": "left"}


def capture(agent: Participant) -> State:
    context = agent._context
    members = {
        name: value
        for name, value in vars(agent).items()
        if not (name in GIVEN and value is getattr(context, name)) and name != "_fogran_arguments"
    }
    return {"own": agent.state(), "held": _Capture(agent).members(members)}


def recall(agent: Participant, saved: State) -> None:
    agent.restore(saved["own"])
    # An agent that saves state of its own also rebuilds what `__init__` does not make.
    _Recall(agent, strict=not saved["own"]).members(agent, saved["held"], "self")


def _homes(agent: Participant) -> list[str]:
    """The modules of the agent's classes. They are saved by position, as names vary."""
    modules = dict.fromkeys(each.__module__ for each in type(agent).__mro__)
    return [name for name in modules if name in sys.modules and name not in ("builtins", "abc")]


def _has(value: Any, *methods: str) -> bool:
    return not isinstance(value, type) and all(
        callable(getattr(type(value), name, None)) for name in methods
    )


class _Capture:
    def __init__(self, agent: Participant) -> None:
        self._homes = _homes(agent)
        self._seen: dict[int, tuple[int, Any]] = {id(agent): (0, agent)}  # also keeps each alive

    def members(self, members: dict[str, Any]) -> list[Any]:
        return [(name, self._value(value)) for name, value in members.items()]

    def _value(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if id(value) in self._seen:
            return {"is": "same", "id": self._seen[id(value)][0]}
        number = len(self._seen)
        self._seen[id(value)] = number, value
        return self._described(value) | {"id": number}

    def _described(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
            return {"is": "array" if isinstance(value, np.ndarray) else "scalar"} | _raw(value)
        if isinstance(value, torch.Tensor):
            return {"is": "tensor", "torch": str(value.dtype)} | _raw(to_array(value))
        if isinstance(value, np.random.Generator):
            return {"is": "generator", "state": value.bit_generator.state}
        if isinstance(value, torch.Generator):
            return {"is": "torch generator", "state": to_array(value.get_state())}
        if _has(value, "state_dict", "load_state_dict"):
            return {"is": "torch", "state": self._value(value.state_dict())}
        if _has(value, "state", "restore"):
            return {"is": "stateful", "state": value.state()}
        if isinstance(value, dict):
            pairs = [(self._value(key), self._value(item)) for key, item in value.items()]
            return {"is": "dict", "items": pairs}
        for name, kind in _SEQUENCES.items():
            if isinstance(value, kind):
                items = [self._value(item) for item in value]
                record = self._class_of(value) if hasattr(value, "_fields") else None
                most = getattr(value, "maxlen", None)
                return {"is": name, "items": items, "class": record, "most": most}
        if isinstance(value, Context | BaseModel | Enum) or not hasattr(value, "__dict__"):
            return _LEFT
        if named := self._class_of(value):
            return {"is": "object", "class": named, "members": self.members(vars(value))}
        return _LEFT

    def _class_of(self, value: Any) -> tuple[int | str, str] | None:
        module, name = type(value).__module__, type(value).__qualname__
        if module.startswith("fogran."):
            return module, name
        return (self._homes.index(module), name) if module in self._homes else None


def _raw(values: Any) -> dict[str, Any]:
    """As bytes, since safetensors lacks some of numpy's types."""
    return {"type": values.dtype.str, "shape": values.shape, "bytes": values.tobytes()}


class _Recall:
    def __init__(self, agent: Participant, strict: bool) -> None:
        self._homes, self._strict = _homes(agent), strict
        self._made: dict[int, Any] = {0: agent}
        self._filled: set[int] = set()

    def members(self, owner: Any, saved: list[Any], path: str) -> None:
        for name, value in saved:
            current = vars(owner).get(name)
            new = self._value(value, current, f"{path}.{name}")
            if new is not current or type(value) in _PLAIN:
                vars(owner)[name] = new

    def _value(self, saved: Any, current: Any, path: str) -> Any:
        if not isinstance(saved, dict):
            return saved
        if saved["is"] == "same":
            return self._made.get(saved["id"], current)
        if id(current) in self._filled:  # the new agent shares here what the old one did not
            current = None
        made = self._made[saved["id"]] = self._rebuilt(saved, current, path)
        self._filled.add(id(made))
        return made

    def _rebuilt(self, saved: dict[str, Any], current: Any, path: str) -> Any:
        match saved["is"]:
            case "array" | "scalar" | "tensor":
                return _numbers(saved, current)
            case "generator":
                fresh = current if isinstance(current, np.random.Generator) else None
                rng = fresh or np.random.default_rng(0)
                rng.bit_generator.state = saved["state"]
                return rng
            case "torch generator":
                return (current or torch.Generator()).set_state(torch.tensor(saved["state"]))
            case "torch" if _has(current, "load_state_dict"):
                current.load_state_dict(self._value(saved["state"], None, path))
            case "stateful" if _has(current, "restore"):
                current.restore(saved["state"])
            case "torch" | "stateful":
                self._lacking(path)
            case "dict":
                return self._dict(saved, current, path)
            case "object":
                return self._object(saved, current, path)
            case kind if kind in _SEQUENCES:
                return self._sequence(saved, current, path)
        return current

    def _dict(self, saved: dict[str, Any], current: Any, path: str) -> dict[Any, Any]:
        made = self._made[saved["id"]] = current if isinstance(current, dict) else {}
        before = dict(made)
        made.clear()
        for key, item in saved["items"]:
            key = self._value(key, None, path)
            # A defaultdict knows what its values are, such as lists or further defaultdicts.
            factory = getattr(made, "default_factory", None)
            like = factory() if factory and key not in before else before.get(key)
            made[key] = self._value(item, like, f"{path}[{key!r}]")
        return made

    def _sequence(self, saved: dict[str, Any], current: Any, path: str) -> Any:
        kind = _SEQUENCES[saved["is"]]
        before = list(current) if isinstance(current, list | tuple | deque) else []
        items = [
            self._value(item, before[index] if index < len(before) else None, f"{path}[{index}]")
            for index, item in enumerate(saved["items"])
        ]
        if record := self._class(saved["class"]):
            return tuple.__new__(record, items)
        if kind in (list, deque) and isinstance(current, kind):
            current.clear()
            current.extend(items)
            return current
        return deque(items, saved["most"]) if kind is deque else kind(items)

    def _object(self, saved: dict[str, Any], current: Any, path: str) -> Any:
        if type(current).__qualname__ != saved["class"][1]:
            if not (kind := self._class(saved["class"])):
                self._lacking(path)
                return current
            current = object.__new__(kind)
        self._made[saved["id"]] = current
        self.members(current, saved["members"], path)
        return current

    def _class(self, named: tuple[int | str, str] | None) -> Any:
        if not named:
            return None
        home, name = named
        module = self._homes[home] if isinstance(home, int) else home
        found: Any = (
            sys.modules.get(module)
            if module in self._homes or module.startswith("fogran.")
            else None
        )
        for part in name.split("."):
            found = getattr(found, part, None)
        return found if isinstance(found, type) and found.__module__ == module else None

    def _lacking(self, path: str) -> None:
        if self._strict:
            raise Misuse(
                f"{path} cannot be restored, because a new agent lacks it: "
                "make it in __init__, or write state() and restore()"
            )


def _numbers(saved: dict[str, Any], current: Any) -> Any:
    array = np.frombuffer(saved["bytes"], saved["type"]).reshape(saved["shape"])
    if saved["is"] == "scalar":
        return array[()]
    if saved["is"] == "tensor":
        tensor = torch.tensor(array).to(getattr(torch, saved["torch"].removeprefix("torch.")))
        if not isinstance(current, torch.Tensor):
            return tensor
        if (current.shape, current.dtype) != (tensor.shape, tensor.dtype):
            return tensor.to(current.device)
        current.detach().copy_(tensor)
        return current
    alike = isinstance(current, np.ndarray) and current.flags.writeable
    if alike and (current.shape, current.dtype) == (array.shape, array.dtype):
        current[...] = array
        return current
    return array.copy()
