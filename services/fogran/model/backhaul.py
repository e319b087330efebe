"""Routes between FAPs, and how long a file takes along them (docs/model.md, "Links")."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import networkx as nx
import numpy as np

from fogran.arrays import Array
from fogran.scenario.backhaul import Link, Links

MOST_BUSY = 0.99  # files always keep a hundredth of a link's time


class Route(NamedTuple):
    """A file of b bits takes b · `seconds_per_bit` + `latency_s` along it."""

    seconds_per_bit: float
    latency_s: float
    faps: tuple[int, ...]  # from the source to the target, both included

    def extended(self, link: Link, busy: float, target: int) -> "Route":
        """One more hop, which takes (b / (rate (1 − busy)) + delay + jitter / 2) / (1 − loss).

        A lost file is sent again, so it crosses the link 1 / (1 − loss) times on average.
        """
        arriving = 1 - link.loss
        return Route(
            self.seconds_per_bit + 1 / (link.rate_bps * (1 - min(busy, MOST_BUSY)) * arriving),
            self.latency_s + (link.delay_s + link.jitter_s / 2) / arriving,
            (*self.faps, target),
        )


class RouteTable(NamedTuple):
    """The routes into each FAP, those of fewest hops first. Each array is [target, route]."""

    source: Array  # −1 after the last route
    hops: Array
    seconds_per_bit: Array
    latency_s: Array


class Backhaul:
    """The links that deliver, between the FAPs that are up. A down FAP neither holds nor relays.

    A file takes a route of the fewest hops, and among those the one of least delay for its size.
    `busy[source, target]` is the share of a link's time that agents' messages take. Links to a
    node numbered `faps` or above, such as a hub, carry no files.
    """

    def __init__(
        self,
        faps: int,
        links: Links,
        down: frozenset[int] = frozenset(),
        cloud_up: bool = True,
        busy: Mapping[tuple[int, int], float] | None = None,
    ) -> None:
        self.faps, self.links, self.down = faps, links, frozenset(down)
        self.cloud_up, self.busy = cloud_up, dict(busy or {})
        self.up = np.array([fap not in self.down for fap in range(faps)])
        graph = nx.DiGraph()
        graph.add_nodes_from(np.flatnonzero(self.up).tolist())
        graph.add_edges_from(
            (source, target)
            for (source, target), link in sorted(links.items())
            if link.up and link.loss < 1 and source in graph and target in graph
        )
        self.hops = np.full((faps, faps), np.inf)  # [source, target]; inf without a route
        self._routes: dict[tuple[int, int], list[Route]] = {}
        for source in graph:
            before, hops = nx.predecessor(graph, source, return_seen=True)
            self.hops[source, list(hops)] = list(hops.values())
            self._routes[source, source] = [Route(0.0, 0.0, (source,))]
            for target in sorted(hops, key=hops.get)[1:]:
                self._routes[source, target] = _undominated(
                    [
                        route.extended(links[via, target], self.busy.get((via, target), 0), target)
                        for via in before[target]
                        for route in self._routes[source, via]
                    ]
                )

    def path(self, source: int, target: int, size_bits: float = 0.0) -> list[int] | None:
        """The FAPs that a file passes, both ends included; None if there is no route."""
        routes = self._routes.get((source, target))
        if routes is None:
            return None
        return list(
            min(routes, key=lambda way: size_bits * way.seconds_per_bit + way.latency_s).faps
        )

    @cached_property
    def table(self) -> RouteTable:
        into: list[list[tuple[float, ...]]] = [[] for _ in range(self.faps)]
        for (source, target), routes in self._routes.items():
            into[target] += [(len(way.faps) - 1, *way[:2], source) for way in routes]
        columns = np.full((4, self.faps, max(map(len, into))), -1.0)
        for target, rows in enumerate(into):
            columns[:, target, : len(rows)] = np.reshape(sorted(rows), (-1, 4)).T
        hops, seconds_per_bit, latency_s, sources = columns
        return RouteTable(
            sources.astype(np.int64), hops.astype(np.int64), seconds_per_bit, latency_s
        )


def _undominated(routes: list[Route]) -> list[Route]:
    """Drop each route that another equals or beats at every file size."""
    kept: list[Route] = []
    for route in sorted(routes, key=lambda way: (*way[:2], way.faps[::-1])):
        if not kept or route.latency_s < kept[-1].latency_s:
            kept.append(route)
    return kept
