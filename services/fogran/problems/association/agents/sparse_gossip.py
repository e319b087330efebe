"""Gossip with top-k compression and error feedback: CHOCO-SGD (Koloskova, Stich and Jaggi, ICML
2019). Each FAP has weights w, and a public copy p of them that its neighbours also keep.

    p_i ← p_i + top_k(w_i − p_i)        what is not sent stays in w_i − p_i, for a later round
    w_i ← w_i + γ a_ij (p_j − p_i)      for each neighbour j that it hears from

a_ij = 1 / (1 + the larger of their numbers of neighbours). A message holds the new values of p and
not their changes, so the error that a lost message leaves is mended when they next change.
"""

import math
from typing import Any

import numpy as np
from pydantic import Field

from fogran.problems.association.agents.rounds import (
    RoundsDQN,
    RoundSettings,
    alike,
    as_vector,
    shift,
)
from fogran.runtime.context import Message
from fogran.scenario.backhaul import Fraction
from fogran.wire.arrays import decode, encode

TOPIC = "sparse_weights"


class GossipSettings(RoundSettings):
    fraction: Fraction = Field(0.1, description="Share of the weights that a round sends.")
    consensus: Fraction = Field(0.5, description="γ: the step towards the neighbours' weights.")


class SparseGossip(RoundsDQN):
    Settings = GossipSettings
    starts_alike = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.public = as_vector(self.online)
        self.copies = {name: self.public.copy() for name in alike(self, self.neighbours)}
        self.heard = dict.fromkeys(self.copies, -1)  # each neighbour's latest round

    def share(self, number: int) -> None:
        weights, codec = as_vector(self.online), self.settings.codec
        count = math.ceil(self.settings.fraction * len(weights))
        chosen = np.zeros(len(weights), bool)
        chosen[np.argsort(-abs(weights - self.public), kind="stable")[:count]] = True
        arrays = {"round": [number, len(self.copies)], "chosen": chosen, "values": weights[chosen]}
        self.send(list(self.copies), TOPIC, arrays, codec)
        # As the neighbours will read them, so that the codec's rounding is fed back too.
        self.public[chosen] = decode(encode("", weights[chosen], codec))
        self.log(unsent_norm=np.linalg.norm(weights - self.public))

    def receive(self, message: Message) -> None:
        if message.topic != TOPIC or message.sender not in self.copies:
            return
        number, degree = message.expect("round", (2,), np.int64).tolist()
        chosen = message.expect("chosen", self.public.shape, bool)
        values = message.expect("values", (int(chosen.sum()),))
        if number <= self.heard[message.sender]:  # jitter has let a later round overtake it
            message.drop("stale")
            return
        self.heard[message.sender], copy = number, self.copies[message.sender]
        copy[chosen] = values
        step = self.settings.consensus / (1 + max(degree, len(self.copies)))
        shift(self.online, step * (copy - self.public))
