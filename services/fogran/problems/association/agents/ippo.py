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
from fogran.problems.association.agents.set_network import SOFTNESS
from fogran.problems.association.game.view import View
from fogran.runtime.agent import Agent, Participant, Settings
from fogran.runtime.tensors import load_into, weights_of


class PpoSettings(Settings):
    epochs: int = Field(3, ge=1, le=1000, description="Passes over each episode's decisions.")
    minibatches: int = Field(3, ge=1, le=1000, description="Updates in each pass.")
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


def new_network(owner: Participant, purpose: str) -> nn.Module:
    """`train.network`: rows [n, D] -> [n, 2], for no and yes."""
    train, inputs = owner.scenario.train, len(encoding_of(owner.scenario).names)
    return lookup("network", train.network)(
        train, inputs, owner.context.stream(purpose, owner.index)
    )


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

    def improve(self, rollout: Rollout, advantage: Array, step: int) -> None:
        if not len(advantage):
            return
        settings = self.settings
        if len(advantage) > 1:
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-6)
        rate = settings.policy_learning_rate * annealing(self.scenario.train, step)
        for part in minibatches(len(advantage), settings.epochs, settings.minibatches, self.rng):
            columns = rollout.rows, rollout.logit, rollout.yes, advantage
            rows, *played = (self.tensor(each[part]) for each in columns)
            loss = ppo_loss(self._logits(rows), *played, settings.clip, settings.entropy_weight)  # type: ignore[call-arg]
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

    def _logits(self, rows: Tensor) -> Tensor:
        return self.settings.logit_scale * self.policy(rows).diff()[:, 0]


class Ippo(Ppo):
    def __init__(self) -> None:
        super().__init__()
        self.critic = new_network(self, "critic weights").to(self.device)
        self.critic_optimiser = torch.optim.Adam(self.critic.parameters(), fused=True)

    def learn(self, step: int) -> float | None:
        if not self.rollouts or not len((rollout := self.rollouts.pop()).rows):
            return None
        settings, rows = self.settings, self.tensor(rollout.rows)
        with torch.no_grad():
            values = state_values(self.critic(rows)).numpy(force=True)
        advantage = self.advantages(rollout, values)
        self.improve(rollout, advantage, step)
        target, losses = self.tensor(values + advantage), []
        rate = settings.critic_learning_rate * annealing(self.scenario.train, step)
        for part in minibatches(len(rows), settings.epochs, settings.minibatches, self.rng):
            loss = nn.functional.mse_loss(state_values(self.critic(rows[part])), target[part])
            losses.append(descend(self.critic_optimiser, loss, rate, LARGEST_NORM))
        return float(np.mean(losses))
