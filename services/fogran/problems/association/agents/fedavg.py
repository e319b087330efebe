"""Federated averaging (McMahan et al., AISTATS 2017): weights go through the hub.

    w = Σ n_j w_j / Σ n_j      over the FAPs j that report in time; n_j counts j's usable tuples

No FAP waits for the mean. It goes on learning, and adds that progress to the mean when it comes.
"""

from typing import Any

import numpy as np

from fogran.arrays import Array
from fogran.learning.batch import Batch
from fogran.learning.gathering import Gathering
from fogran.problems.association.agents.rounds import (
    RoundsDQN,
    RoundSettings,
    alike,
    as_vector,
    shift,
)
from fogran.runtime.agent import Hub
from fogran.runtime.context import Message

TOPIC = "model"
BLOCK = 64  # neighbouring weights that share a scale under the int8 codec
AWAITED_ROUNDS = 16  # a mean that comes later than this is stale


class Averager(Hub):
    def __init__(self) -> None:
        *_, network = FedAvg.init_arguments(self.context)
        self.shape = in_blocks(as_vector(network)).shape
        self.gathering = Gathering()

    def receive(self, message: Message) -> None:
        if message.topic != TOPIC:
            return
        number, tuples = message.expect("round", (2,), np.int64).tolist()
        report = {"weights": message.expect("weights", self.shape), "tuples": np.array(tuples)}
        tick = self.context.tick
        if tuples < 1 or number * self.settings.every_ticks > tick + 1:
            message.drop("malformed")
        elif not self.gathering.add(number, message.sender, report, tick):
            message.drop("stale")

    def learn(self, step: int) -> None:
        faps = [name for name in alike(self, self.neighbours) if name not in self.context.down]
        for number, reports in self.gathering.ready(faps, self.context.tick):
            models = [each["weights"] for each in reports.values()]
            tuples = [float(each["tuples"]) for each in reports.values()]
            mean = np.average(models, axis=0, weights=tuples).astype(np.float32)
            self.send(faps, TOPIC, {"round": number, "weights": mean}, self.settings.codec)
            self.log(models_averaged=len(models))


class FedAvg(RoundsDQN):
    Settings = RoundSettings
    Hub = Averager
    starts_alike = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.tuples = 0
        self.reported: dict[int, Array] = {}  # its weights in each round that is unanswered

    def remember(self, batch: Batch, source: int, own: bool) -> None:
        super().remember(batch, source, own)
        self.tuples += int(self.replay.usable(batch.observation).sum())

    def share(self, number: int) -> None:
        assert self.hub
        self.reported = {
            n: kept for n, kept in self.reported.items() if n > number - AWAITED_ROUNDS
        }
        self.reported[number] = weights = as_vector(self.online)
        arrays = {"round": [number, max(self.tuples, 1)], "weights": in_blocks(weights)}
        self.send(self.hub, TOPIC, arrays, self.settings.codec)

    def receive(self, message: Message) -> None:
        if message.topic != TOPIC or message.sender != self.hub:
            return
        number = int(message.expect("round", (), np.int64))
        if (reported := self.reported.get(number)) is None:
            message.drop("stale")
            return
        mean = message.expect("weights", in_blocks(reported).shape).T.ravel()[: len(reported)]
        change = mean - reported
        shift(self.online, change)
        # Later rounds were reported without this change, and their means must not repeat it.
        self.reported = {n: kept + change for n, kept in self.reported.items() if n > number}


def in_blocks(weights: Array) -> Array:
    """[P] -> [BLOCK, blocks], padded with zeros. A codec scales each column."""
    return np.pad(weights, (0, -len(weights) % BLOCK)).reshape(-1, BLOCK).T
