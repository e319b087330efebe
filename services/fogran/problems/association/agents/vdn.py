"""Value decomposition (Sunehag et al. 2017): the team's Q-value is the sum of the FAPs'.

Views stay in the FAPs, so each keeps its own part of one replay buffer:

1. After an episode, each FAP tells the hub which steps it would keep, and learns which any would.
2. For an update, all draw the same kept steps from one seed, and send the Q-values of their votes.
3. The hub mixes them, and sends each FAP the gradient of the loss in its Q-values.
"""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import nn

from fogran.arrays import Array
from fogran.errors import InputError
from fogran.learning.batch import Batch
from fogran.learning.gathering import Gathering, Reports
from fogran.learning.mixing import mixers
from fogran.learning.networks import descend
from fogran.problems.association.agents.dqn import IndependentDQN
from fogran.problems.association.agents.encodings import Measurements, encoding_of
from fogran.problems.association.agents.episodes import (
    EpisodeHub,
    Recording,
    hub_can_answer,
    overview_width,
    patience_ticks,
    require_time_to_learn,
    returns_of,
    round_trip_ticks,
    teammates,
)
from fogran.problems.association.agents.learner import annealing, times_due
from fogran.problems.association.agents.set_network import SetNetwork
from fogran.problems.association.game.view import View
from fogran.runtime.agent import Settings
from fogran.runtime.context import Context, Message
from fogran.scenario.backhaul import Codec

KEPT, Q_VALUES, GRADIENTS = "kept_steps", "played_q", "gradients"


class VdnSettings(Settings):
    codec: Codec = Field("int8+zstd", description="Of Q-values, gradients and states.")


class Asked(NamedTuple):
    """The batches of one tick, whose gradients a FAP awaits."""

    held: Array  # bool [updates, batch]: the n steps that it has
    rows: Array  # [n, D]
    action: Array  # [n]
    q: Array  # [n]


def window_episodes(scenario: Any) -> int:
    return math.ceil(scenario.train.replay_steps / (scenario.train.lanes * scenario.episode_ticks))


def draw(context: Context, tick: int, replay: dict[int, tuple[Array, ...]]) -> list[Array]:
    """The batches that are due at this tick, the same in every node.

    `replay` has, by episode, columns with a row for each kept step. Gives bool [updates, batch],
    false where the step's episode is not in it, and then each column for the other steps.
    """
    train, episode_ticks = context.scenario.train, context.scenario.episode_ticks
    step = (tick + 1) * train.lanes
    # The episodes whose kept steps the FAPs can have heard of by then.
    end = (tick + 1 - round_trip_ticks(context, at_start=True)) // episode_ticks
    due = times_due(train, train.update_steps, step) if step >= train.warmup_steps else 0
    if not due or end <= 0 or not replay:
        return [np.zeros((0, train.batch), bool)]
    rng, shape = context.stream("batches", tick), (due, train.batch)
    episode = rng.integers(max(end - window_episodes(context.scenario), 0), end, shape)
    held, place = np.isin(episode, list(replay)), rng.random(shape)
    episode, place = episode[held], place[held]
    like = next(iter(replay.values()))
    columns = [np.empty((len(episode), *each.shape[1:]), each.dtype) for each in like]
    for number in np.unique(episode).tolist():
        here = episode == number
        steps = (place[here] * len(replay[number][0])).astype(int)
        for column, kept in zip(columns, replay[number], strict=True):
            column[here] = kept[steps]
    return [held, *columns]


