"""An agent for either problem, with all that could make a run differ between modes or on resuming.

Its votes depend on its messages, its hub, torch's global generator and its optimiser.
"""

from collections import deque

import numpy as np
import torch
from torch import nn

import fogran


@fogran.register("agent", "talker")
class Talker(fogran.Agent):
    class Hub(fogran.Hub):
        def __init__(self):
            self.total = torch.randn(3)

        def receive(self, message):
            self.total = 0.9 * self.total + torch.tensor(message.expect("hidden", (3,)))
            self.send(message.sender, "totals", {"hidden": self.total.tanh()})

        def rewarded(self, reward, next_view):
            self.log(hub_reward=reward.mean())

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.net = nn.Sequential(nn.LazyLinear(3), nn.Dropout(0.2), nn.Tanh())
        self.head = self.optimiser = None  # made at the first view, which gives their size
        self.latest = {}  # by (sender, topic)
        self.views = deque(maxlen=2)

    def seen(self, view):
        values = view.observation if hasattr(view, "observation") else view.loads
        return torch.tensor(values, dtype=torch.float32)

    def act(self, view):
        self.views.append(view)
        hidden = self.net(self.seen(self.views[0]) + self.seen(view))
        subchannels = getattr(self.scenario.network, "subchannels", 0)
        if self.head is None:
            self.head = nn.Linear(3, subchannels or 1)
            self.optimiser = torch.optim.Adam([*self.net.parameters(), *self.head.parameters()])
        self.send([*self.neighbours, self.hub], "hidden", {"hidden": hidden.mean(dim=0)})
        told = sum((each.arrays["hidden"] for each in self.latest.values()), np.zeros(3, "f"))
        chance = self.head(hidden + torch.tensor(told)).sigmoid()
        votes = torch.rand(chance.shape) < chance
        return votes if subchannels else votes[:, 0]

    def receive(self, message):
        self.latest[message.sender, message.topic] = message

    def rewarded(self, reward, next_view):
        guess = self.head(self.net(self.seen(self.views[-1])))[:, 0]
        (guess - torch.tensor(reward)).square().mean().backward()

    def learn(self, step):
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.updates += 1
        if step > self.scenario.train.steps // 2:
            self.log(late_bias=self.head.bias[0])
