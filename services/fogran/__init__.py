"""A testbed for multi-agent reinforcement learning in fog radio access networks.

docs/python.md describes these names. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from fogran.api import evaluate as evaluate
    from fogran.api import load_plugins as load_plugins
    from fogran.api import load_run as load_run
    from fogran.api import load_scenario as load_scenario
    from fogran.api import report as report
    from fogran.api import resume as resume
    from fogran.api import run as run
    from fogran.api import sweep as sweep
    from fogran.client import Client as Client
    from fogran.envs import parallel_env as parallel_env
    from fogran.errors import FogranError as FogranError
    from fogran.errors import InputError as InputError
    from fogran.errors import PluginError as PluginError
    from fogran.learning.sharing import Offer as Offer
    from fogran.learning.sharing import Strategy as Strategy
    from fogran.model.caches import CachePolicy as CachePolicy
    from fogran.plugins import register as register
    from fogran.problems.association.agents.learner import BaseLearner as BaseLearner
    from fogran.problems.association.agents.learner import Batch as Batch
    from fogran.problems.association.game.episode import Episode as Episode
    from fogran.problems.association.game.view import View as View
    from fogran.runtime.agent import Agent as Agent
    from fogran.runtime.agent import Hub as Hub
    from fogran.runtime.agent import Settings as Settings
    from fogran.runtime.context import Message as Message
    from fogran.runtime.problem import Problem as Problem

_NAMES = {
    "fogran.api": (
        "load_scenario",
        "load_plugins",
        "run",
        "resume",
        "evaluate",
        "load_run",
        "sweep",
        "report",
    ),
    "fogran.client": ("Client",),
    "fogran.envs": ("parallel_env",),
    "fogran.errors": ("FogranError", "InputError", "PluginError"),
    "fogran.problems.association.agents.learner": ("BaseLearner", "Batch"),
    "fogran.learning.sharing": ("Strategy", "Offer"),
    "fogran.model.caches": ("CachePolicy",),
    "fogran.problems.association.game.episode": ("Episode",),
    "fogran.plugins": ("register",),
    "fogran.problems.association.game.view": ("View",),
    "fogran.runtime.agent": ("Agent", "Hub", "Settings"),
    "fogran.runtime.context": ("Message",),
    "fogran.runtime.problem": ("Problem",),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fogran' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
