"""An episode's views as the arrays of the FAPs' turns, and back (proto/README.md)."""

from collections.abc import Collection
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from fogran.problems.association.game.view import OwnTrial, View

if TYPE_CHECKING:
    from fogran.problems.association.game.episode import Episode

_EACH_STEP = ("t", "members", "loads", "served", "sinr", "power_w")
_LASTING = [
    each.name
    for each in fields(View)
    if each.name not in (*_EACH_STEP, "trial", "features", "memo")
]
_TRIAL = "trial."


def parts_of(episode: "Episode", briefed: Collection[int]) -> list[dict[str, Any]]:
    """For each FAP its `view` and, unless it is `briefed` already, the `lasting` part."""
    features = episode.observe() if episode.observes_centrally else None
    parts = []
    for view in episode.views():
        arrays = {name: getattr(view, name) for name in _EACH_STEP}
        if view.trial:
            arrays |= {_TRIAL + name: values for name, values in vars(view.trial).items()}
        if features is not None:
            arrays["features"] = features[view.fap]
        lasting = {} if view.fap in briefed else {name: getattr(view, name) for name in _LASTING}
        parts.append({"view": arrays, "lasting": lasting})
    return parts


def view_from(arrays: dict[str, Any], memo: dict[str, Any]) -> View:
    names = [name for name in arrays if name.startswith(_TRIAL)]
    trial = {name.removeprefix(_TRIAL): arrays.pop(name) for name in names}
    return View(**arrays, trial=OwnTrial(**trial) if trial else None, memo=memo)
