"""What researchers' agents hold comes back in a new agent, or is refused aloud."""

import enum
import logging
import random
from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
import torch
from scipy.stats.qmc import Halton
from torch import nn

import fogran
from fogran.runtime.context import Misuse
from fogran.runtime.memory import capture, recall
from fogran.storage.state import pack_state, unpack_state

Renamed = namedtuple("Transition", "seen reward")


class Step(NamedTuple):
    seen: np.ndarray
    reward: float


@dataclass(frozen=True, slots=True)
class Slotted:
    count: int


@dataclass
class Tree:
    children: list


class Window(list):
    pass


class Phase(enum.Enum):
    EARLY, LATE = 1, 2


class Counting(nn.Linear):
    calls = 0

    def forward(self, values):
        self.calls += 1
        return super().forward(values) / self.calls


class Holder(fogran.Agent):
    _context = SimpleNamespace()

    def __init__(self, build=vars):
        build(self)


def restored(old, build=vars, scoring=False):
    new = Holder(build)
    recall(new, unpack_state(pack_state(capture(old))), scoring)
    return new


@pytest.mark.parametrize(
    "value",
    [
        {(1, "a"): [2.5, float("inf")], frozenset({3}): {"$array": None}, np.int64(4): 1j},
        deque([Step(np.arange(3), 1.0), Renamed(2, 3)], maxlen=2),
        [Slotted(3), Tree([Tree([])]), Phase.LATE, SimpleNamespace(a={1, 2}), Window([1])],
        [Counter("aab"), defaultdict(list, a=[1]), torch.Size([2]), torch.device("cpu")],
        [np.array(["ab"]), np.array([(1, [2, 3])], "i2, 2f4"), np.array([None, Slotted(1)])],
        [np.arange(6.0).reshape(2, 3).T[::-1], np.zeros((0, 2)), np.array(1), np.float32(2)],
        [torch.ones(2, dtype=torch.bfloat16), torch.tensor([True]), torch.zeros(0), torch.eye(2).T],
        fogran.Message("fap-1", "loads", {"load": np.arange(2)}, 0.001, 7),
    ],
)
def test_data_comes_back_with_its_types(value):
    old = Holder()
    old.value = value
    again = restored(old).value
    assert repr(again) == repr(value) and again is not value


def test_generators_go_on_where_they_were():
    old = Holder()
    old.all = np.random.default_rng(1), np.random.RandomState(2), random.Random(3)
    old.own = torch.Generator().manual_seed(4)

    def draws(agent):
        return [each.random() for each in agent.all], torch.rand(1, generator=agent.own).item()

    draws(old)
    assert draws(restored(old)) == draws(old)


@pytest.mark.parametrize("zeros", [np.zeros, torch.zeros])
def test_memory_is_shared_exactly_where_it_was(zeros):
    def build(agent):
        agent.flat, agent.online = zeros(4), zeros(2)
        agent.part, agent.target, agent.best = agent.flat[:2], agent.online, agent.online[:]

    old = Holder(build)
    old.online = old.online + 1
    old.best = old.best + 2
    old.late, old.same = old.flat[1::2], old.flat
    new = restored(old, build)
    new.flat += 5
    assert new.same is new.flat and new.part.tolist() == new.late.tolist() == [5, 5]
    assert [each.tolist() for each in (new.target, new.online, new.best)] == [
        [value] * 2 for value in range(3)
    ]


def eager(agent):
    agent.optimiser = None  # so it is met before its module
    agent.net = nn.Sequential(Counting(3, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(4, 1))
    agent.optimiser = torch.optim.Adam(agent.net.parameters(), 0.1)
    agent.scheduler = torch.optim.lr_scheduler.LambdaLR(agent.optimiser, lambda step: 0.9**step)


def late(agent):
    agent.net = nn.Sequential(Counting(3, 4), nn.ReLU(), nn.Linear(4, 1))
    agent.optimiser = torch.optim.SGD(agent.net.parameters(), 0.1, momentum=0.9)


def lazy(agent):
    agent.net = nn.LazyLinear(1)
    agent.optimiser = torch.optim.Adam(agent.net.parameters(), 0.1)


def recurrent(agent):
    agent.net = nn.GRU(3, 2)
    agent.optimiser = torch.optim.RMSprop(agent.net.parameters())


def train(agent, steps):
    """Gradients build up over two steps, so a stop can fall between them."""
    losses = []
    for step in steps:
        loss = agent.net(torch.arange(6.0).view(2, 3).sin() * step)[0].square().mean()
        loss.backward()
        losses.append(loss.item())
        if step % 2 == 0:
            agent.optimiser.step()
            agent.optimiser.zero_grad()
            if hasattr(agent, "scheduler"):
                agent.scheduler.step()
    return losses


@pytest.mark.parametrize(
    ("build", "in_init"), [(eager, eager), (late, vars), (lazy, lazy), (recurrent, recurrent)]
)
def test_training_goes_on_bit_for_bit(build, in_init):
    old = Holder(build)
    restored(old, in_init)  # a run saves its agents before their first turn too
    train(old, range(1, 6))
    assert not restored(old, in_init, scoring=True).net.training
    assert train(restored(old, in_init), range(6, 12)) == train(old, range(6, 12))


def test_a_gradient_through_a_lost_graph_is_refused():
    old = Holder(lambda agent: setattr(agent, "log_chance", nn.Linear(1, 1)(torch.ones(1))))
    new = restored(restored(old))
    assert new.log_chance.item() == old.log_chance.item()
    with pytest.raises(Misuse, match=r"self\.log_chance was saved without its autograd graph"):
        new.log_chance.backward()


def tools(agent):
    agent.rule, agent.logger, agent.kind = (lambda: 1), logging.getLogger("mine"), Step
    agent.points, agent.operation = Halton(2, seed=0), np.add


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda agent: agent.points.random(), r"self\.points .* Halton that has changed"),
        (lambda agent: setattr(agent, "rule", abs), r"self\.rule .* has changed"),
        (lambda agent: setattr(agent, "later", {"f": abs}), r"self\.later\['f'\] .* lacks it"),
        (lambda agent: setattr(agent, "table", defaultdict(lambda: 1)), r"self\.table .* lacks"),
    ],
)
def test_what_cannot_be_saved_must_be_as_a_new_agent_has_it(change, says):
    old = Holder(tools)
    assert restored(old, tools).rule() == 1
    change(old)
    with pytest.raises(Misuse, match=says):
        restored(old, tools)
    old.state = lambda: {"mine": 1}  # it then answers for the rest itself
    restored(old, tools)
