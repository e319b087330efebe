"""A whole problem in one file. Each player sees a number below 3, and scores by naming it."""

from typing import Literal

import numpy as np

import fogran
from fogran.columns import SHARE, Column
from fogran.runtime.problem import Played, Scorer, Ticked, World
from fogran.runtime.stage import turn
from fogran.scenario.base import CommonTraining, Scenario
from fogran.scoreboard import Scoreboard
from fogran.streams import stream

NUMBERS = 3


class GuessingScenario(Scenario):
    problem: Literal["guessing"] = "guessing"
    players: int = 2
    train: CommonTraining = CommonTraining(algorithm="table", steps=160, lanes=4)

    @property
    def agent_names(self):
        return [f"player-{index}" for index in range(self.players)]

    @property
    def episode_ticks(self):
        return 1


def guesses(stage, numbers):
    """[lanes, players] -> the same"""
    names, lanes = stage.team.agent_names, len(numbers)
    turns = {name: turn(lanes, {"number": numbers[:, index]}) for index, name in enumerate(names)}
    return stage.actions(stage.ask(turns), lanes)


class GuessingWorld(World):
    def __init__(self, scenario):
        self.scenario = scenario

    def tick(self, stage):
        scenario, lanes = self.scenario, self.scenario.train.lanes
        rng = stream(scenario.seed, "training", stage.tick)
        numbers = rng.integers(NUMBERS, size=(lanes, scenario.players))
        guessed = guesses(stage, numbers)
        right = guessed == numbers
        stage.ask(
            {
                name: turn(lanes, reward=right[:, index], reward_tick=stage.tick, learns=True)
                for index, name in enumerate(scenario.agent_names)
            }
        )
        return Ticked(guessed.tobytes(), {"right": right.mean()})


class GuessingScorer(Scorer):
    def __init__(self, scenario, use, count):
        self.scenario = scenario
        rng = stream(scenario.evaluation.seed, use)
        self.numbers = rng.integers(NUMBERS, size=(count, scenario.players))

    def agents(self, stage, full=False):
        count, guessed = len(self.numbers), []
        lanes = stage.lanes or count
        for first in range(0, count, lanes):
            guessed.append(guesses(stage, self.numbers[np.arange(first, first + lanes) % count]))
            stage.end_tick()
        return self.played(np.concatenate(guessed)[:count])

    def policies(self, policies, conditions, full=False):
        return {name: self.played(0) for name in policies}

    def played(self, guessed):
        return Played({"right": (guessed == self.numbers).mean(axis=1)}, {})


class Table(fogran.Agent):
    def __init__(self):
        self.wins = np.zeros((NUMBERS, NUMBERS))

    def act(self, view):
        if not self.training:
            return self.wins[view.number].argmax(axis=1)
        self.tried = view.number, self.rng.integers(NUMBERS, size=len(view.number))
        return self.tried[1]

    def rewarded(self, reward, next_view):
        np.add.at(self.wins, self.tried, reward)


@fogran.register("problem", "guessing")
class Guessing(fogran.Problem):
    scenario = GuessingScenario
    scoreboard = Scoreboard(main=(Column("right", "right, %", 100, bounds=SHARE),))
    choices = NUMBERS

    def agents(self):
        return {"table": Table}

    def world(self, scenario):
        return GuessingWorld(scenario)

    def scorer(self, scenario, use, count):
        return GuessingScorer(scenario, use, count)

    def baselines(self):
        return ["always-zero"]
