"""The association problem as the rest of the testbed knows it."""

from fogran.plugins import register
from fogran.problems.association.measures_table import SCOREBOARD
from fogran.problems.association.settings.resolution import fitted_to_files
from fogran.problems.association.settings.scenario import AssociationScenario


@register("problem", "association")
class Association:
    scenario = AssociationScenario
    resolve = staticmethod(fitted_to_files)
    scoreboard = SCOREBOARD
