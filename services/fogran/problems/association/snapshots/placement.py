"""Which FAP holds which requested file, without any array over the whole of a large catalogue."""

import numpy as np

from fogran.arrays import Array, State
from fogran.errors import PluginError
from fogran.model.caches import CachePolicy, CacheSetup
from fogran.plugins import lookup
from fogran.scenario.world import Content

SMALL_CATALOGUE = 16  # up to here, shuffling every file is quicker than asking about each request


def random_holds(
    request: Array, faps: int, content: Content, rng: np.random.Generator
) -> tuple[Array, Array | None]:
    """`holds` [N, J, K] when each cache is a uniform subset, and the first snapshot's caches
    [J, C] if the whole of them was drawn."""
    count, ues = request.shape
    files, size = content.files, content.cache_size
    if files <= SMALL_CATALOGUE:
        kept = np.argsort(rng.random((count, faps, files)))[..., :size]
        cached = np.zeros((count, faps, files), bool)
        np.put_along_axis(cached, kept, True, axis=2)
        return holds_of(cached, request), kept[0]

    # Decide each distinct request in turn: it is held with chance places left / files left.
    uniform = rng.random((count, faps, ues))
    order = np.argsort(request, axis=1, kind="stable")
    new = np.diff(np.take_along_axis(request, order, axis=1), prepend=-1) > 0
    undecided = files - np.cumsum(new, axis=1) + 1
    places = np.full((count, faps), size)
    holds, held = np.empty((count, faps, ues), bool), np.zeros((count, faps), bool)
    for rank in range(ues):
        drawn = uniform[..., rank] * undecided[:, rank, None] < places
        held = np.where(new[:, rank, None], drawn, held)
        places -= held & new[:, rank, None]
        holds[np.arange(count), :, order[:, rank]] = held
    return holds, None


def filled_up(request: Array, holds: Array, content: Content, rng: np.random.Generator) -> Array:
    """One snapshot's caches [J, C]: the requested files that they hold, and others at random."""
    asked = np.unique(request)
    unasked_before = asked - np.arange(len(asked))
    caches = []
    for row in holds:
        held = np.unique(request[row])
        ranks = rng.choice(
            content.files - len(asked), content.cache_size - len(held), replace=False
        )
        caches.append([*held, *ranks + np.searchsorted(unasked_before, ranks, side="right")])
    return np.array(caches, np.int64)


def holds_of(cached: Array, request: Array) -> Array:
    """[N, J, F] and [N, K] -> [N, J, K]."""
    return np.take_along_axis(cached, request[:, None], axis=2)


class Caches:
    """The caches of all FAPs under a policy other than `random`."""

    def __init__(self, content: Content, faps: int, ranking: Array, rng: np.random.Generator):
        self._content, self._faps = content, faps
        policy = lookup("cache", content.policy)
        self._rngs = rng.spawn(faps if content.cache_size else 0)
        self._caches: list[CachePolicy] = [
            policy(CacheSetup(content.cache_size, ranking, own, fap, faps))
            for fap, own in enumerate(self._rngs)
        ]

    def feed(self, faps: Array, files: Array) -> None:
        if self._caches:
            for fap, file in zip(faps.tolist(), files.tolist(), strict=True):
                self._caches[fap].request(file)

    def holds(self, request: Array) -> Array:
        """[J, K] for requests [K]."""
        holds, asked = np.zeros((self._faps, len(request)), bool), request.tolist()
        for fap, cache in enumerate(self._caches):
            held = cache.files()
            holds[fap] = [file in held for file in asked]
        return holds

    def directory(self) -> list[list[int]]:
        directory = [sorted(map(int, cache.files())) for cache in self._caches]
        if any(held and not 0 <= held[0] <= held[-1] < self._content.files for held in directory):
            raise PluginError(
                f"plug-in cache {self._content.policy!r} holds a file "
                f"outside 0 to {self._content.files - 1}"
            )
        return directory or [[] for _ in range(self._faps)]

    def state(self) -> State:
        policies = [cache.state() for cache in self._caches]
        return {"policies": policies, "rngs": [rng.bit_generator.state for rng in self._rngs]}

    def restore(self, state: State) -> None:
        for cache, rng, saved, drawn in zip(
            self._caches, self._rngs, state["policies"], state["rngs"], strict=True
        ):
            cache.restore(saved)
            rng.bit_generator.state = drawn
