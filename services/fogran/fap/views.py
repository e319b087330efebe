"""Lane 0's part of an agent's view, whatever the problem has made of it."""

import dataclasses
import inspect
import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import torch

from fogran.arrays import Array
from fogran.rest.answers import ArrayView
from fogran.runtime.tensors import to_array

_DEEPEST = 3  # of objects within objects; also ends the walk where one refers to itself


def lane_zero(
    view: Any, lanes: int, laneless: Collection[str], most: int | None
) -> dict[str, ArrayView]:
    """By the names that `act` reads, such as `trial.feasible`, with up to `most` values each."""
    return {
        name or "view": _shown(
            array[0] if array.shape[:1] == (lanes,) and name not in laneless else array, most
        )
        for name, array in _arrays("", view, _DEEPEST)
    }


def _arrays(name: str, value: Any, depth: int) -> Iterator[tuple[str, Array]]:
    if isinstance(value, torch.Tensor):
        yield name, to_array(value)
    elif isinstance(value, np.ndarray | np.generic | int | float | complex):
        if (array := np.asarray(value)).dtype.kind in "biufc":
            yield name, array
    elif depth:
        for part, each in _members(value).items():
            yield from _arrays(f"{name}.{part}" if name else str(part), each, depth - 1)


def _members(value: Any) -> Mapping[Any, Any]:
    """An object's public attributes and properties, less the fields that its repr leaves out."""
    if isinstance(value, Mapping):
        return value
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    hidden = {each.name for each in fields if not each.repr}
    names = [
        *(each.name for each in fields),
        *getattr(value, "_fields", ()),
        *getattr(value, "__dict__", ()),
        *(name for name, _ in inspect.getmembers(type(value), lambda x: isinstance(x, property))),
    ]
    return {name: getattr(value, name) for name in names if name[0] != "_" and name not in hidden}


def _shown(array: Array, most: int | None) -> ArrayView:
    flat = np.ravel(array)[:most]
    return ArrayView(
        type=array.dtype.name,
        shape=list(array.shape),
        values=_spelled(flat.real),
        imaginary=_spelled(flat.imag) if array.dtype.kind == "c" else None,
    )


def _spelled(values: Array) -> list[Any]:
    """JSON has no infinity and no NaN. Python and JavaScript both read these words as numbers."""
    words = {math.inf: "Infinity", -math.inf: "-Infinity"}
    return [each if math.isfinite(each) else words.get(each, "NaN") for each in values.tolist()]
