"""A plug-in problem whose headline no built-in problem has."""

from typing import Literal

import fogran
from fogran.columns import Column
from fogran.problems.subchannels.problem import Subchannels
from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.scoreboard import Scoreboard


class WorstOffScenario(SubchannelScenario):
    problem: Literal["worst-off"] = "worst-off"


@fogran.register("problem", "worst-off")
class WorstOff(Subchannels):
    scenario = WorstOffScenario
    scoreboard = Scoreboard(main=(Column("min_rate_bps", "worst, kb/s", 1e-3, 0),))
