"""What a problem says of its measures, so that tables and reports need not know the problem."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from fogran.columns import Column
from fogran.plugins import lookup


@dataclass(frozen=True)
class Scoreboard:
    """A problem's class has one as its `scoreboard`. Only `main` must be given."""

    # The measures of the closing table. The first is the headline, of which more is better.
    main: tuple[Column, ...]
    # Other measures, columns of metrics.csv, and figures of summary.json.
    others: tuple[Column, ...] = ()
    # From a run's summary, more figures for its row in a table.
    from_summary: Callable[[Mapping[str, Any]], dict[str, float | None]] = lambda summary: {}
    # For a scenario, the upper bounds that depend on its settings.
    ceilings: Callable[[Any], dict[str, float]] = lambda scenario: {}
    # A regular expression for the columns of metrics.csv that get no curve in a report.
    uncharted: str = ""
    # Values that each UE has, whose distributions a run keeps.
    per_ue: tuple[Column, ...] = ()
    # The rule to beat. A run that did not score it has no row that may be called the best.
    strongest_rule: str | None = None
    # Policies that see more than any agent can, beside those that a run's summary lists.
    central: tuple[str, ...] = ("optimal",)
    # The searches other than `optimal`, and what each is. They are yardsticks and not baselines.
    policy_notes: Mapping[str, str] = field(default_factory=dict)
    # The measure of which a share of `optimal` is taken, if it is not the headline.
    optimised: str | None = None
    # Said wherever such a share is shown.
    optimum_note: str = ""

    @property
    def headline(self) -> Column:
        return self.main[0]

    @property
    def columns(self) -> dict[str, Column]:
        return {column.key: column for column in (*self.main, *self.others)}

    def column(self, key: str) -> Column:
        """A figure that the problem does not describe goes by its key."""
        return self.columns.get(key, Column(key, decimals=3))

    def bounded_by(self, *scenarios: Any) -> "Scoreboard":
        """With upper bounds that hold in all these scenarios."""
        ceilings = [self.ceilings(scenario) for scenario in scenarios]

        def bounded(column: Column) -> Column:
            most = max(each.get(column.key, column.bounds[1]) for each in ceilings)
            return replace(column, bounds=(column.bounds[0], most))

        main, others = (tuple(map(bounded, part)) for part in (self.main, self.others))
        return replace(self, main=main, others=others)


def scoreboard_of(*scenarios: Any) -> Scoreboard:
    """For one scenario, or for several of one problem."""
    return lookup("problem", scenarios[0].problem).scoreboard.bounded_by(*scenarios)
