"""What researchers subclass: an agent, the hub that may serve it, and their settings."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fogran.arrays import Array, State, Weights
from fogran.scenario.backhaul import Codec
from fogran.scenario.section import Section

if TYPE_CHECKING:
    from torch import nn

    from fogran.runtime.context import Context, Message

# These members of a participant are copied from its context before its `__init__` runs.
FROM_CONTEXT = ("scenario", "settings", "name", "index", "neighbours", "hub", "training")


class Settings(Section):
    """Subclass this inside an agent. Each field is then a setting, `algorithm.FIELD`."""


class Participant:
    """What an agent and a hub have in common. In each turn it gets, in this order, `receive` for
    each message that is due, `rewarded`, and `learn`. While it is scored, only the first.

    A checkpoint keeps what it holds: torch modules, optimisers and tensors, numpy arrays and
    generators, numbers, text, containers, and objects of the user's own classes.
    """

    context: "Context"  # the clock and the links as they stand
    scenario: Any
    settings: Any
    name: str
    index: int
    neighbours: tuple[str, ...]
    hub: str | None  # the hub's node name, if the run has one
    training: bool  # false while it is scored
    rng: np.random.Generator
    updates = 0  # count them here, for the dashboard and the summary
    _context: "Context"

    def __init__(self) -> None:
        """Make modules and optimisers here. The members above are already set."""
        super().__init__()  # for an agent that is itself a torch module

    @classmethod
    def for_node(cls, context: "Context", *arguments: Any) -> Self:
        self = cls.__new__(cls)
        vars(self).update({name: getattr(context, name) for name in FROM_CONTEXT})
        self.context = self._context = context
        self.rng = context.stream("agent", context.index)
        cls.__init__(self, *arguments)
        return self

    def send(
        self,
        to: str | Iterable[str],
        topic: str,
        arrays: Mapping[str, Any],
        codec: Codec | None = None,
        tuples: int = 0,
    ) -> None:
        """Send named arrays to a neighbour or the hub, or to several, over the modelled links."""
        self._context.send(to, topic, arrays, codec, tuples)

    def log(self, **values: Any) -> None:
        """Each name becomes a curve, and a column of metrics.csv: its mean over each episode."""
        self._context.log(**values)

    def receive(self, message: "Message") -> None:
        """Take one message. Any that is not dropped counts as delivered."""

    def rewarded(self, reward: Array, next_view: Any) -> None:
        """Take the reward [N] for the latest action. `next_view` is None at an episode's end."""

    def learn(self, step: int) -> float | None:
        """Called once a tick, with the steps so far over all lanes. May give a loss.

        What it sends leaves at the start of its next turn.
        """
        return None

    def held_modules(self) -> dict[str, "nn.Module"]:
        """Its torch modules, also those in a list or a dict, by where it holds them."""
        from torch import nn

        if isinstance(self, nn.Module):
            return {"self": self}
        held = dict(vars(self))
        for name, value in vars(self).items():
            if isinstance(value, list | tuple | dict):
                items = value.items() if isinstance(value, dict) else enumerate(value)
                held |= {f"{name}.{key}": x for key, x in items if isinstance(x, nn.Module)}
        return {name: value for name, value in held.items() if isinstance(value, nn.Module)}

    def weights(self) -> Weights:
        """What policy.safetensors keeps by name: by default, the tensors of each module held."""
        from fogran.runtime.tensors import weights_of

        modules = self.held_modules().items()
        return {
            f"{owner}.{name}": values
            for owner, module in modules
            for name, values in weights_of(module).items()
        }

    def load_weights(self, weights: Weights) -> None:
        from fogran.runtime.tensors import load_into

        for owner, module in self.held_modules().items():
            own = {name: each for name, each in weights.items() if name.startswith(f"{owner}.")}
            load_into(module, {name.removeprefix(f"{owner}."): each for name, each in own.items()})

    def state(self) -> State:
        """Whatever else a checkpoint needs, as JSON values, bytes and numpy arrays."""
        return {}

    def restore(self, state: State) -> None:
        """Called on a new object, with what `state` gave."""

    def describe(self) -> dict[str, Any]:
        """For `GET model`: any of `layers`, `parameters` and `actions`."""
        return {}


class Hub(Participant):
    """A central trainer or aggregator, linked to every agent. It gets the reward, and no view."""


class Agent(Participant):
    """One FAP's or UE's algorithm. Only `act` must be written.

    It is scored as a copy, so checks during training never change it.
    """

    Settings: ClassVar[type[Section]] = Settings
    Hub: ClassVar[type[Hub] | None] = None  # define a class of this name, and the run has a hub
    problem: ClassVar[str | None] = None  # the only one that it can play, if so
    # True if, when scored, it needs its `weights()` alone and sends nothing. Its policy file is
    # then small, and it is scored in many lanes at once. Otherwise it keeps all that it holds, and
    # is scored in `train.lanes` lanes.
    plays_alone: ClassVar[bool] = False
    _weights_suffice: ClassVar[bool] = True  # not for a plug-in that leaves `weights` as it is
    must_update: ClassVar[bool] = False  # if so, a run that leaves `updates` at 0 is not scored

    @classmethod
    def check(cls, scenario: Any) -> None:
        """Raise InputError, before a run starts, if this agent cannot train in the scenario."""

    def act(self, *arguments: Any, **named: Any) -> Any:
        """`act(view)`: the action in each lane. A FAP gives bool [N], and a UE bool [N, C]."""
        raise NotImplementedError

    def take_turn(self, view: Any) -> Any:
        """What the node calls. A base class may turn the view into features here."""
        return self.act(view)
