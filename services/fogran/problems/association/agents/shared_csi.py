"""Status exchange: FAPs swap quantised channel vectors, and each runs the same beam search.

This is the way to cooperate that the F-RAN paper (Laurinavicius, Zhu, Pan, Chen and Wang) holds to
be too costly and too slow. It learns nothing. UEs report every FAP's strength anyway, so only
directions are sent, as in limited feedback (Love et al., IEEE JSAC 2008).
"""

import math
from functools import cache, partial

import networkx as nx
import numpy as np
from pydantic import Field

from fogran.arrays import Array
from fogran.problems.association.game.physics import Constants
from fogran.problems.association.game.view import View
from fogran.problems.association.policies.beam_search import search_votes
from fogran.problems.association.policies.planner import planner_votes
from fogran.runtime.agent import Agent, Settings
from fogran.runtime.context import Context, Message
from fogran.scenario.backhaul import HUB

TOPIC = "csi"


class CsiSettings(Settings):
    amplitude_bits: int = Field(4, ge=1, le=24, description="For each antenna's amplitude.")
    phase_bits: int = Field(6, ge=1, le=24, description="For each antenna's phase.")
    width: int = Field(100, ge=1, le=100_000, description="States that the search keeps.")


class SharedCsi(Agent):
    """Until it has every running FAP's channels of this episode, it votes as `planner` does."""

    Settings = CsiSettings
    problem = "association"

    def __init__(self) -> None:
        scenario, settings = self.scenario, self.settings
        antennas = scenario.network.most_antennas
        # A phase that all antennas share matters only where FAPs add amplitudes.
        self.phases = antennas if scenario.radio.coherent else antennas - 1
        self.widths = [settings.amplitude_bits] * antennas + [settings.phase_bits] * self.phases
        # A function, which is not saved: a trained run may be scored on another network.
        self._routes = cache(partial(_routes, self.context))
        self.episode = -1
        self.codes: dict[int, Array] = {}  # this episode's, by FAP: bool [N, K, bits]
        self.members = self.loads = np.zeros(0, np.int64)  # of all FAPs, before the latest step
        self.plan: Array | None = None  # bool [N, K, J]

    def act(self, view: View) -> Array:
        episode = self.context.tick // view.ues
        if view.t == 0:
            self._begin(view, episode)
        elif episode == self.episode:
            surprised = self._follow(view)
            fresh = self.codes.keys() >= set(np.flatnonzero(view.up).tolist())
            if fresh and view.t >= self._spreading_ticks():
                self._replan(view, surprised)
        planned = episode == self.episode and self.plan is not None  # it may have just rejoined
        self.log(planned_share=planned)
        if self.plan is None or not planned:
            return planner_votes(view)
        return self.plan[:, view.t, view.fap]

    def receive(self, message: Message) -> None:
        if message.topic != TOPIC:
            return
        episode, origin = message.expect("from", (2,), np.int64).tolist()
        shape = self.context.lanes, self.scenario.network.ues, sum(self.widths)
        code = message.expect("code", shape, bool)
        if not 0 <= origin < self.scenario.network.faps:
            message.drop("malformed")
        elif episode != self.episode or episode != self.context.tick // shape[1]:
            message.drop("stale")
        elif origin not in self.codes:
            self._pass_on(origin, code)

    def _begin(self, view: View, episode: int) -> None:
        self.episode, self.codes, self.plan = episode, {}, None
        self.members = np.zeros((view.lanes, view.faps, view.members.shape[1]), np.int64)
        self.loads = view.loads
        self._pass_on(view.fap, quantised(view.channel, self.widths))

    def _pass_on(self, origin: int, code: Array) -> None:
        """Keep a FAP's channels, and send them to the neighbours that are farther from it."""
        self.codes[origin] = code
        arrays = {"from": np.array([self.episode, origin]), "code": code}
        self.send(self._routes()[0][origin], TOPIC, arrays)

    def _spreading_ticks(self) -> int:
        """Until the farthest FAP should have all values. FAPs that began apart would plan apart."""
        links = self.context.links.values()
        slowest_s = max((link.delay_s + link.jitter_s for link in links if link.up), default=0)
        return self._routes()[1] * (math.floor(slowest_s / self.scenario.runtime.tick_s) + 1)

    def _follow(self, view: View) -> Array:
        """Work out who took the UE before this one. Gives the lanes [N] that left the plan."""
        lane, ue = np.arange(view.lanes), view.order[:, view.t - 1]
        planned = np.zeros_like(view.loads, bool) if self.plan is None else self.plan[:, view.t - 1]
        last = np.take_along_axis(self.members, self.loads[..., None] - 1, axis=2)[..., 0]
        # A full FAP drops its last UE for a new one, so its load does not show it.
        swapped = (self.loads == view.antennas) & (view.loads == view.antennas)
        swapped &= view.served[lane, ue, None] & (planned | ~view.served[lane[:, None], last])
        took = (view.loads > self.loads) | swapped
        rows, faps = np.nonzero(took)
        self.members[rows, faps, view.loads[took] - 1] = ue[rows]
        released = (view.loads < self.loads).any(axis=1)
        self.loads = view.loads
        return (took != planned).any(axis=1) | released

    def _replan(self, view: View, surprised: Array) -> None:
        """Rounding can make a planned admission fail. Every FAP sees that, and searches anew."""
        if self.plan is None or "searched" not in view.memo:  # or else the backhaul has changed
            self.plan = np.zeros((view.lanes, view.ues, view.faps), bool)
            surprised, view.memo["searched"] = np.ones(view.lanes, bool), True
        if not len(lanes := np.flatnonzero(surprised)):
            return
        # Its own channels are rounded too, so that all FAPs search the same world.
        channel = np.zeros((len(lanes), view.faps, *view.channel.shape[1:]), np.complex128)
        for fap, code in self.codes.items():
            gain = np.sqrt(view.strength[lanes, fap, :, None])
            channel[:, fap] = gain * directions(code[lanes], self.widths, channel.shape[3])
        tables = view.fog_fetch_delay_s, view.fog_fetch_power_w, view.size_bits, view.delay_limit_s
        limits = view.noise_w, view.bandwidth_hz, view.min_rate_bps, view.power_limit_w
        radio = view.zero_forcing, self.scenario.radio.coherent
        world = Constants._make(
            (
                channel,
                *(each[lanes] for each in tables),
                view.antennas,
                view.transmit_w,
                *limits,
                *radio,
            )
        )
        self.plan[lanes] = search_votes(
            world,
            view.order[lanes],
            view.loads[lanes],
            self.members[lanes],
            view.t,
            self.settings.width,
            up=view.up,
            joint=self.scenario.network.admission == "joint",
        )


