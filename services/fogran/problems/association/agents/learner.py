"""An agent over flat features, which supplies all but the learning itself."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator

from fogran.arrays import Array, State, Weights
from fogran.learning.batch import Batch
from fogran.learning.losses import double_dqn_target, td_error
from fogran.learning.replay import Replay
from fogran.plugins import lookup
from fogran.problems.association.agents.encodings import Encoding, Features
from fogran.problems.association.agents.exchange import Exchanger
from fogran.problems.association.game.view import View
from fogran.problems.association.settings.training import Training
from fogran.runtime.agent import Agent
from fogran.runtime.context import Context, Message
from fogran.streams import stream

# Each action's chance of a yes vote, by `train.actions`.
ACTIONS = {2: {"no": 0.0, "yes": 1.0}, 4: {"skip": 0.0, "no": 0.0, "maybe": 0.5, "yes": 1.0}}
SLOWEST = 0.01  # of the learning rate: where annealing ends, and the rate once training is over


def annealing(train: Training, step: int) -> float:
    """The share of a learning rate that is left at this step."""
    return max(1 - step / train.steps if train.anneal else float(step <= train.steps), SLOWEST)


def times_due(train: Training, period_steps: float, step: int) -> int:
    """How many multiples of the period the tick that ends at `step` has reached."""
    return math.floor(step / period_steps) - math.floor((step - train.lanes) / period_steps)


class BaseLearner(Agent, ABC):
    """Exploration, replay, the update schedule and exchange, all as the scenario sets them.

    A subclass writes `q_values` and `update`, and keeps its arrays in `self.parameters` or in
    torch modules (or else overrides `weights` and `load_weights`).
    """

    shares: ClassVar[bool] = True  # whether it exchanges experience
    starts_alike: ClassVar[bool] = False  # whether all FAPs draw the same first weights
    problem = "association"
    plays_alone = must_update = True

    _exchanger: Exchanger
    _scoring_rng: Any
    _observed: Array | None  # the features of this turn's view, if the reward came with it

    def __init__(self, train: Training, inputs: int, rng: Generator, init_rng: Generator) -> None:
        self.train, self.inputs, self.rng, self.updates = train, inputs, rng, 0
        self.encoding: Encoding = (features := Features(train))
        self._shortlist = features.masks
        one_step = train.returns == "one-step"  # then a forced step still passes value along
        useful = self.has_choice if self._shortlist and not one_step else None
        self.replay = Replay(train.replay_steps, inputs, one_step, useful)
        self.parameters: dict[str, Array] = {}
        self._yes_chance = np.array(list(ACTIONS[train.actions].values()))

    @classmethod
    def check(cls, scenario: Any) -> None:
        if cls.must_update:
            scenario.first_update_tick()

    @classmethod
    def reads_sets(cls, scenario: Any) -> bool:
        """Whether its observations are rows of measurements, and not flat features."""
        return False

    @classmethod
    def for_node(cls, context: Context, *arguments: Any) -> Self:
        self = super().for_node(context, *cls.init_arguments(context))
        self._observed = None
        if context.training:
            team = context.team
            classes = {name: team.class_of(name) for name in context.neighbours}
            learners = [
                name
                for name, other in classes.items()
                if issubclass(other, BaseLearner)
                and other.shares
                and other.reads_sets(context.scenario) == cls.reads_sets(context.scenario)
            ]
            twins = [name for name in learners if team.algorithms[name] == context.algorithm]
            self._exchanger = Exchanger(context, self, learners, twins)
        else:
            self._scoring_rng = stream(context.scenario.evaluation.seed, "policy")
        return self

    @classmethod
    def init_arguments(cls, context: Context) -> tuple[Any, ...]:
        """Those of `__init__`. `init_rng` is for the initial weights alone."""
        scenario, fap = context.scenario, context.index
        # Averaging is meaningful only for models that start alike, as in federated averaging.
        averaged = context.training and lookup("strategy", scenario.exchange.strategy).sends_weights
        return (
            scenario.train,
            len(lookup("observation", scenario.train.observation).features),
            stream(scenario.seed, "learner", fap),
            stream(scenario.seed, "weights", 0 if averaged or cls.starts_alike else fap),
        )

    def observation_of(self, view: View) -> Array:
        """float32 [L, D]"""
        return self.encoding.observe(view)

    def receive(self, message: Message) -> None:
        if self._context.training:
            self._exchanger.receive(message)

    def rewarded(self, reward: Array, next_view: View | None) -> None:
        self._exchanger.average_models()
        self._observed = None if next_view is None else self.observation_of(next_view)
        self._exchanger.rewarded(reward, self._observed)

    def take_turn(self, view: View) -> Array:
        context = self._context
        observation = self.observation_of(view) if self._observed is None else self._observed
        self._observed = None
        if not context.training:
            # The FAPs take their draws in turn from one stream, as a central policy would.
            draws = self._scoring_rng.bit_generator
            draws.advance(view.fap * view.lanes)
            votes = self.greedy_votes(observation, self._scoring_rng)
            draws.advance((view.faps - 1 - view.fap) * view.lanes)
            return votes
        self._exchanger.average_models()
        self._exchanger.send_weights()
        step = context.tick * view.lanes
        action, kept = self.explore(observation, step)
        self._exchanger.trajectory.acted(context.tick, kept, action)
        context.log(exploration=self.exploration(step))
        return self.votes(action)

    def input_names(self) -> list[str]:
        return list(self.encoding.names)

    def values_of(self, observation: Array) -> tuple[list[str], Array, bool]:
        """For `POST q-values`: the actions, their values for [D], and whether there is a choice."""
        rows = observation[None]
        return self.describe()["actions"], self.q_values(rows)[0], bool(self.has_choice(rows)[0])

    @abstractmethod
    def q_values(self, observation: Array) -> Array:
        """[L, D] -> [L, A]"""

    @abstractmethod
    def update(self, batch: Batch, learning_rate: float) -> float:
        """Move Q(observation, action) towards `self.targets(batch)`, and give the loss."""

    def target_q_values(self, observation: Array) -> Array:
        """The values of next observations. Override it to use a target network."""
        return self.q_values(observation)

    def has_choice(self, observation: Array) -> Array:
        """bool [L]. Off the shortlist, the action is always 0."""
        return self.encoding.has_choice(observation)

    def targets(self, batch: Batch) -> Array:
        following, done = batch.next_observation, batch.done
        if following is None or done is None:
            return batch.reward
        next_q = self.q_values(following), self.target_q_values(following)
        if self._shortlist:
            next_q[0][~self.has_choice(following), 1:] = -np.inf
        return double_dqn_target(batch.reward, done, self.train.discount, *next_q)

    def act(self, observation: Array, step: int) -> Array:
        """[L, D] -> exploring actions [L]. `step` counts the steps so far over all lanes."""
        lanes, actions = len(observation), self.train.actions
        temperature = self._falling(self.train.temperature, step)
        # With this noise, the argmax is a Boltzmann draw.
        noise = temperature and temperature * self.rng.gumbel(size=(lanes, actions))
        epsilon, draw = self._falling(self.train.epsilon, step), self.rng.random(lanes)
        uniform = draw < epsilon
        action = np.zeros(lanes, np.uint8)
        if np.count_nonzero(uniform) < lanes:
            action[:] = (self._q_of_choices(observation) + noise).argmax(axis=1)
        action[uniform] = draw[uniform] / epsilon * actions
        return action * self.has_choice(observation)

    def explore(self, observation: Array, step: int) -> tuple[Array, Array]:
        """The actions, and the observations to keep with them as tuples."""
        return np.asarray(self.act(observation, step), np.uint8), observation

    def votes(self, action: Array) -> Array:
        return self._votes(action, self.rng)

    def greedy_votes(self, observation: Array, rng: Generator) -> Array:
        action = self._q_of_choices(observation).argmax(axis=1)
        return self._votes(action * self.has_choice(observation), rng)

    def exploration(self, step: int) -> float:
        """ε: the chance of a uniform action."""
        return self._falling(self.train.epsilon, step)

    def remember(self, batch: Batch, source: int, own: bool) -> None:
        self.replay.add(batch, source, own)

    def learn(self, step: int) -> float | None:
        train = self.train
        due = self.times_due(train.update_steps, step)
        if not due or step < train.warmup_steps or not self.replay.own_tuples:
            return None
        learning_rate, loss = train.learning_rate * annealing(train, step), 0.0
        for _ in range(due):
            batch = self.replay.sample(train.batch, self.rng, train.include_newest)
            loss += self.update(batch, learning_rate)
            self.updates += 1
        return loss / due

    def times_due(self, period_steps: float, step: int) -> int:
        return times_due(self.train, period_steps, step)

    def surprise(self, batch: Batch) -> Array:
        one_step = batch.done is not None
        q = (self.q_values if one_step else self._q_of_choices)(batch.observation)
        error = td_error(q, batch.action, self.targets(batch))
        return np.abs(error) * (self.has_choice(batch.observation) | one_step)

    def weights(self) -> dict[str, Array]:
        return super().weights() | {name: array.copy() for name, array in self.parameters.items()}

    def load_weights(self, weights: dict[str, Array]) -> None:
        for name, array in self.parameters.items():
            array[...] = weights[name]
        if weights.keys() - self.parameters.keys():  # those of its torch modules
            super().load_weights(weights)

    def trained_weights(self) -> Weights:
        """Those that updates move and peers average, where `weights` gives others to be scored."""
        return self.weights()

    def load_trained_weights(self, weights: Weights) -> None:
        self.load_weights(weights)

    def state(self) -> State:
        """A checkpoint also keeps what the learner holds, as it does for any agent."""
        return {"weights": self.weights()}

    def restore(self, state: State) -> None:
        self.load_weights(state["weights"])

    def describe(self) -> dict[str, Any]:
        return {
            "layers": [self.inputs, self.train.actions],
            "parameters": sum(array.size for array in self.weights().values()),
            "actions": list(ACTIONS[self.train.actions]),
        }

    def replay_summary(self, samples: int) -> dict[str, Any]:
        return self.replay.summary(samples)

    def _q_of_choices(self, observation: Array) -> Array:
        """Q-values, but zeros where there is no choice, which in a large network is most rows."""
        if not self._shortlist:
            return self.q_values(observation)
        q = np.zeros((len(observation), self.train.actions), np.float32)
        if len(rows := np.flatnonzero(self.has_choice(observation))):
            q[rows] = self.q_values(observation[rows])
        return q

    def _votes(self, action: Array, rng: Generator) -> Array:
        return rng.random(len(action)) < self._yes_chance[action]

    def _falling(self, ends: tuple[float, float], step: int) -> float:
        progress = min(step / (self.train.steps * self.train.explore_share), 1)
        return ends[0] * (1 - progress) + ends[1] * progress
