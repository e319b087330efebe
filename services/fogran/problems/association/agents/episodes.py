"""What the agents that learn from whole episodes share, and the part that their hubs share."""

import math
from typing import Any

import numpy as np

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.learning.devices import prepare_torch
from fogran.learning.gathering import PATIENCE_TICKS, Gathering, Reports
from fogran.problems.association.features.rows import FOG
from fogran.runtime.agent import Hub
from fogran.runtime.context import Context, Message
from fogran.scenario.backhaul import HUB

HORIZON_TICKS = 2048  # a report to the hub that takes longer, or four episodes if more, is stale


class Recording:
    """Collects arrays [lanes, ...] step by step."""

    def __init__(self, episode_ticks: int) -> None:
        self._episode_ticks = episode_ticks
        self._steps: list[tuple[Array, ...]] = []

    def add(self, tick: int, *arrays: Array) -> list[Array] | None:
        """At an episode's last step, gives each as [lanes, steps, ...], unless the node was down
        for a part of it."""
        self._steps.append(arrays)
        if (tick + 1) % self._episode_ticks:
            return None
        steps, self._steps = self._steps, []
        if len(steps) != self._episode_ticks:
            return None
        return [np.stack(each, axis=1) for each in zip(*steps, strict=True)]


def returns_of(reward: Array, discount: float) -> Array:
    """[lanes, steps]: the discounted sum of each step's reward and the later ones."""
    returns = reward.astype(np.float32)
    for step in reversed(range(reward.shape[1] - 1)):
        returns[:, step] += discount * returns[:, step + 1]
    return returns


def overview_width(scenario: Any, inputs: int) -> int:
    """How many of a row's first values describe the fog as a whole. Flat features are not split."""
    return len(FOG) if scenario.train.network == "sets" else inputs


def teammates(context: Context) -> list[str]:
    """The FAPs that run this node's algorithm."""
    team = context.team
    return [name for name in team.agent_names if team.algorithms[name] == context.algorithm]


def round_trip_ticks(context: Context, at_start: bool = False) -> int:
    """To the hub and back, at worst, without queues. Only `at_start` is the same for all FAPs."""
    link = context.team.links[0, HUB] if at_start else context.links[str(context.hub)]
    return 2 * (math.floor((link.delay_s + link.jitter_s) / context.scenario.runtime.tick_s) + 1)


def patience_ticks(context: Context) -> int:
    """How long a FAP waits for the hub, which itself may wait for other FAPs."""
    return round_trip_ticks(context) + PATIENCE_TICKS + context.scenario.episode_ticks


def hub_can_answer(context: Context) -> bool:
    """Not if it is out of reach, nor in training's last ticks. `fogran up` plays past those."""
    left = context.scenario.training_ticks - context.tick
    return context.reaches(str(context.hub)) and not 0 < left <= round_trip_ticks(context)


def require_time_to_learn(scenario: Any, name: str) -> None:
    if scenario.training_ticks <= scenario.episode_ticks:
        steps = scenario.episode_ticks * scenario.train.lanes
        raise InputError(
            f"{name} would make no update, since it learns from whole episodes: "
            f"set train.steps above {steps:,}, or lower train.lanes"
        )


class EpisodeHub(Hub):
    """Gathers the FAPs' reports on each episode, and calls `answer` with them and its rewards."""

    def __init__(self) -> None:
        self.device, self.faps = prepare_torch(self.scenario.train), teammates(self.context)
        self.shape = self.scenario.train.lanes, self.scenario.episode_ticks
        self.recording = Recording(self.scenario.episode_ticks)
        self.rewards: dict[int, Array] = {}  # [lanes, steps], of the episodes not yet answered
        self.episodes = Gathering()
        self.latest_tick = -1

    def answer(self, episode: int, reports: Reports, reward: Array) -> None:
        raise NotImplementedError

    def gather(self, message: Message, report: dict[str, Array]) -> None:
        """Take a report, which a FAP sends in the last tick of its episode."""
        self._forget_if_restarted()
        episode, now = message.sent_tick // self.shape[1], self.context.tick
        if message.sender not in self.faps:
            message.drop("malformed")
        elif episode in self.rewards and self.episodes.add(episode, message.sender, report, now):
            self.serve()
        else:
            message.drop("stale")

    def awaited(self) -> list[str]:
        return [name for name in self.faps if self.context.reaches(name)]

    def serve(self) -> None:
        for episode, reports in self.episodes.ready(self.awaited(), self.context.tick):
            if episode in self.rewards:
                self.answer(episode, reports, self.rewards.pop(episode))

    def rewarded(self, reward: Array, next_view: None) -> None:
        tick = self.context.reward_tick
        if whole := self.recording.add(tick, reward):
            episode = tick // self.shape[1]
            oldest = episode - max(HORIZON_TICKS // self.shape[1], 4)
            self.rewards = {each: kept for each, kept in self.rewards.items() if each > oldest}
            self.rewards[episode] = whole[0]

    def learn(self, step: int) -> None:
        self._forget_if_restarted()
        self.serve()  # without the reports that have not come in time

    def _forget_if_restarted(self) -> None:
        """A hub comes back as its checkpoint left it, but may since have answered otherwise."""
        if self.context.tick > self.latest_tick + 1:
            self.rewards = {}
        self.latest_tick = self.context.tick
