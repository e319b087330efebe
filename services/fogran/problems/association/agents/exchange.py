"""A learner's experience: its own tuples, what it sends its neighbours, and what it takes in."""

from typing import TYPE_CHECKING

import numpy as np

from fogran.arrays import Array, State, Weights
from fogran.learning.sharing import Offer, Strategy
from fogran.plugins import lookup
from fogran.problems.association.agents.trajectory import NewTuples, Trajectory
from fogran.runtime.context import Context, Message
from fogran.scenario.backhaul import Exchange

if TYPE_CHECKING:
    from fogran.problems.association.agents.learner import BaseLearner

EXPERIENCE, WEIGHTS = "experience", "weights"


class Exchanger:
    """`learners` are the neighbours that can use its tuples, and `twins` those that can also use
    its weights."""

    def __init__(
        self, context: Context, learner: "BaseLearner", learners: list[str], twins: list[str]
    ) -> None:
        self._context, self._learner, self._scenario = context, learner, context.scenario
        self._learners, self._twins = learners, twins
        self.trajectory = Trajectory(context.scenario)
        self._rng = context.stream("strategy", context.index)
        self._strategy = self._built(context.scenario.exchange)
        self._models: list[Weights] = []  # those that came in this turn

    def rewarded(self, reward: Array, next_observation: Array | None) -> None:
        if new := self.trajectory.rewarded(reward, next_observation):
            usable = self._learner.replay.usable(new.batch.observation)
            self._learner.remember(new.batch, self._context.index, own=True)
            if self._learner.shares and self._learners and usable.any():
                self._context.usable_tuples += int(usable.sum()) * len(self._learners)
                self._send_tuples(new, np.flatnonzero(usable))

    def send_weights(self) -> None:
        strategy = self._current_strategy()
        due = (self._context.tick + 1) % strategy.settings.weights_ticks == 0
        if due and strategy.sends_weights and self._learner.shares:
            weights = self._learner.trained_weights().items()
            # As vectors: a scale for each column of each matrix would cost more than it gains.
            flat = {name: values.ravel() for name, values in weights}
            self._context.send(self._twins, WEIGHTS, flat, strategy.settings.codec)

    def receive(self, message: Message) -> None:
        if message.topic == EXPERIENCE:
            self._take_tuples(message)
        elif message.topic == WEIGHTS:
            self._models.append(
                {
                    name: message.expect(name, (own.size,), own.dtype).reshape(own.shape)
                    for name, own in self._learner.trained_weights().items()
                }
            )

    def average_models(self) -> None:
        """Average the learner's model with those that came in this turn, all with equal weight."""
        if not self._models:
            return
        own = self._learner.trained_weights()
        models, self._models = [own, *self._models], []
        self._learner.load_trained_weights(
            {
                name: np.mean([each[name] for each in models], axis=0).astype(own[name].dtype)
                for name in own
            }
        )

    def state(self) -> State:
        return {
            "settings": self._strategy.settings.model_dump(),
            "strategy": self._strategy.state(),
            "rng": self._rng.bit_generator.state,
            "trajectory": self.trajectory.state(),
        }

    def restore(self, state: State) -> None:
        self._strategy = self._built(Exchange(**state["settings"]))
        self._strategy.restore(state["strategy"])
        self._rng.bit_generator.state = state["rng"]
        self.trajectory.restore(state["trajectory"])

    def _built(self, settings: Exchange) -> Strategy:
        return lookup("strategy", settings.strategy)(settings, self._rng)

    def _current_strategy(self) -> Strategy:
        settings = self._context.exchange
        if settings and settings != self._strategy.settings:
            self._strategy = self._built(settings)
        return self._strategy

    def _send_tuples(self, new: NewTuples, usable: Array) -> None:
        """`usable` lists the rows that a receiver would train on. No other is offered."""
        context, strategy = self._context, self._current_strategy()
        codec, tick_s = strategy.settings.codec, self._scenario.runtime.tick_s
        offered = new.batch[usable]
        offer = Offer(
            offered,
            context.lanes,
            new.ticks * tick_s,
            surprise=lambda: self._learner.surprise(offered),
            size_bytes=lambda chosen: context.size_bytes(self._arrays(new, usable[chosen]), codec),
        )
        if len(rows := usable[strategy.choose(offer)]):
            age_ticks = context.tick - new.first_tick - (rows // context.lanes).mean()
            arrays = self._arrays(new, rows)
            context.send(self._learners, EXPERIENCE, arrays, codec, len(rows), age_ticks * tick_s)

    def _take_tuples(self, message: Message) -> None:
        train, episode_ticks = self._scenario.train, self._scenario.episode_ticks
        one_step = train.returns == "one-step"
        first_tick = int(message.expect("tick", (), np.int64))
        sent = message.expect("sent", (None, train.lanes), bool)
        shape = int(sent.sum()), self._learner.inputs
        observation, following = self._learner.encoding.unpack(message), None
        action = message.expect("a", shape[:1], np.uint8)
        if one_step and (first_tick + 1) % episode_ticks:
            following = message.expect("o2", shape)
        if message.sender not in self._context.neighbours:  # a hub has no steps of its own
            return message.drop("malformed")
        if not len(action) or len(sent) > (1 if one_step else episode_ticks):
            return message.drop("malformed")
        if action.max() >= train.actions or len(observation) != len(action):
            return message.drop("malformed")
        if (targets := self.trajectory.targets(first_tick, len(sent))) is None:
            return message.drop("stale")
        batch = self.trajectory.batch(observation, action, targets[sent.ravel()], following)
        source = self._scenario.agent_names.index(message.sender)
        return self._learner.remember(batch, source, own=False)

    def _arrays(self, new: NewTuples, rows: Array) -> dict[str, Array]:
        """Tuples as a message. Rewards are left out, since every FAP gets the same ones."""
        batch, sent = new.batch[rows], np.zeros(len(new.batch), bool)
        sent[rows] = True
        arrays = {
            "tick": np.array(new.first_tick, np.int64),
            "sent": sent.reshape(new.ticks, -1),  # [ticks, lanes]
            **self._learner.encoding.pack(batch.observation),
            "a": batch.action,
        }
        if batch.next_observation is not None and batch.done is not None and not batch.done.any():
            arrays["o2"] = batch.next_observation
        return arrays