def _routes(context: Context) -> tuple[list[list[str]], int]:
    """For each FAP's channels, the neighbours of this one that are more hops away from it; and the
    most hops between any two FAPs."""
    names = context.scenario.agent_names
    graph = nx.Graph(ends for ends in context.team.links if HUB not in ends)
    graph.add_nodes_from(range(len(names)))
    hops = dict(nx.all_pairs_shortest_path_length(graph))
    here, near = context.index, {name: names.index(name) for name in context.neighbours}
    onward = [
        [name for name, fap in near.items() if row.get(fap, 0) > row.get(here, 0)]
        for _, row in sorted(hops.items())
    ]
    return onward, max(max(row.values()) for row in hops.values())


def quantised(channel: Array, widths: list[int]) -> Array:
    """complex [..., M] -> bool [..., bits]: M amplitudes over the largest, then the phases.

    With M − 1 phases, they are measured from the first antenna's.
    """
    antennas, levels = channel.shape[-1], 2 ** np.array(widths)
    amplitude = abs(channel) / np.maximum(abs(channel).max(axis=-1, keepdims=True), 1e-300)
    turns = np.angle(channel) / (2 * np.pi)
    if len(widths) < 2 * antennas:
        turns = turns[..., 1:] - turns[..., :1]
    steps = amplitude * (levels[:antennas] - 1), turns * levels[antennas:]
    numbers = np.rint(np.concatenate(steps, axis=-1)).astype(np.int64) % levels
    which, bit = _layout(widths)
    return (numbers[..., which] >> bit & 1).astype(bool)


def directions(code: Array, widths: list[int], antennas: int) -> Array:
    """The unit vectors [..., M] that `quantised` stands for."""
    _, bit = _layout(widths)
    numbers = np.add.reduceat(code.astype(np.int64) << bit, np.flatnonzero(bit == 0), axis=-1)
    vectors = numbers[..., :antennas].astype(np.complex128)
    turns = numbers[..., antennas:] / 2 ** np.array(widths[antennas:])
    vectors[..., 2 * antennas - len(widths) :] *= np.exp(2j * np.pi * turns)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1)


def _layout(widths: list[int]) -> tuple[Array, Array]:
    """For each bit of a code, the number that it belongs to and its place there."""
    return np.repeat(range(len(widths)), widths), np.concatenate([range(each) for each in widths])
