"""PettingZoo's dictionaries, seeds and endings, around a problem that deals in arrays."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import Box, Space
from pettingzoo import ParallelEnv

from fogran.arrays import Array
from fogran.errors import InputError

if TYPE_CHECKING:
    from fogran.experiments.evaluate import Evaluation

Actor = Callable[[str, Array], Any]  # (an agent, its observations [n, D]) -> its n actions
Info = dict[str, Any]


class Environment(ParallelEnv, ABC):
    """`reset(seed=s)` starts the training episodes of seed s; `reset()` goes to the next one.

    As in Gymnasium, a first `reset()` without a seed draws one from the system.
    """

    def __init__(
        self,
        name: str,
        agents: list[str],
        spaces: Callable[[], tuple[Box, Space[Any]]],
        max_cycles: int | None,
        render_mode: str | None,
    ) -> None:
        self.metadata = {"name": name, "render_modes": ["ansi"], "is_parallelizable": True}
        if render_mode not in (None, "ansi"):
            raise InputError(f"render_mode is None or 'ansi', not {render_mode!r}")
        if max_cycles is not None and max_cycles < 1:
            raise InputError(f"max_cycles must be at least 1, not {max_cycles}")
        self.possible_agents = agents
        self.agents: list[str] = []
        self.max_cycles, self.render_mode = max_cycles, render_mode
        self.observation_spaces: dict[str, Box] = {}
        self.action_spaces: dict[str, Space[Any]] = {}
        for agent in agents:  # each has spaces of its own, since a space holds a generator
            self.observation_spaces[agent], self.action_spaces[agent] = spaces()
        one, count = self.observation_spaces[agents[0]], len(agents)
        self.state_space = Box(np.tile(one.low, count), np.tile(one.high, count))
        self._seed: int | None = None
        self._episodes, self._steps = 0, 0
        self._seen = np.zeros((count, *one.shape), np.float32)

    @abstractmethod
    def _begin(self, seed: int, episode: int) -> Array:
        """The first observations [agents, D]."""

    @abstractmethod
    def _advance(self, actions: Array) -> tuple[Array, Array, bool, Info]:
        """From bool actions [agents, ...]: observations, rewards, whether it is over, and info."""

    @abstractmethod
    def _drawn(self) -> str: ...

    @abstractmethod
    def evaluate(self, act: Actor, snapshots: int | None = None) -> "Evaluation":
        """Score `act` on the unseen snapshots on which runs of this scenario are scored."""

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Info]]:
        if seed is not None:
            if seed < 0:
                raise InputError(f"a seed cannot be negative: {seed}")
            self._seed, self._episodes = int(seed), 0
        elif self._seed is None:
            self._seed = secrets.randbits(63)
        self._seen = self._begin(self._seed, self._episodes)
        self._episodes, self._steps, self.agents = self._episodes + 1, 0, [*self.possible_agents]
        return self._by_agent(self._seen), {agent: {} for agent in self.agents}

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Info]:
        agents = self.agents
        if not agents:
            raise InputError("the episode is over, or has not begun: call reset()")
        if absent := [agent for agent in agents if agent not in actions]:
            raise InputError(f"there is no action for {', '.join(absent)}")
        bits = self._bits([actions[agent] for agent in agents], len(agents))
        self._seen, rewards, ended, info = self._advance(bits)
        self._steps += 1
        cut_off = not ended and self.max_cycles is not None and self._steps >= self.max_cycles
        if ended or cut_off:
            self.agents = []
        return (
            self._by_agent(self._seen),
            self._by_agent(rewards.tolist()),
            dict.fromkeys(agents, ended),
            dict.fromkeys(agents, cut_off),
            {agent: dict(info) for agent in agents},
        )

    def state(self) -> Array:
        """Every agent's observation, end to end, for a central critic."""
        return self._seen.flatten()

    def render(self) -> str | None:
        return self._drawn() if self.render_mode and self._episodes else None

    def _by_agent(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.possible_agents, values, strict=True))

    def _bits(self, actions: Any, count: int) -> Array:
        """`count` actions as bool."""
        space = self.action_spaces[self.possible_agents[0]]
        try:
            array = np.asarray(actions)
            bits = array.astype(bool)
            if array.shape == (count, *(space.shape or ())) and (bits == array).all():
                return bits
        except ValueError:  # they differ in shape
            pass
        raise InputError(f"wanted {count} actions from {space}, not {actions!r:.80}")