class MixerHub(EpisodeHub):
    """A FAP whose Q-value is missing counts as the mean of the others, and gets no gradient."""

    wants_state: ClassVar[bool] = False

    def __init__(self) -> None:
        super().__init__()
        inputs = len(encoding_of(self.scenario).names)
        self.overview = overview_width(self.scenario, inputs) * self.wants_state
        self.mixer = self.new_mixer().to(self.device)
        # As a group, which may be empty: a sum has nothing to learn.
        self.optimiser = torch.optim.Adam([{"params": self.mixer.parameters()}], fused=True)
        self.replay: dict[int, tuple[Array, ...]] = {}  # by episode: returns and states
        self.rounds = Gathering()  # of Q-values, by the tick in which they were sent

    def new_mixer(self) -> nn.Module:
        return mixers.Vdn()

    def learning_rate(self) -> float:
        return 0.0

    def receive(self, message: Message) -> None:
        if message.topic == KEPT:
            kept = message.expect("kept", self.shape, bool)
            shape = int(kept.sum()), self.overview
            state = message.expect("state", shape) if self.wants_state else np.zeros(shape)
            self.gather(message, {"kept": kept, "state": state})
        elif message.topic == Q_VALUES:
            train, tick = self.scenario.train, message.sent_tick
            shape = times_due(train, train.update_steps, (tick + 1) * train.lanes), train.batch
            whole = "held" not in message.arrays
            held = np.ones(shape, bool) if whole else message.expect("held", shape, bool)
            report = {"held": held, "q": message.expect("q", (int(held.sum()),))}
            if message.sender not in self.faps:
                message.drop("malformed")
            elif self.rounds.add(tick, message.sender, report, self.context.tick):
                self.serve()
            else:
                message.drop("stale")

    def answer(self, episode: int, reports: Reports, reward: Array) -> None:
        keepers = np.zeros((*self.shape, len(self.faps), 1), np.float32)
        overviews = np.zeros((*self.shape, 1, self.overview), np.float32)
        for name, report in sorted(reports.items()):
            keepers[report["kept"], self.faps.index(name)] = 1
            overviews[report["kept"], 0] += report["state"]
        if not (kept := keepers.any(axis=(2, 3))).any():
            return
        self.send(self.awaited(), KEPT, {"episode": episode, "kept": kept}, self.settings.codec)
        # Each FAP's part of the state: whether it kept the step, and the fog as the keepers saw it.
        overview = overviews[kept] / keepers[kept].sum(axis=1, keepdims=True)
        state = np.dstack([keepers[kept], overview.repeat(len(self.faps), axis=1)])
        self.replay[episode] = returns_of(reward, self.scenario.train.discount)[kept], state
        # Twice the window, since Q-values may come long after their steps were drawn.
        self.replay = _latest(self.replay, episode, 2 * window_episodes(self.scenario) + 2)

    def serve(self) -> None:
        super().serve()
        for tick, reports in self.rounds.ready(self.awaited(), self.context.tick):
            known, *columns = draw(self.context, tick, self.replay)
            if known.any():
                self._mix(tick, reports, known, *columns)

    def _mix(self, tick: int, reports: Reports, known: Array, returns: Array, state: Array) -> None:
        q = np.zeros((*known.shape, len(self.faps)), np.float32)
        held, slopes = np.zeros(q.shape, bool), np.zeros_like(q)
        for name, report in reports.items():
            fap = self.faps.index(name)
            q[report["held"], fap], held[..., fap] = report["q"], report["held"]
        count = held.sum(axis=2)
        q = np.where(held, q, (q.sum(axis=2) / np.maximum(count, 1))[..., None])
        update_of = np.nonzero(known)[0]
        for update, steps in enumerate(known & (count > 0)):
            if steps.any():
                used = (update_of == update) & (count[known] > 0)
                slopes[update, steps] = self._descend(q[update, steps], state[used], returns[used])
        for name, report in sorted(reports.items()):
            slope = slopes[report["held"], self.faps.index(name)]
            self.send(name, GRADIENTS, {"tick": tick, "slope": slope}, self.settings.codec)

    def _descend(self, *arrays: Array) -> Array:
        """One update of the mixer. Gives the loss's gradient in the Q-values, [n, FAPs]."""
        q, state, returns = (
            torch.tensor(x, dtype=torch.float32, device=self.device) for x in arrays
        )
        no_actions = q.new_empty(0)
        reports = mixers.TeamReports(state, no_actions, no_actions, q.requires_grad_()[..., None])
        self.log(loss=descend(self.optimiser, self.mixer(reports, returns), self.learning_rate()))
        self.updates += 1
        assert q.grad is not None
        return q.grad.numpy(force=True)


