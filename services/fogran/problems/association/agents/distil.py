"""Federated distillation: FAPs share Q-values on a common set of views, and no weights or rewards.

    loss = the DQN's own + λ × mean over common views s of (Q(s, ·) − a neighbour's Q(s, ·))²

This is codistillation (Anil et al., ICLR 2018) on a proxy memory (Cha et al., "Federated
Reinforcement Distillation with Proxy Experience Memory", 2019). No public data set is assumed, so
the views are paid for too: in each round a FAP adds a few of its own to the set that it has in
common with its neighbours, and sends its present Q-values on all that it added lately.
"""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field
from torch import Tensor, nn

from fogran.arrays import Array
from fogran.learning.batch import Batch
from fogran.problems.association.agents.rounds import RoundsDQN, RoundSettings, alike
from fogran.runtime.context import Message

TOPIC = "q_values"
FRESH_ROUNDS = 3  # after this, a silent neighbour's values would only hold learning back


class DistilSettings(RoundSettings):
    every_ticks: int = Field(20, ge=1, description="Ticks between rounds.")
    new_views: int = Field(16, ge=1, le=65_536, description="Views that a FAP adds in each round.")
    kept_rounds: int = Field(16, ge=1, le=1000, description="Rounds for which a view is common.")
    weight: float = Field(1.0, ge=0, le=1e6, description="λ: the weight of the neighbours' values.")
    batch: int = Field(32, ge=1, le=65_536, description="Common views in each update.")


class Lesson(NamedTuple):
    """A neighbour's latest Q-values [n, A], on those of its views [n, D] that have arrived."""

    number: int
    tick: int
    views: Array
    q: Array


class Distil(RoundsDQN):
    Settings = DistilSettings

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.peers = alike(self, self.neighbours)
        # By the FAP that added them, and then by round: [new_views, D].
        self.views: dict[str, dict[int, Array]] = {name: {} for name in (self.name, *self.peers)}
        self.lessons: dict[str, Lesson] = {}

    def share(self, number: int) -> None:
        new = self.replay.sample(self.settings.new_views, self.rng).observation
        views = self._add(self.name, number, new)
        q = self.q_values(np.concatenate(list(views.values())))
        # The gap between two votes is far smaller than either value, and needs a scale of its own.
        gaps = np.diff(q, prepend=np.float32(0)).reshape(len(views), len(new), -1)
        arrays = {"rounds": np.array(list(views), np.int64), "q": gaps, **self.encoding.pack(new)}
        self.send(self.peers, TOPIC, arrays, self.settings.codec)

    def receive(self, message: Message) -> None:
        if message.topic != TOPIC or message.sender not in self.peers:
            return
        rounds, count = (
            message.expect("rounds", (None,), np.int64).tolist(),
            self.settings.new_views,
        )
        q = message.expect("q", (len(rounds), count, self.train.actions)).cumsum(axis=2)
        new = self.encoding.unpack(message)
        if not rounds or len(new) != count:
            message.drop("malformed")
            return
        if message.sender in self.lessons and rounds[-1] <= self.lessons[message.sender].number:
            message.drop("stale")
            return
        views = self._add(message.sender, rounds[-1], new)
        held = [index for index, number in enumerate(rounds) if number in views]
        rows = np.concatenate([views[rounds[index]] for index in held])
        lesson = Lesson(rounds[-1], self.context.tick, rows, np.concatenate(q[held]))
        self.lessons[message.sender] = lesson

    def loss(self, batch: Batch) -> Tensor:
        oldest_tick = self.context.tick - FRESH_ROUNDS * self.settings.every_ticks
        fresh = [lesson for lesson in self.lessons.values() if lesson.tick >= oldest_tick]
        if not fresh:
            return super().loss(batch)
        views, q = [], []
        for lesson in fresh:
            drawn = self.rng.integers(len(lesson.q), size=-(-self.settings.batch // len(fresh)))
            views.append(lesson.views[drawn])
            q.append(lesson.q[drawn])
        own_q = self.online(self._tensor(np.concatenate(views)))
        disagreement = nn.functional.mse_loss(own_q, self._tensor(np.concatenate(q)))
        self.log(disagreement=disagreement)
        return super().loss(batch) + self.settings.weight * disagreement

    def _add(self, owner: str, number: int, new: Array) -> dict[int, Array]:
        """Gives that FAP's common views, the newest last."""
        lately = range(number - self.settings.kept_rounds + 1, number)
        kept = {each: rows for each, rows in self.views[owner].items() if each in lately}
        self.views[owner] = kept | {number: new}
        return self.views[owner]
