"""How the policies that met the same snapshots stand against each other."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from fogran.arrays import LEARNER, Scores
from fogran.columns import NOT_NEGATIVE, Cell, Column
from fogran.experiments.tables import Table
from fogran.scoreboard import Scoreboard, scoreboard_of
from fogran.statistics import Dependence, Estimate, defined_mean, estimate
from fogran.storage.folder import RunFolder

OPTIMAL = "optimal"
OPTIMUM_SHARE = Column("optimum_share", "of optimum, %", 100, 1, bounds=NOT_NEGATIVE)
CENTRAL_NOTE = "A central policy reads the whole network's state, and is billed no bytes for it."


@dataclass(frozen=True)
class Standings:
    board: Scoreboard
    scores: Scores
    dependence: Dependence | None = None  # between neighbouring snapshots
    central: Collection[str] = ()  # beside those that the problem itself names
    learner: str = LEARNER  # what the trained policy's row is called

    @classmethod
    def of(cls, run: RunFolder) -> "Standings":
        scenario, central = run.scenario, run.summary.get("central", ())
        board = scoreboard_of(scenario)
        return cls(board, run.scores(), run.dependence(), central, run.algorithm)

    @cached_property
    def baselines(self) -> list[str]:
        """The untrained rules, best first. The searches are none, and cover fewer snapshots."""
        searches = OPTIMAL, *self.board.policy_notes
        rules = [name for name in self.scores if name not in (LEARNER, *searches)]
        return sorted(rules, key=lambda name: -self.mean(name))

    @property
    def missing_rule_note(self) -> str:
        """Empty if the first of `baselines` may be called the best."""
        rule = self.board.strongest_rule
        if rule is None or rule in self.scores:
            return ""
        return (
            f"The strongest untrained rule, {rule}, was not scored, so a lead over the rules that "
            f"were is no lead over the best. `fogran eval {rule} --scenario RUN/scenario.toml` "
            "scores it."
        )

    def mean(self, policy: str, measure: str | None = None) -> float:
        return defined_mean(self.scores[policy][measure or self.board.headline.key])

    def is_central(self, policy: str) -> bool:
        return policy in (*self.central, *self.board.central)

    def label(self, policy: str) -> str:
        return marked(self.learner if policy == LEARNER else policy, self.is_central(policy))

    def gain_over(self, policy: str) -> Estimate:
        """The learner's lead in the headline, snapshot by snapshot."""
        ours, theirs = (self.scores[name][self.board.headline.key] for name in (LEARNER, policy))
        return estimate(ours.astype(float) - theirs, self.dependence)

    def optimum_share(self, policy: str) -> float | None:
        """On the snapshots that were solved exactly."""
        measure = self.board.optimised or self.board.headline.key
        best, ours = self.scores[OPTIMAL][measure], self.scores[policy][measure]
        paired = min(len(best), len(ours))
        total = best[:paired].sum()
        return float(ours[:paired].sum() / total) if total else None

    def table(self) -> Table:
        """The main measures of each policy. Only the headline has an interval."""
        headline, first = self.board.headline.key, next(iter(self.scores.values()))
        columns = [Column("policy"), *(each for each in self.board.main if each.key in first)]
        rows: list[dict[str, Cell]] = [
            {
                "policy": self.label(policy),
                headline: estimate(measures[headline], self.dependence),
                **{each.key: self.mean(policy, each.key) for each in columns[2:]},
            }
            for policy, measures in self.scores.items()
        ]
        snapshots = len(first[headline])
        notes = [f"Means over the same {snapshots:,} snapshots, with a 95% interval."]
        if OPTIMAL in self.scores and len(self.scores) > 1:
            columns.append(OPTIMUM_SHARE)
            for policy, row in zip(self.scores, rows, strict=True):
                row[OPTIMUM_SHARE.key] = self.optimum_share(policy)
            solved = len(self.scores[OPTIMAL][headline])
            notes.append(
                f"The optimum and shares of it: the first {solved:,}."
                if solved <= snapshots
                else f"The optimum's own row covers {solved:,}, which start with these."
            )
        for policy, about in self.board.policy_notes.items():
            if policy in self.scores:
                notes.append(f"{policy} is {about}.")
                if (played := len(self.scores[policy][headline])) < snapshots:
                    notes.append(f"Its row covers only the first {played:,}.")
        notes += [self.board.optimum_note] * (OPTIMAL in self.scores)
        notes += [CENTRAL_NOTE] * any(map(self.is_central, self.scores))
        return Table("policies", "", columns, rows, " ".join(filter(None, notes)))

    def verdict(self) -> str:
        """The learner against the best baseline, in a sentence."""
        if self.missing_rule_note or not self.baselines:
            return self.missing_rule_note
        best, headline = self.baselines[0], self.board.headline
        return (
            f"{self.label(LEARNER)} less the best untrained rule, {self.label(best)}: "
            f"{headline.difference.text(self.gain_over(best))} ({headline.title})."
        )


def marked(name: str, central: bool) -> str:
    return f"{name} (central)" if central else name
