"""An agent plug-in: REINFORCE in torch, where neighbours average their gradients.

fogran run --plugin examples/gradient_sharing.py --set train.algorithm=gradient-sharing \
    --out runs/sharing
"""

import numpy as np
import torch
from torch import nn

import fogran


@fogran.register("agent", "gradient-sharing")
class GradientSharing(fogran.Agent):
    problem = "association"

    class Settings(fogran.Settings):
        learning_rate: float = 0.03
        share: bool = True

    def __init__(self):
        # torch's generator is this agent's own. With one seed for all, the networks start alike.
        torch.manual_seed(self.scenario.seed)
        self.policy = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 1))
        torch.manual_seed(self.rng.integers(2**63))
        self.optimiser = torch.optim.Adam(self.policy.parameters(), self.settings.learning_rate)
        self.episode = []  # (features, feasible, vote) of each step
        self.rewards = []
        self.peers_gradients = []

    def act(self, view):
        snr = view.presented(view.strength[:, self.index]) * view.transmit_w[self.index]
        columns = (
            np.log10(view.margin).clip(-2, 2),
            np.log10(snr / view.noise_w) / 2 - 2,
            view.load / view.antennas[self.index],
            np.full(view.lanes, view.t / view.ues),
        )
        features = torch.tensor(np.stack(columns, axis=1), dtype=torch.float32)
        feasible = torch.tensor(view.trial.feasible)
        with torch.no_grad():
            yes = self.policy(features)[:, 0].sigmoid()
        if not self.training:
            return feasible & (yes > 0.5)
        vote = feasible & (torch.rand(view.lanes) < yes)
        self.episode.append((features, feasible, vote))
        self.log(yes_share=vote.float().mean())
        return vote

    def rewarded(self, reward, next_view):
        self.rewards.append(torch.tensor(reward))
        if next_view is None:
            self.update()
            self.episode, self.rewards, self.peers_gradients = [], [], []

    def receive(self, message):
        size = sum(each.numel() for each in self.policy.parameters())
        self.peers_gradients.append(torch.tensor(message.expect("gradient", (size,))))

    def update(self):
        features, feasible, vote = map(torch.stack, zip(*self.episode, strict=True))  # [K, N, ...]
        returns = torch.stack(self.rewards).flip(0).cumsum(0).flip(0)
        advantage = returns - returns.mean(dim=1, keepdim=True)  # over the other lanes
        votes = torch.distributions.Bernoulli(logits=self.policy(features)[..., 0])
        loss = -(votes.log_prob(vote.float()) * advantage * feasible).mean()

        parameters = list(self.policy.parameters())
        own = nn.utils.parameters_to_vector(torch.autograd.grad(loss, parameters))
        if self.settings.share:
            self.send(self.neighbours, "gradients", {"gradient": own}, codec="float16")
        mean = torch.stack([own, *self.peers_gradients]).mean(dim=0)  # theirs are an episode old
        sizes = [each.numel() for each in parameters]
        for parameter, gradient in zip(parameters, mean.split(sizes), strict=True):
            parameter.grad = gradient.view_as(parameter)
        self.optimiser.step()
        self.updates += 1
