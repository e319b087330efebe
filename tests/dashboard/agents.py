"""Agents with no replay buffer and no Q-values, whose names try the page."""

from types import SimpleNamespace

import numpy as np
from torch import nn

import fogran


@fogran.register("agent", "gossip")
class Gossip(fogran.Agent):
    class Settings(fogran.Settings):
        threshold: float = 1.0

    def act(self, view):
        for peer in self.neighbours:
            self.send(peer, "loads", {"load": view.load})
        self.log(mean_load=view.load.mean())
        return view.trial.feasible & (view.margin > self.settings.threshold)

    def receive(self, message):
        pass


@fogran.register("agent", "reporter")
class Reporter(fogran.Agent):
    """Its topics and curves are named after members of every JavaScript object."""

    class Hub(fogran.Hub):
        def __init__(self):
            self.critic = nn.Linear(5, 1)

        def receive(self, message):
            self.log(heard=1)

    def __init__(self):
        self.body = nn.Sequential(nn.Conv1d(2, 3, 5), nn.ReLU(), nn.LayerNorm(3))
        self.first = self.body[0]
        self.parts = SimpleNamespace(heads={"left": [nn.GRUCell(3, 4, bias=False)]})

    def act(self, view):
        self.seen = view
        self.send(self.hub, "constructor", {"load": view.load})
        if self.training:
            self.send(self.hub, "my_big.topic", {"filler": np.ones(5000, np.float32)})
        self.log(toString=self.index, refused_by_me=2, __proto__=3)
        return view.trial.feasible

    def weights(self):
        return {}
