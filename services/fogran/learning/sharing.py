"""Exchange strategies: which of a FAP's new tuples are worth sending."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fogran.arrays import Array, State
from fogran.learning.batch import Batch
from fogran.plugins import register
from fogran.scenario.backhaul import Exchange


@dataclass(frozen=True)
class Offer:
    """Those of a FAP's newest tuples that a peer can use: of one tick, or else of one episode."""

    batch: Batch
    lanes: int
    span_s: float  # the model time in which they were made
    surprise: Callable[[], Array]  # |TD error| of each, under the sender's network
    size_bytes: Callable[[Array], int]  # at most what the tuples under this mask cost to send


class Strategy:
    """Subclass this and write `choose`; with a memory, also `state` and `restore`."""

    sends_weights: ClassVar[bool] = False

    def __init__(self, settings: Exchange, rng: np.random.Generator) -> None:
        self.settings, self.rng = settings, rng

    def choose(self, offer: Offer) -> Array:
        """bool [tuples]: those to send to every neighbour."""
        raise NotImplementedError

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        pass


@register("strategy", "none")
class SendNone(Strategy):
    def choose(self, offer: Offer) -> Array:
        return np.zeros(len(offer.batch), bool)


@register("strategy", "weights")
class SendWeights(SendNone):
    """Gossip: send the whole model now and then, and average it with those that arrive."""

    sends_weights = True


@register("strategy", "all")
class SendAll(Strategy):
    def choose(self, offer: Offer) -> Array:
        return np.ones(len(offer.batch), bool)


@register("strategy", "random")
class SendRandom(Strategy):
    def choose(self, offer: Offer) -> Array:
        return self.rng.random(len(offer.batch)) < self.settings.fraction


@register("strategy", "td-error")
class SendSurprising(Strategy):
    """Quantile selection, after Gerstgrasser, Danino and Keren (NeurIPS 2023)."""

    WINDOW = 1500  # recent errors among which a tuple must rank in the top `fraction`

    def __init__(self, settings: Exchange, rng: np.random.Generator) -> None:
        super().__init__(settings, rng)
        self._recent = np.zeros(0, np.float32)

    def choose(self, offer: Offer) -> Array:
        surprise = offer.surprise()
        self._recent = np.concatenate([self._recent, surprise])[-max(self.WINDOW, len(surprise)) :]
        rank = int((1 - self.settings.fraction) * len(self._recent))
        rank = min(rank, len(self._recent) - 1)
        # Many errors may be exactly 0, and then the threshold alone would let all of those through.
        return (surprise >= np.partition(self._recent, rank)[rank]) & (surprise > 0)

    def state(self) -> State:
        return {"recent": self._recent}

    def restore(self, state: State) -> None:
        self._recent = state["recent"]


@register("strategy", "budget")
class SendWithinBudget(Strategy):
    """The most surprising tuples that a token bucket can pay for."""

    def __init__(self, settings: Exchange, rng: np.random.Generator) -> None:
        super().__init__(settings, rng)
        self._credit_bytes = 0.0

    def choose(self, offer: Offer) -> Array:
        allowance_bytes = self.settings.budget_bps / 8 * offer.span_s * offer.lanes
        self._credit_bytes += allowance_bytes
        rank = np.argsort(np.argsort(-offer.surprise(), kind="stable"))
        count = len(rank)
        # Compressed size is uneven in the count, so shrink in proportion until it fits.
        while count and (size_bytes := offer.size_bytes(rank < count)) > self._credit_bytes:
            count = int(count * self._credit_bytes / size_bytes)
        if count:
            self._credit_bytes -= size_bytes
        if count == len(rank):  # a budget that is not needed is not hoarded
            self._credit_bytes = min(self._credit_bytes, allowance_bytes)
        return rank < count

    def state(self) -> State:
        return {"credit_bytes": self._credit_bytes}

    def restore(self, state: State) -> None:
        self._credit_bytes = state["credit_bytes"]
