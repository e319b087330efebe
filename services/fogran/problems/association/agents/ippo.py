"""Independent PPO (de Witt et al. 2020): each FAP has a policy and a critic, and sends nothing."""

from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from fogran.arrays import Array, Weights
from fogran.errors import InputError
from fogran.learning.devices import prepare_torch
from fogran.learning.networks import descend
from fogran.learning.ppo import advantages, minibatches, ppo_loss
from fogran.plugins import lookup
from fogran.problems.association.agents.dqn import LARGEST_NORM
from fogran.problems.association.agents.encodings import encoding_of
from fogran.problems.association.agents.episodes import Recording, require_time_to_learn
from fogran.problems.association.agents.learner import annealing
from fogran.problems.association.agents.set_network import SOFTNESS, SetNetwork
from fogran.problems.association.features.sets import sets_of
from fogran.problems.association.game.view import View
from fogran.runtime.agent import Agent, Participant, Settings
from fogran.runtime.tensors import load_into, weights_of


class PpoSettings(Settings):
    epochs: int = Field(2, ge=1, le=1000, description="Passes over each episode's decisions.")
    minibatches: int = Field(4, ge=1, le=1000, description="Updates in each pass.")
    policy_learning_rate: float = Field(3e-3, gt=0, le=10, description="Adam's, at the start.")
    critic_learning_rate: float = Field(4e-3, gt=0, le=10, description="Adam's, at the start.")
    clip: float = Field(0.2, gt=0, le=1, description="PPO's bound ε on the ratio of chances.")
    gae_lambda: float = Field(0.7, ge=0, le=1, description="1 is the whole episode's return.")
    entropy_weight: float = Field(0.01, ge=0, le=100, description="Of the bonus for entropy.")
    logit_scale: float = Field(5, gt=0, le=1000, description="Log odds for each unit of output.")


class Rollout(NamedTuple):
    """One episode in every lane. Its n decisions are in the order of `reward[chose]`."""

    episode: int
    reward: Array  # [lanes, steps]
    chose: Array  # bool [lanes, steps]: where the action mask left a choice
    rows: Array  # [n, D]
    yes: Array  # bool [n]
    logit: Array  # [n]: the log odds of yes, as played


Minibatch = tuple[Array, tuple[Any, ...]]  # the numbers of its decisions, and their `prepared` rows


def new_network(owner: Participant, purpose: str) -> nn.Module:
    """`train.network`: rows [n, D] -> [n, 2], for no and yes."""
    train, inputs = owner.scenario.train, len(encoding_of(owner.scenario).names)
    return lookup("network", train.network)(
        train, inputs, owner.context.stream(purpose, owner.index)
    )


def prepared(rows: Array, network: nn.Module) -> tuple[Any, ...]:
    """The arguments of a network of this kind. Sets are then worked out once for all epochs."""
    tensor = torch.tensor(rows, device=next(network.parameters()).device)
    return (tensor, sets_of(rows)) if isinstance(network, SetNetwork) else (tensor,)


def state_values(outputs: Tensor) -> Tensor:
    """[n, 2] -> [n]. With `sets`, this is the soft maximum over all the sets of a decision."""
    return SOFTNESS * (outputs / SOFTNESS).logsumexp(1)


