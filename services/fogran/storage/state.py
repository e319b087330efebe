"""Nested state as one safetensors blob: its arrays, and a JSON outline of where each goes."""

import json
from typing import Any

import numpy as np
import safetensors.numpy

from fogran.arrays import Array, State

_OUTLINE = "outline.json"
MEMORY = "$memory"  # among an agent's weights: the packed state that it is scored with


def pack_state(state: State) -> bytes:
    tensors: dict[str, Array] = {}

    def outline(value: Any, path: str) -> Any:
        match value:
            case dict():
                return {key: outline(item, f"{path}/{key}") for key, item in value.items()}
            case list() | tuple():
                return [outline(item, f"{path}/{index}") for index, item in enumerate(value)]
            case bytes():
                tensors[path] = np.frombuffer(value, np.uint8)
                return {"$bytes": path}
            case np.ndarray():
                tensors[path] = np.asarray(value, order="C")
                return {"$array": path}
            case np.generic():
                return value.item()
        return value

    tensors[_OUTLINE] = np.frombuffer(json.dumps(outline(state, "")).encode(), np.uint8)
    return safetensors.numpy.save(tensors)


def unpack_state(blob: bytes) -> State:
    tensors = safetensors.numpy.load(blob)

    def filled(entry: dict[str, Any]) -> Any:
        if "$bytes" in entry:
            return tensors[entry["$bytes"]].tobytes()
        return tensors[entry["$array"]] if "$array" in entry else entry

    return json.loads(tensors[_OUTLINE].tobytes(), object_hook=filled)
