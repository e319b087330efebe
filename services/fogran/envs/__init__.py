"""PettingZoo parallel environments over the model that the testbed itself plays."""

from collections.abc import Mapping
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from fogran.errors import FogranError
from fogran.plugins import load_files
from fogran.runtime.problem import problem_of
from fogran.scenario.load import Source, load

if TYPE_CHECKING:
    from fogran.envs.base import Environment


def parallel_env(
    scenario: Source = "default",
    settings: Mapping[str, Any] | None = None,
    *,
    max_cycles: int | None = None,
    render_mode: str | None = None,
) -> "Environment":
    """The environment of the scenario's problem.

    Episodes are cut off after `max_cycles` steps: by default never for association, whose
    episodes end by themselves, and after 100 for subchannels.
    """
    if not find_spec("pettingzoo"):
        raise FogranError("environments need PettingZoo: pip install 'fogran[envs]'")
    load_files()
    chosen = load(scenario, settings)
    if not (environment := problem_of(chosen).environment):
        raise FogranError(f"the {chosen.problem} problem has no PettingZoo environment")
    return resolve_name(environment)(chosen, max_cycles, render_mode)
