"""What each kind of plug-in must give. A check takes the result and then the call's arguments."""

import math
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from fogran.arrays import Array

Check = Callable[..., Any]


class Wrong(Exception):
    """Completes the sentence "the plug-in gave ..." with what was wrong."""


def _numbers(values: Any, shape: tuple[int, ...]) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise Wrong(f"{values!r:.60}, not numbers of shape {shape}")
    if array.shape != shape:
        raise Wrong(f"an array of shape {array.shape}, not {shape}")
    # Tuples and messages hold float32, in which a larger number would be infinite.
    if array.dtype.kind == "f" and not (np.abs(array) <= np.finfo(np.float32).max).all():
        raise Wrong("NaN or infinity")
    return array


def choices(values: Any, shape: tuple[int, ...], count: int, dtype: type) -> Array:
    array = _numbers(values, shape)
    if array.dtype != bool and (others := array[~np.isin(array, range(count))]).size:
        wanted = "True or False" if dtype is bool else f"an action from 0 to {count - 1}"
        raise Wrong(f"{others[0]}, not {wanted}")
    return array.astype(dtype, copy=False)


def _number(value: Any, *_: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise Wrong(f"{value!r:.60}, not a number,") from None
    if not math.isfinite(number):
        raise Wrong("NaN or infinity (has it diverged?)")
    return number


def feature_names(features: Any) -> tuple[str, ...]:
    listed = tuple(features) if isinstance(features, Collection) else ()
    if isinstance(features, str) or not listed or not all(isinstance(f, str) for f in listed):
        raise Wrong(f"{features!r:.60}, not a name for each value")
    return listed


def _state(state: Any, *_: Any) -> Any:
    def storable(value: Any, path: str) -> None:
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            for key, item in value.items():
                storable(item, f"{path}[{key!r}]")
        elif isinstance(value, list | tuple):
            for index, item in enumerate(value):
                storable(item, f"{path}[{index}]")
        elif isinstance(value, dict):
            raise Wrong(f"a key that is not text at {path}, which a checkpoint cannot hold")
        elif not isinstance(value, bytes | str | int | float | None) and not _is_array(value):
            raise Wrong(f"{type(value).__name__} at {path}, which a checkpoint cannot hold")

    if not isinstance(state, dict):
        raise Wrong(f"{type(state).__name__}, not a dict")
    storable(state, "state")
    return state


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf"


def _weights(weights: Any, learner: Any) -> dict[str, Array]:
    if not _named_arrays(weights) and learner.updates:
        warnings.warn(
            f"{type(learner).__name__} has no weights, so it is scored as if untrained: keep its "
            "arrays in self.parameters, or write weights() and load_weights()",
            stacklevel=1,
        )
    return {name: _numbers(array, array.shape) for name, array in weights.items()}


def _keys(*wanted: str) -> Check:
    def check(result: Any, *_: Any) -> Any:
        if not isinstance(result, dict) or not result.keys() >= {*wanted}:
            raise Wrong(f"{result!r:.60}, not a dict with {', '.join(wanted)}")
        return result

    return check


def _q_values(q: Any, learner: Any, observation: Any) -> Any:
    if not isinstance(observation, np.ndarray) or observation.ndim != 2:
        return q  # the plug-in's own use of its method
    return _numbers(q, (len(observation), learner._fogran_arguments[0].actions))


def _actions(action: Any, learner: Any, observation: Array, step: int) -> Array:
    return choices(action, (len(observation),), learner._fogran_arguments[0].actions, np.uint8)


def _votes(votes: Any, learner: Any, rows: Array, *_: Any) -> Array:
    return choices(votes, (len(rows),), 2, bool)


def _chosen(chosen: Any, strategy: Any, offer: Any) -> Array:
    mask = _numbers(chosen, (len(offer.batch),))
    if mask.dtype != bool:  # a list of indices must not pass for a mask
        raise Wrong(f"{mask.dtype}, not bool")
    return mask


def _held(files: Any, cache: Any) -> Any:
    if not isinstance(files, Collection):
        raise Wrong(f"{files!r:.60}, not a collection of files")
    if len(files) > (size := cache._fogran_arguments[0].size):
        raise Wrong(f"{len(files)} files, more than the cache's size of {size}")
    return files


def _module(network: Any, *_: Any) -> Any:
    if not hasattr(network, "named_parameters"):
        raise Wrong(f"{network!r:.60}, not a torch module")
    return network


def _named_arrays(weights: Any, *_: Any) -> dict[str, Array]:
    if not isinstance(weights, dict) or not all(
        isinstance(name, str) and _is_array(array) for name, array in weights.items()
    ):
        raise Wrong("something other than a dict of numpy arrays by name")
    return weights


def _loss(loss: Any, *_: Any) -> float | None:
    return None if loss is None else _number(loss.detach() if hasattr(loss, "detach") else loss)


def features_of_view(seen: Any, part: Any, view: Any) -> Array:
    return _numbers(seen, (view.lanes, len(part.features))).astype(np.float32)


_PARTICIPANT: dict[str, Check | None] = {
    "receive": None,
    "rewarded": None,
    "learn": _loss,
    "weights": _named_arrays,
    "load_weights": None,
    "state": _state,
    "restore": None,
    "describe": _keys(),
}

# From the part, the check of what it gives.
FUNCTIONS: dict[str, Callable[[Any], Check]] = {
    "policy": lambda _: lambda votes, game, rng: choices(votes, (game.lanes, game.faps), 2, bool),
    "reward": lambda _: lambda reward, game: _numbers(reward, (game.lanes,)),
    "network": lambda _: _module,
    "observation": lambda part: (
        lambda seen, game: _numbers(seen, (game.faps, game.lanes, len(part.features)))
    ),
}
METHODS: dict[str, dict[str, Check | None]] = {
    "agent": _PARTICIPANT | {"act": None},  # its node knows the shape of an action
    "hub": _PARTICIPANT,
    "learner": {
        "act": _actions,
        "votes": _votes,
        "greedy_votes": _votes,
        "q_values": _q_values,
        "remember": None,
        "learn": _loss,
        "surprise": lambda surprise, learner, batch: _numbers(surprise, (len(batch),)),
        "exploration": _number,
        "weights": _weights,
        "load_weights": None,
        "state": _state,
        "restore": None,
        "describe": _keys("layers", "parameters", "actions"),
        "replay_summary": _keys("size", "capacity", "by_source", "samples"),
    },
    "strategy": {"choose": _chosen, "state": _state, "restore": None},
    "cache": {"request": None, "files": _held, "state": _state, "restore": None},
}
HOOKS: dict[str, Check | None] = {"update": _number, "target_q_values": _q_values}  # BaseLearner's
# The base class to start from, and the attributes that a new object must have.
BASES = {
    "agent": ("Agent", ()),
    "hub": ("Hub", ()),
    "learner": ("BaseLearner", ("shares", "updates", "replay")),
    "strategy": ("Strategy", ("sends_weights", "settings")),
    "cache": ("CachePolicy", ()),
}