class Vdn(IndependentDQN):
    """It has `iddqn`'s network, exploration and optimiser. Without the hub, it only plays."""

    Settings = VdnSettings
    Hub: ClassVar[type[MixerHub]] = MixerHub

    @classmethod
    def check(cls, scenario: Any) -> None:
        super().check(scenario)
        require_time_to_learn(scenario, "value decomposition")
        if scenario.train.returns != "episode":
            raise InputError("the hub mixes whole episodes' returns; set train.returns=episode")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.unmasked = self.encoding  # a FAP without a choice still has its part of the value
        if isinstance(self.online, SetNetwork):
            self.unmasked = Measurements(self.scenario.network.most_antennas, shortlist=False)
            self.online.baseline_share = 1 / len(teammates(self.context))
        self.recording = Recording(self.scenario.episode_ticks)
        self.offered: dict[int, tuple[Array, ...]] = {}  # by episode: the rows and actions of all
        self.kept: dict[int, tuple[Array, ...]] = {}  # and of the steps that the team keeps
        self.asked: dict[int, Asked] = {}  # by tick
        self.batches: list[Batch] = []  # whose gradients have come

    def take_turn(self, view: View) -> Array:
        if not self.training:
            return super().take_turn(view)
        context, step = self.context, self.context.tick * view.lanes
        action, chosen = self.explore(self.observation_of(view), step)
        self.log(exploration=self.exploration(step))
        rows = self.unmasked.observe(view).astype(np.float16 if self._sets else np.float32)
        whole = self.recording.add(context.tick, rows, action, self.has_choice(chosen))
        if self.hub and hub_can_answer(context):
            self._send_q_values(self.hub)
            if whole:
                self._offer(self.hub, *whole)
        return self.votes(action)

    def rewarded(self, reward: Array, next_view: View | None) -> None:
        """The hub gets the reward too."""

    def receive(self, message: Message) -> None:
        if message.topic == KEPT:
            episode = int(message.expect("episode", (), np.int64))
            kept = message.expect("kept", (self.train.lanes, self.scenario.episode_ticks), bool)
            if episode not in self.offered or not kept.any():
                return message.drop("stale")
            self.kept[episode] = tuple(each[kept] for each in self.offered.pop(episode))
            self.kept = _latest(self.kept, episode, window_episodes(self.scenario) + 1)
        elif message.topic == GRADIENTS:
            tick = int(message.expect("tick", (), np.int64))
            if tick not in self.asked:
                return message.drop("stale")
            slope = message.expect("slope", self.asked[tick].q.shape)
            self._take_gradients(self.asked.pop(tick), slope)
        return None

    def learn(self, step: int) -> None:
        for batch in self.batches:
            self.update(batch, self.train.learning_rate * annealing(self.train, step))
            self.updates += 1
        self.batches = []
        patience, now = patience_ticks(self.context), self.context.tick
        self.asked = _latest(self.asked, now, patience)
        ticks = self.scenario.episode_ticks
        self.offered = _latest(self.offered, now // ticks, patience // ticks + 3)

    def _offer(self, hub: str, rows: Array, action: Array, kept: Array) -> None:
        self.offered[self.context.tick // self.scenario.episode_ticks] = rows, action
        arrays = {"kept": kept}
        if self.Hub.wants_state:
            width = overview_width(self.scenario, self.inputs)
            arrays["state"] = rows[kept, :width].astype(np.float32)
        self.send(hub, KEPT, arrays, self.settings.codec)

    def _send_q_values(self, hub: str) -> None:
        held, *columns = draw(self.context, self.context.tick, self.kept)
        if held.any():
            rows, action = columns
            q = self.q_values(rows)[np.arange(len(rows)), action]
            self.asked[self.context.tick] = Asked(held, rows, action, q)
            arrays = {"q": q} if held.all() else {"q": q, "held": held}
            self.send(hub, Q_VALUES, arrays, self.settings.codec)

    def _take_gradients(self, asked: Asked, slope: Array) -> None:
        """Each becomes a target at which the mean squared error has that gradient.

        So a FAP whose weights have moved meanwhile does not correct the same error twice.
        """
        update_of = np.nonzero(asked.held)[0]
        for update in np.unique(update_of[slope != 0]):
            part = update_of == update
            target = asked.q[part] - slope[part] * np.float32(part.sum() / 2)
            self.batches.append(Batch(asked.rows[part], asked.action[part], target))


def _latest(numbered: dict[int, Any], newest: int, count: int) -> dict[int, Any]:
    return {number: each for number, each in numbered.items() if number > newest - count}
