"""The subchannel problem as the rest of the testbed knows it."""

from fogran.plugins import register
from fogran.problems.subchannels.measures_table import SCOREBOARD
from fogran.problems.subchannels.settings import SubchannelScenario


@register("problem", "subchannels")
class Subchannels:
    scenario = SubchannelScenario
    resolve = staticmethod(lambda scenario: scenario)
    scoreboard = SCOREBOARD
