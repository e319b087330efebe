"""One directed link in model time: a drop-tail queue, a transmitter, and a lossy line."""

from typing import NamedTuple

import numpy as np

from fogran.arrays import State
from fogran.scenario.backhaul import Link
from fogran.wire.ledger import Fate

HEADER_BYTES = 64  # charged to every message on top of its payload


class Passage(NamedTuple):
    """What a link did with a message."""

    fate: Fate
    queueing_s: float = 0.0
    sending_s: float = 0.0
    transit_s: float = 0.0  # from the offer to the arrival


class Shaper:
    def __init__(self, link: Link, rng: np.random.Generator) -> None:
        self.link = link
        self._rng = rng
        self._free_at_s = 0.0
        self._losing: bool | None = None

    def retune(self, link: Link, now_s: float) -> None:
        """Take new settings. Later messages wait for what is queued to drain at the new rate."""
        if link.rate_bps != self.link.rate_bps and self._free_at_s > now_s:
            backlog_bits = (self._free_at_s - now_s) * self.link.rate_bps
            self._free_at_s = now_s + backlog_bits / link.rate_bps
        self.link = link

    def offer(self, now_s: float, payload_bytes: int, lanes: int, waits: bool = False) -> Passage:
        """Pass a message that `lanes` copies of the backhaul share equally.

        One that `waits` stays with its sender until the queue has room, as a file does.
        """
        link = self.link
        if not link.up:
            return Passage(Fate.LINK_DOWN)
        size_bytes = (payload_bytes + HEADER_BYTES) / lanes
        queueing_s = max(self._free_at_s - now_s, 0.0)
        if not waits and queueing_s * link.rate_bps / 8 + size_bytes > link.queue_bytes:
            return Passage(Fate.QUEUE_FULL)
        sending_s = 8 * size_bytes / link.rate_bps
        self._free_at_s = now_s + queueing_s + sending_s
        if link.loss and self._loses():
            return Passage(Fate.LOSS, queueing_s, sending_s)
        jitter_s = link.jitter_s * self._rng.random() if link.jitter_s else 0.0
        transit_s = queueing_s + sending_s + link.delay_s + jitter_s
        return Passage(Fate.CARRIED, queueing_s, sending_s, transit_s)

    def _loses(self) -> bool:
        """Gilbert's two-state chain, whose long-run share of losses is `loss` for any `burst`."""
        loss = chance = self.link.loss
        # Independent losses already come in runs of 1 / (1 - loss), the shortest on offer.
        recovery = 1 / self.link.burst
        if self._losing is not None and recovery < 1 - loss:
            chance = 1 - recovery if self._losing else recovery * loss / (1 - loss)
        self._losing = bool(self._rng.random() < chance)
        return self._losing

    def state(self) -> State:
        return {
            "link": self.link.model_dump(),
            "rng": self._rng.bit_generator.state,
            "free_at_s": self._free_at_s,
            "losing": self._losing,
        }

    @classmethod
    def restored(cls, state: State) -> "Shaper":
        shaper = cls(Link(**state["link"]), np.random.default_rng(0))
        shaper._rng.bit_generator.state = state["rng"]
        shaper._free_at_s, shaper._losing = state["free_at_s"], state["losing"]
        return shaper
