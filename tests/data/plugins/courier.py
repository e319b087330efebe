"""An agent with settings, a torch optimiser and a curve of its own, which talks when scored too."""

import numpy as np
import torch

import fogran


@fogran.register("agent", "courier")
class Courier(fogran.Agent):
    class Settings(fogran.Settings):
        learning_rate: float = 0.01

    def __init__(self):
        self.guess = torch.nn.Linear(1, 1)  # of the reward, from the step's number
        self.optimiser = torch.optim.Adam(self.guess.parameters(), self.settings.learning_rate)
        self.heard, self.step = 0, 0

    def act(self, view):
        heard, self.heard, self.step = self.heard, 0, view.t
        self.send(self.neighbours, "load", {"load": view.loads[:, view.fap]})
        strongest = view.strength[np.arange(view.lanes), :, view.order[:, view.t]].argmax(axis=1)
        return (strongest == view.fap) & (heard > 0)

    def receive(self, message):
        self.heard += 1

    def rewarded(self, reward, next_view):
        loss = (self.guess(torch.tensor([float(self.step)])) - float(reward.mean())).square().sum()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.updates += 1
        self.log(error=loss)
