"""Routes between FAPs."""

from functools import cached_property

import networkx as nx
import numpy as np

from fogran.arrays import Array
from fogran.scenario.backhaul import Links


class Backhaul:
    """The links that are up, between the FAPs that are up. A down FAP neither holds nor relays.

    A route has the fewest hops, and among those the least sum of 1 / rate.
    """

    def __init__(self, faps: int, links: Links, down: frozenset[int] = frozenset()) -> None:
        self.faps, self.links, self.down = faps, links, frozenset(down)
        self.up = np.array([fap not in self.down for fap in range(faps)])
        graph = nx.DiGraph()
        graph.add_nodes_from(np.flatnonzero(self.up).tolist())
        graph.add_edges_from(
            pair for pair, link in sorted(links.items()) if link.up and self.down.isdisjoint(pair)
        )
        self.hops = np.full((faps, faps), np.inf)  # [source, target]; inf without a route
        self.seconds_per_bit = np.full((faps, faps), np.inf)
        self._last_hop = np.zeros((faps, faps), np.int64)
        for source in graph:
            before, hops = nx.predecessor(graph, source, return_seen=True)
            cost = {source: 0.0}
            for target in sorted(hops, key=hops.get)[1:]:
                cost[target], self._last_hop[source, target] = min(
                    (cost[via] + 1 / links[via, target].rate_bps, via) for via in before[target]
                )
            self.hops[source, list(hops)] = list(hops.values())
            self.seconds_per_bit[source, list(cost)] = list(cost.values())

    def path(self, source: int, target: int) -> list[int] | None:
        """The FAPs from `source` to `target`, both included; None if there is no route."""
        if np.isinf(self.hops[source, target]):
            return None
        path = [int(target)]
        while path[-1] != source:
            path.append(int(self._last_hop[source, path[-1]]))
        return path[::-1]

    @cached_property
    def nearest(self) -> Array:
        """[rank, target]: every FAP as a source for each target, the nearest first."""
        return np.lexsort((self.seconds_per_bit, self.hops), axis=0)
