"""Multi-agent PPO (Yu et al. 2022): the FAPs' policies share one critic, which runs at the hub.

After each episode a FAP sends the views in which it had a choice, and gets a value for each.
"""

from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from fogran.arrays import Array
from fogran.learning.gathering import Reports
from fogran.learning.mixing.joint import perceptron
from fogran.learning.networks import descend, initialise
from fogran.learning.ppo import advantages, minibatches
from fogran.problems.association.agents.dqn import LARGEST_NORM
from fogran.problems.association.agents.encodings import encoding_of
from fogran.problems.association.agents.episodes import (
    EpisodeHub,
    hub_can_answer,
    overview_width,
    patience_ticks,
    returns_of,
)
from fogran.problems.association.agents.ippo import (
    Ppo,
    PpoSettings,
    Rollout,
    new_network,
    prepared,
    state_values,
)
from fogran.problems.association.agents.learner import annealing
from fogran.runtime.context import Message
from fogran.scenario.backhaul import Codec

VIEWS, VALUES = "views", "values"
PEER_HIDDEN = 32
BASELINE_EPISODES = 10  # about how many the mean return remembers


class MappoSettings(PpoSettings):
    codec: Codec = Field("int8+zstd", description="Of the views. Values travel as float16.")


class TeamCritic(nn.Module):
    """A decision's value from the FAP's own view, corrected by each other FAP's latest decision."""

    def __init__(self, local: nn.Module, overview: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.local, self._overview = local, overview
        self.correction = perceptron(2 * overview + 5, PEER_HIDDEN, 1)
        initialise(self.correction, rng)
        for parameter in self.correction[-1].parameters():
            nn.init.zeros_(parameter)

    def forward(self, inputs: tuple[Any, ...], yes: Array, chose: Array, reward: Array) -> Tensor:
        """`chose` is bool [FAPs, lanes, steps] and `reward` [lanes, steps]. The n `prepared` rows,
        `yes` [n] and the result [n] are in the order of `np.nonzero(chose)`."""
        rows, (fap, lane, step) = inputs[0], np.nonzero(chose)
        numbers = np.full(chose.shape, -1)
        numbers[chose] = np.arange(len(fap))
        latest = np.maximum.accumulate(numbers, axis=2)[:, lane, step]  # [FAPs, n]
        others = (latest >= 0) & (np.arange(len(chose))[:, None] != fap)
        own, peer = np.nonzero(others)[1], latest[others]  # pairs of decisions
        age, earned = step[own] - step[peer], (reward.cumsum(axis=1) - reward)[lane, step]
        # A vote of the same step is not yet part of the state.
        columns = (
            np.sign(age) * (2 * yes[peer] - 1),
            age / chose.shape[2],
            earned[own] - earned[peer],
        )
        vote, waited, since = (rows.new_tensor(each) for each in columns)
        outputs = self.local(*inputs)
        value, lean = state_values(outputs), outputs.diff()[peer, 0]
        pair = torch.stack([value[peer] - since - value[own], lean, vote, lean * vote, waited], 1)
        overview = rows[:, : self._overview]
        corrections = self.correction(torch.hstack([pair, overview[own], overview[peer]]))[:, 0]
        index = torch.tensor(own, device=rows.device)
        return value.index_add(0, index, corrections / max(len(chose) - 1, 1))


class CriticHub(EpisodeHub):
    def __init__(self) -> None:
        super().__init__()
        self.encoding = encoding_of(self.scenario)
        overview = overview_width(self.scenario, len(self.encoding.names))
        local = new_network(self, "critic weights")
        self.critic = TeamCritic(local, overview, self.rng).to(self.device)
        self.optimiser = torch.optim.Adam(self.critic.parameters(), fused=True)

    def receive(self, message: Message) -> None:
        if message.topic != VIEWS:
            return None
        chose, rows = message.expect("chose", self.shape, bool), self.encoding.unpack(message)
        yes = message.expect("yes", (int(chose.sum()),), bool)
        if len(rows) != len(yes):
            return message.drop("malformed")
        return self.gather(message, {"chose": chose, "rows": rows, "yes": yes})

    def answer(self, episode: int, reports: Reports, reward: Array) -> None:
        settings, train, names = self.settings, self.scenario.train, sorted(reports)
        chose = np.stack([reports[name]["chose"] for name in names])
        if not chose.any():
            return
        yes, rows = (np.concatenate([reports[name][k] for name in names]) for k in ("yes", "rows"))
        (fap, lane, _), values, parts = np.nonzero(chose), np.zeros(len(yes), np.float32), []
        # Whole lanes, since a decision's value depends on the other FAPs' in its lane.
        for lanes in minibatches(train.lanes, settings.minibatches, self.rng):
            if (part := np.isin(lane, lanes)).any():
                inputs = prepared(rows[part], self.critic.local)
                parts.append((part, (inputs, yes[part], chose[:, lanes], reward[lanes])))
        with torch.no_grad():
            for part, arguments in parts:
                values[part] = self.critic(*arguments).numpy(force=True)
        for index, name in enumerate(names):
            self.send(name, VALUES, {"episode": episode, "v": values[fap == index]}, "float16")

        every = np.tile(reward, (len(chose), 1)), np.concatenate(chose)  # a lane for each FAP
        target = values + advantages(*every, values, train.discount, settings.gae_lambda)
        rate = settings.critic_learning_rate * annealing(train, self.context.tick * train.lanes)
        for part, arguments in parts * settings.epochs:
            got = self.critic(*arguments)
            loss = nn.functional.mse_loss(got, got.new_tensor(target[part]))
            self.log(loss=descend(self.optimiser, loss, rate, LARGEST_NORM))
            self.updates += 1


class Mappo(Ppo):
    """If the values do not come, it learns from whole returns less their mean at each step."""

    Settings = MappoSettings
    Hub = CriticHub

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[int, Array] = {}  # by episode
        self.deadlines: dict[int, int] = {}  # the tick until which it waits for them
        self.mean_returns = np.zeros(self.scenario.episode_ticks, np.float32)
        self.episodes = 0

    def played(self, rollout: Rollout) -> None:
        super().played(rollout)
        self.episodes += 1
        latest = returns_of(rollout.reward, self.scenario.train.discount).mean(axis=0)
        self.mean_returns += (latest - self.mean_returns) / min(self.episodes, BASELINE_EPISODES)
        context = self.context
        if self.hub and hub_can_answer(context):
            views = {"chose": rollout.chose, "yes": rollout.yes, **self.encoding.pack(rollout.rows)}
            self.send(self.hub, VIEWS, views, self.settings.codec)
            self.deadlines[rollout.episode] = context.tick + patience_ticks(context)

    def receive(self, message: Message) -> None:
        if message.topic != VALUES:
            return None
        episode = int(message.expect("episode", (), np.int64))
        for rollout in self.rollouts:
            if rollout.episode == episode:
                self.values[episode] = message.expect("v", rollout.yes.shape)
                return None
        return message.drop("stale")

    def learn(self, step: int) -> None:
        while self.rollouts:
            rollout = self.rollouts[0]
            # Later values mean that these are lost, since the hub answers in order.
            if not self.values and self.context.tick < self.deadlines.get(rollout.episode, 0):
                return
            del self.rollouts[0]
            self.deadlines.pop(rollout.episode, None)
            values = self.values.pop(rollout.episode, None)
            self.log(valued_share=values is not None)
            if values is None:
                returns = returns_of(rollout.reward, self.scenario.train.discount)
                advantage = (returns - self.mean_returns)[rollout.chose]
            else:
                advantage = self.advantages(rollout, values)
            self.improve(rollout, self.minibatches(rollout), advantage)
