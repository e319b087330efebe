"""A learner's state of formats 1 and 2, as runtime/memory would have captured it."""

from itertools import count
from typing import Any

import numpy as np

from fogran.arrays import State, Weights

_BASE_LEARNERS_KEYS = {"weights", "replay", "rng", "updates"}
_ADAMS_KEYS = {"steps", "mean", "square"}


def upgraded_agent(old: State, train: Any, is_hub: bool) -> State:
    held = _Held()
    if "learner" not in old:  # a UE or the station
        module = "mixer" if is_hub else "network"
        members = {
            module: held.module(old["weights"]),
            "optimiser": held.adam(old["optimiser"], old["weights"], weight_decay=0.0),
            "updates": old["optimiser"]["steps"],
        }
        return {"own": {}, "held": list(members.items())}

    exchanger = {key: old["exchanger"][key] for key in ("settings", "strategy", "rng")}
    members = {"_exchanger": held.kept("stateful", exchanger | {"trajectory": old["trajectory"]})}
    if base := _base_learners_part(old["learner"]):
        members |= {
            "replay": held.kept("stateful", base["replay"]),
            "rng": held.kept("generator", base["rng"]),
            "updates": base["updates"],
        }
        if isinstance(adam := base.get("adam"), dict) and adam.keys() == _ADAMS_KEYS:
            members |= {
                "online": held.module(base["weights"]),
                "target": held.module(base["target"]),
                "optimiser": held.adam(adam, base["weights"], train.weight_decay),
                "fitted_at": base.get("fitted_at", 0),
            }
    # A plug-in's `restore` gets all that its `state` gave.
    return {"own": old["learner"], "held": list(members.items())}


def _base_learners_part(state: Any) -> State | None:
    """What `BaseLearner.state` gave, which a plug-in may have put under a key of its own."""
    if not isinstance(state, dict):
        return None
    if state.keys() >= _BASE_LEARNERS_KEYS:
        return state
    return next(filter(None, map(_base_learners_part, state.values())), None)


class _Held:
    """Describes values that an agent holds, each under a number of its own."""

    def __init__(self) -> None:
        self._numbers = count(1)  # 0 is the agent

    def kept(self, kind: str, state: Any) -> State:
        return {"is": kind, "id": next(self._numbers), "state": state}

    def module(self, weights: Weights) -> State:
        return self.kept("torch", self._described(weights))

    def adam(self, old: State, weights: Weights, weight_decay: float) -> State:
        """The old moments are flat vectors over all the weights, in their order."""
        ends = np.cumsum([each.size for each in weights.values()], dtype=int)[:-1]
        means, squares = (np.split(old[moment], ends) for moment in ("mean", "square"))
        moments = {
            index: {
                "step": np.array(old["steps"], np.float32),
                "exp_avg": means[index].reshape(each.shape),
                "exp_avg_sq": squares[index].reshape(each.shape),
            }
            for index, each in enumerate(weights.values())
        }
        group = {
            "params": list(range(len(weights))),
            "lr": 0.0,  # set before each step
            "betas": [0.9, 0.999],
            "eps": 1e-8,
            "weight_decay": weight_decay,
            "fused": True,
        }
        return self.kept("torch", self._described({"state": moments, "param_groups": [group]}))

    def _described(self, value: Any) -> Any:
        described: State
        match value:
            case dict():
                pairs = [(key, self._described(item)) for key, item in value.items()]
                described = {"is": "dict", "items": pairs, "factory": None} | _built_in("dict")
            case list():
                items = list(map(self._described, value))
                described = {"is": "list", "items": items, "fields": None} | _built_in("list")
            case np.ndarray():
                described = self._tensor(value.copy())
            case _:
                return value
        return described | {"id": next(self._numbers)}

    def _tensor(self, array: np.ndarray) -> State:
        storage = {"is": "storage", "type": array.dtype.name, "gpu": False}
        return {
            "is": "tensor",
            "of": storage | {"bytes": array.tobytes(), "id": next(self._numbers)},
            "place": (array.shape, [stride // array.itemsize for stride in array.strides], 0),
            "grad": None,
        } | dict.fromkeys(("parameter", "requires_grad", "in_graph"), False)


def _built_in(kind: str) -> State:
    return {"class": ("builtins", kind), "members": []}
