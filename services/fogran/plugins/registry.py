"""The parts that have a name. A look-up never loads a user's code."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from fogran.errors import InputError, PluginError, suggestion

Kind = Literal[
    "problem", "agent", "policy", "learner", "network", "reward", "observation", "strategy", "cache"
]
Part = TypeVar("Part")

# Importing each of these registers the built-in parts of that kind.
_ASSOCIATION = "fogran.problems.association"
_HOMES = {
    "problem": ["fogran.problems.built_in"],
    "policy": [
        f"{_ASSOCIATION}.policies.{name}" for name in ("baselines", "planner", "beam_search")
    ],
    "reward": [f"{_ASSOCIATION}.game.rewards"],
    "observation": [f"{_ASSOCIATION}.features.paper", f"{_ASSOCIATION}.features.extended"],
    "cache": ["fogran.model.caches"],
    "strategy": ["fogran.learning.sharing"],
    "network": [f"{_ASSOCIATION}.agents.dqn", f"{_ASSOCIATION}.agents.set_network"],
}
# Policies, agents and learners name the rows of one table, as do these.
_ROWS = ("policy", "agent", "learner")
_OTHER_ROWS = {"learner", "external", "ma-ddqn", "iddqn", "optimal", "local-search", "given"}
_NAME = re.compile(r"[A-Za-z][\w.+-]{0,63}", re.ASCII)


class Origin(NamedTuple):
    """Where a plug-in came from. With neither field, it was a notebook or the main script."""

    file: Path | None = None
    package: str | None = None

    def __str__(self) -> str:
        return str(self.file or self.package or "this script or notebook")


class Entry(NamedTuple):
    kind: str
    name: str
    part: Any
    origin: Origin


_registered: dict[str, dict[str, Any]] = {kind: {} for kind in get_args(Kind)}
_origins: dict[tuple[str, str], Origin] = {}  # plug-ins only
_loading: ContextVar[tuple[Origin, list[Entry]] | None] = ContextVar("loading", default=None)


def register(kind: Kind, name: str) -> Callable[[Part], Part]:
    """Decorate a class or function so that scenarios can use it under `name`.

    Registering a plug-in's name again replaces it, so a notebook's cell can be run twice.
    """
    caller = sys._getframe(1).f_globals

    def add(part: Part) -> Part:
        if caller.get("__name__", "").startswith("fogran."):
            _registered[kind][name] = part() if kind == "problem" else part  # type: ignore[operator]
        else:
            _add_plugin(kind, name, part, caller)
        return part

    return add


def names(kind: Kind) -> list[str]:
    for home in _HOMES.get(kind, ()):  # a problem lists its own agents
        import_module(home)
    return list(_registered[kind])


def lookup(kind: Kind, name: str) -> Any:
    """A built-in part as it is; a plug-in inside the checks that name it when it fails."""
    if name not in _registered[kind] and name not in names(kind):
        raise InputError(
            f"unknown {kind} {name!r}; {suggestion(name, names(kind))} "
            "(a plug-in must be loaded: --plugin FILE.py)"
        )
    return _registered[kind][name]


def origins(kind: Kind) -> dict[str, Origin]:
    """The plug-ins of this kind that are loaded."""
    return {name: origin for (its_kind, name), origin in _origins.items() if its_kind == kind}


@contextmanager
def collected(origin: Origin) -> Iterator[list[Entry]]:
    """Hold back what is registered meanwhile, so that a file that fails leaves nothing behind."""
    entries: list[Entry] = []
    token = _loading.set((origin, entries))
    try:
        yield entries
    finally:
        _loading.reset(token)


def enter(entry: Entry) -> None:
    kind, name, part, origin = entry
    holder = _origins.get((kind, name))
    if holder and holder.package and holder != origin:
        raise PluginError(f"the {kind} name {name!r} in {origin} is taken by the package {holder}")
    if kind in _ROWS and any((other, name) in _origins for other in _ROWS if other != kind):
        raise PluginError(
            f"two of a policy, an agent and a learner cannot both be named {name!r} ({origin})"
        )
    _registered[kind][name], _origins[kind, name] = part, origin


def adopt(root: Path, origin: Origin) -> None:
    """Credit a package with what its files registered when the user imported them."""
    for key, (file, _) in _origins.items():
        if file and file.is_relative_to(root):
            _origins[key] = origin


def _add_plugin(kind: Kind, name: str, part: Any, caller: dict[str, Any]) -> None:
    from fogran.plugins.guards import guarded  # imports numpy, which `import fogran` goes without

    loading = _loading.get()
    in_module = caller.get("__name__") not in ("__main__", "__mp_main__") and "__file__" in caller
    origin = Origin(Path(caller["__file__"]).resolve()) if in_module else Origin()
    origin = loading[0] if loading else origin
    if kind not in _registered:
        raise PluginError(f"{kind!r} is no kind of plug-in; {suggestion(str(kind), _registered)}")
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise PluginError(
            f"{name!r} cannot name a {kind}: use a letter, then up to 63 letters, digits or ._+-"
        )
    built_in = {*names(kind)} - {*origins(kind)}
    if kind in _ROWS:
        built_in |= _OTHER_ROWS | {*names("policy")} - {*origins("policy")}
        for problem in names("problem") if kind != "policy" else ():
            built_in |= {*lookup("problem", problem).agents()}
    if name in built_in:
        raise PluginError(f"{name!r} is a built-in name; give the {kind} in {origin} another")
    entry = Entry(kind, name, guarded(kind, f"plug-in {kind} {name!r} ({origin})", part), origin)
    loading[1].append(entry) if loading else enter(entry)
