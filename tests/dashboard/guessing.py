"""A third problem: players call a coin that they can see. `guessing` supplies no dashboard view."""

from pathlib import Path
from typing import Literal

import numpy as np

import fogran
from fogran.columns import SHARE, Column
from fogran.runtime.problem import Played, Problem, Scorer, Ticked, World
from fogran.runtime.stage import turn
from fogran.scenario.backhaul import Link
from fogran.scenario.base import CommonTraining, Scenario
from fogran.scoreboard import Scoreboard

MARKUP = "<img src=x onerror=alert(1)>"
LANES = 4


class GuessingScenario(Scenario):
    problem: Literal["guessing"] = "guessing"
    train: CommonTraining = CommonTraining(algorithm="caller", steps=40, lanes=LANES)

    @property
    def agent_names(self):
        return ["player-0", "player-1"]

    @property
    def episode_ticks(self):
        return 1


class Caller(fogran.Agent):
    def act(self, view):
        return view.coin & (self.index == 0)


def share_right(stage):
    coin = np.arange(LANES) % 2 == 0
    odd = np.tile([complex(np.inf, -1), complex(np.nan, -np.inf), 0.5j], (LANES, 1))
    turns = {name: turn(LANES, {"coin": coin, "odd": odd}) for name in stage.team.agent_names}
    return (stage.actions(stage.ask(turns), LANES) == coin[:, None]).mean(axis=1)


class Table(World):
    def tick(self, stage):
        return Ticked(b"", {"right": float(share_right(stage).mean())})

    def view(self):
        return {"motto": MARKUP}


class Judge(Scorer):
    def agents(self, stage, full=False):
        return Played({"right": share_right(stage)}, {})

    def policies(self, policies, conditions, full=False):
        return {}


@fogran.register("problem", "guessing")
class Guessing(Problem):
    scenario = GuessingScenario
    scoreboard = Scoreboard(main=(Column("right", "right calls, %", 100, 1, bounds=SHARE),))

    def agents(self):
        return {"caller": Caller}

    def world(self, scenario):
        return Table()

    def scorer(self, scenario, use, count):
        return Judge()

    def links(self, scenario):
        return {(0, 1): Link()}


class DrawnScenario(GuessingScenario):
    problem: Literal["drawn"] = "drawn"


@fogran.register("problem", "drawn")
class Drawn(Guessing):
    scenario = DrawnScenario
    dashboard = Path(__file__).with_name("drawn")
