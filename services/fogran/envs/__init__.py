"""PettingZoo parallel environments over the model that the testbed itself plays."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from fogran.errors import FogranError
from fogran.plugins import load_files
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.subchannels.settings import SubchannelScenario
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
    from fogran.envs.association import AssociationEnv
    from fogran.envs.subchannels import SubchannelEnv

    load_files()
    chosen = load(scenario, settings)
    if isinstance(chosen, AssociationScenario):
        return AssociationEnv(chosen, max_cycles, render_mode)
    assert isinstance(chosen, SubchannelScenario)
    return SubchannelEnv(chosen, 100 if max_cycles is None else max_cycles, render_mode)
