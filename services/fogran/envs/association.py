"""The association game: each FAP votes on the UE that is presented."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from fogran.arrays import Array
from fogran.envs.base import Actor, Environment, Info
from fogran.experiments.evaluate import Evaluation, evaluate
from fogran.plugins import lookup, origins
from fogran.problems.association.game.episode import Episode
from fogran.problems.association.game.measures import measures
from fogran.problems.association.scoring import healthy_backhaul
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.source import SnapshotSource


class AssociationEnv(Environment):
    """Action 1 is a yes. All FAPs get the same reward, and an episode has one step for each UE."""

    def __init__(
        self, scenario: AssociationScenario, max_cycles: int | None, render_mode: str | None
    ) -> None:
        self.scenario = scenario
        self.features = tuple(lookup("observation", scenario.train.observation).features)
        bound = np.inf if scenario.train.observation in origins("observation") else 1.0
        super().__init__(
            "fogran_association_v0",
            scenario.agent_names,
            lambda: (Box(-bound, bound, (len(self.features),), np.float32), Discrete(2)),
            max_cycles,
            render_mode,
        )
        self._backhaul = healthy_backhaul(scenario)
        self._sources = {scenario.seed: SnapshotSource(scenario)}  # of the latest seed only

    def __getstate__(self) -> dict[str, Any]:
        """A source follows from its seed, and may hold a plug-in cache or a large file."""
        return vars(self) | {"_sources": {}}

    def evaluate(self, act: Actor, snapshots: int | None = None) -> Evaluation:
        def votes(episode: Episode, rng: np.random.Generator) -> Array:
            seen = self._by_agent(episode.observe()).items()
            return np.stack([self._bits(act(*each), episode.lanes) for each in seen], axis=1)

        votes.__name__ = getattr(act, "__name__", "function")
        return evaluate(votes, self.scenario, snapshots=snapshots)

    def _begin(self, seed: int, episode: int) -> Array:
        if seed not in self._sources:
            self._sources = {seed: SnapshotSource(self.scenario.model_copy(update={"seed": seed}))}
        snapshots = self._sources[seed].training(episode, 1)
        self.episode = Episode(self.scenario, snapshots, self._backhaul)
        return self.episode.observe()[:, 0]

    def _advance(self, actions: Array) -> tuple[Array, Array, bool, Info]:
        episode = self.episode
        rewards = episode.step(actions[None]).repeat(episode.faps)
        info: Info = {"served": float(episode.totals.served[0])}
        if episode.done:
            # NaN, as in the delay when nobody is served, would make equal steps compare unequal.
            measured = {name: float(values[0]) for name, values in measures(episode).items()}
            info |= {name: value for name, value in measured.items() if not np.isnan(value)}
        return episode.observe()[:, 0], rewards, episode.done, info

    def _drawn(self) -> str:
        episode = self.episode
        rows = self._by_agent(episode.association[0]).items()
        lines = [f"{agent}: UEs {np.flatnonzero(row).tolist()}" for agent, row in rows]
        head = f"step {episode.t} of {episode.ues}, {episode.totals.served[0]} served"
        return "\n".join([head, *lines])
