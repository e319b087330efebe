"""What UEs ask for: draws by popularity, or a trace replayed in order."""

from functools import cached_property

import numpy as np

from fogran.arrays import Array
from fogran.model.caches import ranking
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.scenario.catalogue import load_catalogue
from fogran.scenario.parts import Use, parts, snapshots_in


class Requests:
    def __init__(self, scenario: AssociationScenario, recorded: Array | None) -> None:
        """`recorded` is the requests [N, K] of the training part of a user's snapshot file."""
        content, network = scenario.content, scenario.network
        self.catalogue = load_catalogue(content, network.delay_limit_s)
        self._ues, self._trace = network.ues, self.catalogue.trace
        usual = min(max(10 * network.faps * content.cache_size, 1000), 10**6)
        self._warm_up = usual if content.warm_up is None else content.warm_up
        if not content.has_memory:
            self._warm_up = 0
        self._restart_snapshots = content.restart_snapshots if content.never_forgets else 0

        self._popularity = self.catalogue.popularity
        if self._trace is not None:
            self.parts = parts(len(self._trace), content.held_out, "the trace's requests")
            training = self.parts["training"]
            recorded = self._trace[: training.stop]
            self.parts["training"] = training[min(self._warm_up, len(training) // 2) :]
        if recorded is not None:
            self._popularity = np.bincount(recorded.ravel(), minlength=len(self.catalogue))
        self._cumulative = None if self._popularity is None else np.cumsum(self._popularity)

    @cached_property
    def ranking(self) -> Array:
        """The most requested file first, by no more than training may know."""
        order = (
            np.arange(len(self.catalogue))
            if self._popularity is None
            else ranking(self._popularity)
        )
        order.flags.writeable = False
        return order

    def draw(self, use: Use, numbers: Array, rng: np.random.Generator) -> Array:
        """Requests [N, K] of the snapshots with these numbers [N] in their sequence."""
        if self._trace is None:
            return self._by_popularity(rng.random((len(numbers), self._ues)))
        part = self.parts[use]
        offset = (numbers % snapshots_in(part, self._ues))[:, None] * self._ues + np.arange(
            self._ues
        )
        return self._trace[part.start + offset % len(part)].astype(np.int64)

    def starts_over(self, use: Use, number: int) -> bool:
        """Whether the caches start over at this snapshot.

        They do with each pass through a trace, or they would hold files from its future. When they
        are scored, those that never forget do so often, or one start's luck would sway all figures.
        """
        place, every = self._place(use, number), 0 if use == "training" else self._restart_snapshots
        return (place % every if every else place) == 0

    def history(self, use: Use, rng: np.random.Generator, number: int = 0) -> Array:
        """The requests that warm the caches up: with a trace, those just before this snapshot's."""
        if self._trace is None:
            return self._by_popularity(rng.random(self._warm_up))
        start = self.parts[use].start + self._place(use, number) * self._ues
        return self._trace[start - self.warm_up_length(use) : start]

    def warm_up_length(self, use: Use) -> int:
        return self._warm_up if self._trace is None else min(self._warm_up, self.parts[use].start)

    def _place(self, use: Use, number: int) -> int:
        """A snapshot's number within its pass through the requests."""
        return number if self._trace is None else number % snapshots_in(self.parts[use], self._ues)

    def _by_popularity(self, uniform: Array) -> Array:
        if self._cumulative is None:
            return (uniform * len(self.catalogue)).astype(np.int64)
        return np.searchsorted(self._cumulative, uniform * self._cumulative[-1], side="right")
