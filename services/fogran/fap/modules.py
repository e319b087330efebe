"""The torch modules that an agent holds, layer by layer."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from types import ModuleType
from typing import Any

from torch import Tensor, nn

from fogran.rest.answers import Layer, ModuleView
from fogran.runtime.context import Context

# The agent waits while it is searched, and a buffer of its own can hold millions of objects.
_MOST_ITEMS = 1000  # of one container
_MOST_OBJECTS = 20_000


def modules_of(agent: object) -> list[ModuleView]:
    """Also those in its lists, dicts and helper objects. One within another is not listed twice."""
    found = dict(_held(agent))
    inner = {id(part) for module in found.values() for part in islice(module.modules(), 1, None)}
    return [
        ModuleView(
            name=name,
            kind=type(module).__name__,
            parameters=_count(module.parameters()),
            layers=list(_layers(module)),
        )
        for name, module in found.items()
        if id(module) not in inner
    ]


def _held(agent: object) -> Iterator[tuple[str, nn.Module]]:
    """Nearest first, so that each goes by its shortest path."""
    waiting, seen = deque(vars(agent).items()), {id(agent)}
    while waiting:
        path, value = waiting.popleft()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, nn.Module):
            yield path, value
        elif len(seen) + len(waiting) < _MOST_OBJECTS:
            waiting.extend(islice(_parts(path, value), _MOST_ITEMS))


def _parts(path: str, value: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(value, Mapping):
        return ((f"{path}[{key!r:.40}]", each) for key, each in value.items())
    if isinstance(value, list | tuple | deque):
        return ((f"{path}[{index}]", each) for index, each in enumerate(value))
    if isinstance(value, Context | ModuleType | type):
        return ()
    return ((f"{path}.{name}", each) for name, each in getattr(value, "__dict__", {}).items())


def _layers(module: nn.Module) -> Iterator[Layer]:
    for name, part in module.named_modules():
        own = dict(part.named_parameters(recurse=False))
        if own or not any(True for _ in part.children()):
            yield Layer(
                name=name,
                kind=type(part).__name__,
                shapes={key: list(each.shape) for key, each in own.items() if _is_made(each)},
                parameters=_count(own.values()),
            )


def _is_made(parameter: Tensor) -> bool:
    """A lazy layer's parameters have no shape before its first input."""
    return not nn.parameter.is_lazy(parameter)


def _count(parameters: Iterable[Tensor]) -> int:
    return sum(each.numel() for each in parameters if _is_made(each))