class Ppo(Agent):
    """The policy's half. A subclass says where the values of its decisions come from."""

    Settings = PpoSettings
    problem = "association"
    plays_alone = must_update = True

    @classmethod
    def check(cls, scenario: Any) -> None:
        require_time_to_learn(scenario, "PPO")
        if scenario.train.actions != 2:
            raise InputError("PPO chooses between no and yes; set train.actions=2")

    def __init__(self) -> None:
        self.device, self.encoding = prepare_torch(self.scenario.train), encoding_of(self.scenario)
        self.policy = new_network(self, "policy weights").to(self.device)
        self.optimiser = torch.optim.Adam(self.policy.parameters(), fused=True)
        self.recording = Recording(self.scenario.episode_ticks)
        self.latest: tuple[Array, ...] | None = None  # the step that awaits its reward
        self.rollouts: list[Rollout] = []  # those not yet learned from

    def act(self, view: View) -> Array:
        rows = self.encoding.observe(view)
        chose, logit = self.encoding.has_choice(rows), np.zeros(view.lanes, np.float32)
        if chose.any():
            with torch.no_grad():
                logit[chose] = self._logits(self.tensor(rows[chose])).numpy(force=True)
        if not self.training:
            return logit > 0
        yes = chose & (self.rng.logistic(size=view.lanes) < logit)
        self.latest = chose, rows, yes, logit
        return yes

    def rewarded(self, reward: Array, next_view: View | None) -> None:
        tick, latest, self.latest = self.context.reward_tick, self.latest, None
        if latest and (whole := self.recording.add(tick, reward, *latest)):
            rewards, chose, *rest = whole
            episode = tick // self.scenario.episode_ticks
            self.played(Rollout(episode, rewards, chose, *(each[chose] for each in rest)))

    def played(self, rollout: Rollout) -> None:
        self.rollouts.append(rollout)

    def advantages(self, rollout: Rollout, values: Array) -> Array:
        discount, gae_lambda = self.scenario.train.discount, self.settings.gae_lambda
        return advantages(rollout.reward, rollout.chose, values, discount, gae_lambda)

    def minibatches(self, rollout: Rollout) -> list[Minibatch]:
        parts = minibatches(len(rollout.rows), self.settings.minibatches, self.rng)
        return [(part, prepared(rollout.rows[part], self.policy)) for part in parts]

    def improve(self, rollout: Rollout, parts: list[Minibatch], advantage: Array) -> None:
        settings, train = self.settings, self.scenario.train
        if len(advantage) > 1:
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-6)
        rate = settings.policy_learning_rate * annealing(train, self.context.tick * train.lanes)
        columns = self.tensor(np.stack([rollout.logit, rollout.yes, advantage]))
        for part, inputs in parts * settings.epochs:
            logit, (played, yes, gain) = self._logits(*inputs), columns[:, part]
            loss = ppo_loss(logit, played, yes, gain, settings.clip, settings.entropy_weight)
            self.log(policy_loss=descend(self.optimiser, loss, rate, LARGEST_NORM))
            self.updates += 1

    def weights(self) -> Weights:
        return weights_of(self.policy)

    def load_weights(self, weights: Weights) -> None:
        load_into(self.policy, weights)

    def input_names(self) -> list[str]:
        return list(self.encoding.names)

    def tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def _logits(self, *inputs: Any) -> Tensor:
        return self.settings.logit_scale * self.policy(*inputs).diff()[:, 0]


class Ippo(Ppo):
    def __init__(self) -> None:
        super().__init__()
        self.critic = new_network(self, "critic weights").to(self.device)
        self.critic_optimiser = torch.optim.Adam(self.critic.parameters(), fused=True)

    def learn(self, step: int) -> float | None:
        if not self.rollouts or not len((rollout := self.rollouts.pop()).rows):
            return None
        parts, values = self.minibatches(rollout), np.zeros_like(rollout.logit)
        with torch.no_grad():
            for part, inputs in parts:
                values[part] = state_values(self.critic(*inputs)).numpy(force=True)
        advantage = self.advantages(rollout, values)
        self.improve(rollout, parts, advantage)
        target, losses, train = self.tensor(values + advantage), [], self.scenario.train
        rate = self.settings.critic_learning_rate * annealing(train, step - train.lanes)
        for part, inputs in parts * self.settings.epochs:
            loss = nn.functional.mse_loss(state_values(self.critic(*inputs)), target[part])
            losses.append(descend(self.critic_optimiser, loss, rate, LARGEST_NORM))
        return float(np.mean(losses))
