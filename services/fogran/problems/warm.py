"""Compile the numba kernels ahead of the first run: `python -m fogran.problems.warm`.

It imports nothing above the model, so the image keeps its compiled kernels through other changes.
"""

import numpy as np

from fogran.model.backhaul import Backhaul
from fogran.problems.association.features.measurements import measure
from fogran.problems.association.features.sets import sets_of
from fogran.problems.association.game.episode import Episode, assess, play
from fogran.problems.association.policies.baselines import BASELINES
from fogran.problems.association.policies.local_search import local_search
from fogran.problems.association.policies.optimum import optimal
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.problems.subchannels.cell import place
from fogran.problems.subchannels.optimum import optimum
from fogran.problems.subchannels.settings import SubchannelScenario
from fogran.scenario.load import load
from fogran.scenario.topology import backhaul_links
from fogran.streams import stream


def warm() -> None:
    rng = stream(0, "warm")
    for scenario in map(load, ("default", "paper", "qtran-5x5")):
        if isinstance(scenario, SubchannelScenario):
            optimum(scenario, place(scenario, rng, 2).gain)
        elif isinstance(scenario, AssociationScenario):
            backhaul = Backhaul(
                scenario.network.faps, backhaul_links(scenario.backhaul, scenario.network.faps)
            )
            world = scenario, SnapshotSource(scenario).evaluation(2), backhaul
            Episode(*world).observe()
            sets_of(measure(Episode(*world).views()[0], np.arange(2)))
            for policy in (*BASELINES, "beam-search"):
                play(*world, policy)
            assess(*world, optimal(*world))
            local_search(*world, rng)


if __name__ == "__main__":
    warm()
