"""A node shared between the thread that drives it and the threads that answer REST calls."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastapi import HTTPException
from prometheus_client.core import GaugeMetricFamily, Metric

from fogran.runtime.node import Node, Send
from fogran.runtime.problem import Fetch, Fetched
from fogran.runtime.seat import Seat

_LOCK_DEADLINE_S = 10


class Hosted:
    def __init__(self, node: Node) -> None:
        self.node = node
        self._lock = threading.Lock()

    def handle(
        self, data: bytes, send: Callable[[Send], None], fetch: Callable[[Fetch], Fetched | None]
    ) -> None:
        """Give the node a frame, and carry out each thing that it asks for as it asks."""
        with self._lock:
            for output in self.node.handle(data):
                if isinstance(output, Fetch):
                    output.answer = fetch(output)
                else:
                    send(output)

    @contextmanager
    def seat(self) -> Iterator[Seat]:
        """The agent between two frames, to be read and not changed."""
        if not self._lock.acquire(timeout=_LOCK_DEADLINE_S):
            raise HTTPException(503, f"{self.node.name} is stalled")
        try:
            if 0 not in self.node.seats:
                raise HTTPException(409, f"{self.node.name} has not joined a run yet")
            yield self.node.seats[0]
        finally:
            self._lock.release()

    def samples(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "fogran_node_tick", "The latest tick that this node played.", self.node.tick
        )
