"""Plug-ins wrapped so that a fault or a wrong result is caught where it happens."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from types import SimpleNamespace
from typing import Any

from fogran.errors import Malformed, PluginError
from fogran.plugins import contracts
from fogran.plugins.blame import blamed
from fogran.plugins.contracts import Check, Wrong

_running: ContextVar[str] = ContextVar("running", default="")  # the plug-in that has control


def guarded(kind: str, who: str, part: Any) -> Any:
    """What look-ups give in place of `part`. The user's own object is left as it is."""
    if kind == "problem":
        return _guarded_call(who, "__init__", part)()
    if kind == "agent" and _descends_from(part, "BaseLearner"):
        kind = "learner"
    if kind in contracts.METHODS:
        return _guarded_class(kind, who, part)
    if isinstance(part, type):
        part = _guarded_call(who, "__init__", part)()
    if kind == "observation" and hasattr(part, "from_view"):
        return _observation_of_views(who, part)
    if not callable(part):
        raise PluginError(f"{who} must be a function, not {type(part).__name__}")
    function = _guarded_call(who, "", part, contracts.FUNCTIONS[kind](part))
    if kind == "observation":
        function.features = _features(who, part)  # type: ignore[attr-defined]
    return function


def _features(who: str, part: Any) -> tuple[str, ...]:
    return tuple(_guarded_call(who, "features", lambda: part.features, contracts.feature_names)())


def _observation_of_views(who: str, part: Any) -> Any:
    def check(seen: Any, view: Any, train: Any) -> Any:
        return contracts.features_of_view(seen, part, view)

    from_view = _guarded_call(who, "from_view", lambda view, train: part.from_view(view), check)
    return SimpleNamespace(features=_features(who, part), from_view=from_view)


def _descends_from(part: Any, base: str) -> bool:
    return any(each.__name__ == base for each in getattr(part, "__mro__", ()))


def _guarded_class(kind: str, who: str, part: Any) -> type:
    """A subclass, so that calls from our base classes to the user's methods are checked too."""
    base, attributes = contracts.BASES[kind]
    if not _descends_from(part, "object") or (
        kind in ("agent", "hub", "learner") and not _descends_from(part, base)
    ):
        raise PluginError(f"{who} must be a class, and a subclass of fogran.{base}")
    checks = contracts.METHODS[kind]
    missing = {name for name in checks if not hasattr(part, name)}
    if kind == "agent" and part.act.__qualname__ == "Agent.act":
        missing.add("act")
    if missing := missing | set(getattr(part, "__abstractmethods__", ())):
        raise PluginError(f"{who} lacks {', '.join(sorted(missing))}; see fogran.{base}")
    if kind == "learner":
        checks = checks | contracts.HOOKS

    def build(self: Any, *arguments: Any) -> None:
        object.__setattr__(self, "_fogran_arguments", arguments)
        super(checked, self).__init__(*arguments)
        for name in attributes:
            getattr(self, name)

    def method(name: str) -> Callable[..., Any]:
        # Through super(), which also binds static methods as they should be.
        return lambda self, *args, **named: getattr(super(checked, self), name)(*args, **named)

    members: dict[str, Any] = {
        name: _guarded_call(who, name, method(name), check) for name, check in checks.items()
    }
    members["__init__"] = _guarded_call(who, "__init__", build)
    members["_fogran_who"] = who
    if kind in ("agent", "learner"):
        if not _descends_from(part.Settings, "Section"):
            raise PluginError(f"{who}: its Settings must be a subclass of fogran.Settings")
        # One that schedules its own learning need not count its updates.
        own_schedule = not part.learn.__module__.startswith("fogran.")
        members["must_update"] = part.must_update and not (kind == "learner" and own_schedule)
        members["Hub"] = part.Hub and _guarded_class("hub", who, part.Hub)
    if kind == "agent":
        members["_weights_suffice"] = part.weights.__qualname__ != "Participant.weights"
    if kind in ("agent", "hub") and _descends_from(part, "Module"):
        # torch's `train()` and `eval()` write a flag of this name, and must not change ours.
        members["training"] = property(lambda self: self._context.training, lambda *_: None)
    checked: Any = type(part.__name__, (part,), members | {"__module__": part.__module__})
    return checked


def _guarded_call(
    who: str, name: str, function: Callable[..., Any], check: Check | None = None
) -> Callable[..., Any]:
    place = f" in {name}" if name else ""

    @wraps(function, updated=())
    def call(*arguments: Any, **named: Any) -> Any:
        # Between its own methods a plug-in's exceptions pass as they are, and keep their frames.
        token = None if _running.get() == who else _running.set(who)
        try:
            result = function(*arguments, **named)
            return check(result, *arguments) if check and not named else result
        except Wrong as wrong:
            raise PluginError(f"{who}: {name or 'it'} gave {wrong}") from None
        except (Exception, SystemExit) as error:
            if token is None or isinstance(error, PluginError | Malformed):
                raise
            raise blamed(who, f"failed{place}", error) from None
        finally:
            if token:
                _running.reset(token)

    return call
