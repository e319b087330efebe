"""A run's checks and final evaluation: its agents beside the baselines, on one network."""

from fogran.arrays import LEARNER, Row, Scores
from fogran.runtime.problem import Played
from fogran.runtime.schedule import Schedule
from fogran.runtime.stage import Stage
from fogran.statistics import defined_mean, quantiles
from fogran.wire.overhead import Figures, overhead


class Scoring:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule, self._scenario = schedule, schedule.scenario
        self._problem = problem = schedule.team.problem
        evaluation = self._scenario.evaluation
        self._checks = problem.scorer(self._scenario, "checks", evaluation.check_snapshots)
        self._yardsticks = {
            name: min(count, evaluation.snapshots)
            for name, count in problem.yardsticks(self._scenario).items()
            if count
        }
        # A plug-in that fails, or a size that is out of reach, is refused before training.
        self._policies([*problem.baselines(), *self._yardsticks], count=1)

    def check(self) -> Row:
        played, _ = self._schedule.score(self._checks)
        return {name: defined_mean(values) for name, values in played.measures.items()}

    def references(self) -> Row:
        """Each baseline's headline measure, for the live charts. Runs in a thread of its own."""
        scenario, problem = self._scenario, self._problem
        scorer = problem.scorer(scenario, "checks", scenario.evaluation.check_snapshots)
        start = self._schedule.timeline.start
        played = scorer.policies({name: name for name in problem.baselines()}, start)
        headline = problem.scoreboard.headline.key
        return {name: defined_mean(each.measures[headline]) for name, each in played.items()}

    def evaluate(self) -> tuple[Scores, Scores, Figures]:
        """Every policy's scores and distributions, and the agents' traffic while being scored."""
        scenario, count = self._scenario, self._scenario.evaluation.snapshots
        agents, stage = self._schedule.score(self._problem.scorer(scenario, "evaluation", count))
        played = {LEARNER: agents} | self._policies([*self._problem.baselines()], count)
        for name, count in self._yardsticks.items():
            played |= self._policies([name], count)
        distributions = {
            name: {key: quantiles(values) for key, values in each.per_ue.items()}
            for name, each in played.items()
        }
        scores = {name: each.measures for name, each in played.items()}
        return scores, distributions, traffic_of(stage)

    def _policies(self, names: list[str], count: int) -> dict[str, Played]:
        scorer = self._problem.scorer(self._scenario, "evaluation", count)
        return scorer.policies({name: name for name in names}, self._schedule.present_conditions())


def traffic_of(stage: Stage) -> Figures:
    model_s = stage.tick * stage.team.scenario.runtime.tick_s
    figures = overhead(stage.transit.accounts(), model_s, stage.steps)
    del figures["links"], figures["kinds"]["management"]
    figures["snapshots_sharing_luck"] = stage.snapshots_sharing_luck()
    return {"steps": stage.steps, "traffic": figures.pop("kinds"), **figures}
