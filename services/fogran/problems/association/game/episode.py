"""The association game: UEs come one at a time, the FAPs vote, and admission decides."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fogran.arrays import Array
from fogran.errors import PluginError
from fogran.model.backhaul import Backhaul
from fogran.plugins import lookup
from fogran.problems.association.game import physics
from fogran.problems.association.game.admission import admit, try_each
from fogran.problems.association.game.fetches import CLOUD, fetches
from fogran.problems.association.game.physics import (
    EVICTED,
    NONE,
    REFUSALS,
    RELEASED,
    Outcome,
    assess,
)
from fogran.problems.association.game.view import OwnTrial, View, margins
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots
from fogran.streams import stream

__all__ = ["REFUSALS", "Episode", "Outcome", "Policy", "Trial", "assess", "play"]

Policy = Callable[["Episode", np.random.Generator], Array]


@dataclass(frozen=True)
class Trial:
    """For each FAP, the outcome if it voted yes and the others no, feasible or not."""

    served: Array  # bool [N, J, K]
    sinr: Array  # [N, J, K]
    rate_bps: Array  # [N, J, K]
    delay_s: Array  # [N, J, K]
    power_w: Array  # [N, J]
    refusal: Array  # [N, J], an index into REFUSALS; 0 if the trial is feasible


@dataclass(frozen=True)
class Totals:
    """The fog as a whole. Each array is [N]."""

    served: Array
    power_w: Array
    delay_share: Array  # the sum over served UEs of delay / delay limit


class Episode:
    """N snapshots played side by side. UEs keep their indices in the snapshot, whatever the order.

    Attributes, for policies, rewards and observations to read and never to change:
        lanes, faps, ues: N, J and K. `antennas` and `transmit_w` are [J].
        t: steps taken. `order` [N, K] is the UE presented at each step.
        strength [N, J, K]: |h|², 0 at a FAP that is down.
        margin [N, J, K]: strength over that of the best other FAP.
        constants: the channels, costs and limits, as the compiled physics reads them.
        fetch: source, hops, delay and power of each file at each FAP, each [N, J, K].
        load [N, J] and members [N, J, M]: `members[n, j, :load[n, j]]` in order of admission.
        sinr, rate_bps, delay_s [N, K]: what each UE gets now.
        totals, previous: the fog's totals now, and as the step before the latest left them.
        refusal [N, K]: why a UE is not served, as an index into REFUSALS.
    """

    def __init__(
        self, scenario: AssociationScenario, snapshots: Snapshots, backhaul: Backhaul
    ) -> None:
        self.scenario, self.snapshots, self.t = scenario, snapshots, 0
        self.lanes, self.faps, self.ues, antennas = snapshots.channel.shape
        channel = snapshots.channel
        self._strength = (channel.real**2 + channel.imag**2).sum(axis=3)
        self._connect(backhaul)
        self.antennas, self.transmit_w = self.constants.antennas, self.constants.transmit_w
        self.order = np.tile(np.arange(self.ues), (self.lanes, 1))
        if scenario.network.order == "margin":
            self.order = np.argsort(-margins(self._strength).max(axis=1), axis=1, kind="stable")

        slots = int(self.antennas.max())
        self._streams = physics.no_streams(self.lanes + 1, self.faps, self.ues, antennas, slots)
        self._service = physics.no_service(self.lanes, self.ues)
        self._scratch = np.zeros((2, self.ues))
        self._lane = np.arange(self.lanes)
        self.sinr, self.rate_bps = self._service.sinr, self._service.rate_bps
        self.delay_s = self._service.delay_s
        self.refusal = np.zeros((self.lanes, self.ues), np.int8)
        self.totals = self.previous = self._stepped = self._add_up()

    # These four are not stored: a copy would detach the views, and plug-ins cannot be pickled.
    @property
    def load(self) -> Array:
        return self._streams.load[:-1]

    @property
    def members(self) -> Array:
        return self._streams.members[:-1]

    @property
    def _observation(self) -> Any:
        return lookup("observation", self.scenario.train.observation)

    @property
    def _reward(self) -> Any:
        return lookup("reward", self.scenario.train.reward)

    @property
    def done(self) -> bool:
        return self.t == self.ues

    @property
    def ue(self) -> Array:
        """[N]: the UE now presented; the last one once the episode is done."""
        return self.order[:, min(self.t, self.ues - 1)].copy()

    @property
    def served(self) -> Array:
        """bool [N, K]"""
        return self._service.servers > 0

    @property
    def association(self) -> Array:
        """bool [N, J, K]"""
        association = np.zeros((self.lanes, self.faps, self.ues), bool)
        lane, fap, slot = np.nonzero(np.arange(self.members.shape[2]) < self.load[..., None])
        association[lane, fap, self.members[lane, fap, slot]] = True
        return association

    @property
    def observes_centrally(self) -> bool:
        """Whether `train.observation` reads the whole episode, and not one FAP's view."""
        return not hasattr(self._observation, "from_view")

    @property
    def source(self) -> Array:
        """int [N, J, K]: the FAP from which each file would come, or −1 for the cloud."""
        return self.fetch.source

    def presented(self, values: Array) -> Array:
        """[N, J, K, ...] -> [N, J, ...]: the values of the UE now presented."""
        return values[self._lane, :, self.ue]

    def trial(self) -> Trial:
        service = physics.no_service(self.lanes * self.faps, self.ues)
        try_each(
            self.constants, self._streams, self.ue, self._scratch[0], self._scratch[1], service
        )
        servers, *rest = (rows.reshape(self.lanes, self.faps, *rows.shape[1:]) for rows in service)
        return Trial(servers > 0, *rest)

    def views(self) -> list[View]:
        """What each FAP knows now. The views keep their values when the episode moves on."""
        world, trials = self.constants, self._own_trials()
        common: dict[str, Any] = {
            "antennas": world.antennas,
            "transmit_w": world.transmit_w,
            "noise_w": world.noise_w,
            "bandwidth_hz": world.bandwidth_hz,
            "min_rate_bps": world.min_rate_bps,
            "power_limit_w": world.power_limit_w,
            "zero_forcing": world.zero_forcing,
            "up": self.backhaul.up,
            "strength": self.strength,
            "order": self.order,
            "request": self.snapshots.request,
            "size_bits": world.size_bits,
            "delay_limit_s": world.delay_limit_s,
            "fog_fetch_delay_s": world.fetch_delay_s,
            "fog_fetch_power_w": world.fetch_power_w,
            "t": self.t,
            "loads": self.load.copy(),
            "served": self.served,
            "sinr": self.sinr.copy(),
            "power_w": self.totals.power_w,
        }
        return [
            View(fap=fap, members=self.members[:, fap].copy(), trial=trials[fap], **own, **common)
            for fap, own in enumerate(self._own_tables)
        ]

    def observe(self) -> Array:
        """float32 [J, N, D]: what each FAP sees before it votes; zeros once the episode is done."""
        shape = self.faps, self.lanes, len(self._observation.features)
        if self.done:
            return np.zeros(shape, np.float32)
        if not self.observes_centrally:
            train = self.scenario.train
            return np.stack([self._observation.from_view(view, train) for view in self.views()])
        name = f"observation {self.scenario.train.observation!r}"
        return _checked(name, self._observation(self), shape, np.float32)

    def step(self, votes: Array) -> Array:
        """Apply the votes, bool [N, J], to the presented UE. Returns the reward, float32 [N]."""
        if self.done:
            raise ValueError("the episode is over")
        votes = _checked("the policy", votes, (self.lanes, self.faps), bool) & self.backhaul.up
        group = self.faps if self.scenario.network.admission == "joint" else 1
        ue, before, refusal = self.ue, self.served, np.empty(self.lanes, np.int8)
        admit(
            self.constants,
            self._streams,
            ue,
            votes,
            group,
            self._scratch[0],
            self._service,
            refusal,
        )
        self.refusal[self._lane, ue] = refusal
        self.refusal[before > self.served] = EVICTED
        self.t += 1
        self.previous = self._stepped
        self.totals = self._stepped = self._add_up()
        name = f"reward {self.scenario.train.reward!r}"
        return _checked(name, self._reward(self), (self.lanes,), np.float32)

    def set_backhaul(self, backhaul: Backhaul) -> None:
        """Change the backhaul between two steps.

        Down FAPs release their UEs. While the rest is infeasible, the latest UE is released too.
        """
        self._connect(backhaul)
        before, step_of = self.served, np.argsort(self.order, axis=1)
        self.load[:, ~backhaul.up] = 0
        while True:
            physics.refresh(self.constants, self._streams, self._scratch[0], self._service)
            if not self._service.broken.any():
                break
            latest = np.where(self.served, step_of, -1).argmax(axis=1)
            newest = np.take_along_axis(self.members, self.load[..., None] - 1, axis=2)[..., 0]
            broken = self._service.broken != NONE
            self.load[:] -= broken[:, None] & (self.load > 0) & (newest == latest[:, None])
        self.refusal[before & ~self.served] = RELEASED
        self.totals = self._add_up()

    def outcome(self) -> Outcome:
        _, *values, broken = (array.copy() for array in self._service)
        sinr, rate_bps, delay_s, power_w = values
        feasible, strongest = broken == NONE, self.strength.argmax(axis=1)
        return Outcome(
            self.association, sinr, rate_bps, delay_s, power_w, feasible, self.source, strongest
        )

    def _connect(self, backhaul: Backhaul) -> None:
        self.backhaul = backhaul
        self.fetch = fetches(self.scenario, self.snapshots, backhaul)
        self.constants = physics.constants(self.scenario, self.snapshots, self.fetch)
        self.strength = self._strength * backhaul.up[:, None]
        self.margin = margins(self.strength)
        self.memo: dict[str, Any] = {}  # for tables that hold until the backhaul changes
        vars(self).pop("_own_tables", None)

    @cached_property
    def _own_tables(self) -> list[dict[str, Any]]:
        """For each FAP, the part of its view that is its own and holds for the episode."""
        hops = np.where(self.fetch.source == CLOUD, -1, self.fetch.hops).astype(np.int16)
        return [
            {
                "channel": self.constants.channel[:, fap].copy(),
                "fetch_hops": hops[:, fap],
                "memo": {},
            }
            for fap in range(self.faps)
        ]

    def _own_trials(self) -> list[OwnTrial | None]:
        if not self.scenario.network.trial:
            return [None] * self.faps
        trial = self.trial()
        delay_share = (trial.delay_s / self.snapshots.delay_limit_s[:, None]).max(axis=2)
        parts = trial.served, trial.sinr, delay_share, trial.power_w, trial.refusal
        return [OwnTrial(*(part[:, fap].copy() for part in parts)) for fap in range(self.faps)]

    def _add_up(self) -> Totals:
        return Totals(
            self.served.sum(axis=1),
            self._service.power_w.copy(),
            (self.delay_s / self.snapshots.delay_limit_s).sum(axis=1),
        )


def play(
    scenario: AssociationScenario,
    snapshots: Snapshots,
    backhaul: Backhaul,
    policy: Policy | str,
    rng: np.random.Generator | None = None,
) -> Episode:
    """Play whole episodes under a voting policy, given as a function or a registered name."""
    vote = lookup("policy", policy) if isinstance(policy, str) else policy
    rng = rng or stream(scenario.evaluation.seed, "policy")
    episode = Episode(scenario, snapshots, backhaul)
    while not episode.done:
        episode.step(vote(episode, rng))
    return episode


def _checked(name: str, values: Any, shape: tuple[int, ...], dtype: type) -> Array:
    array: Array = np.asarray(values, dtype, order="C")
    if array.shape != shape:
        raise PluginError(f"{name} gave an array of shape {array.shape}, not {shape}")
    return array
