"""What one FAP knows when it votes: measurements, and no advice (docs/model.md, "The view")."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fogran.arrays import Array

# Stands for the best other FAP's strength where there is none, far below any real channel.
NO_STRENGTH = 1e-40


@dataclass(frozen=True)
class OwnTrial:
    """The outcome if this FAP voted yes and the others no, feasible or not."""

    served: Array  # bool [N, K]
    sinr: Array  # [N, K]; 0 for a UE with no FAP
    delay_share: Array  # [N]: the largest delay of any UE, over that UE's limit
    power_w: Array  # [N], of the whole fog
    refusal: Array  # int8 [N]: 0 if feasible, or the limit that breaks: 2 rate, 3 delay, 4 power

    @property
    def feasible(self) -> Array:
        """bool [N]"""
        return self.refusal == 0


@dataclass(frozen=True)
class View:
    """FAP `fap`'s measurements in N lanes of J FAPs and K UEs. Read them, and never change them.

    M is the most antennas of any FAP.
    """

    # These hold for the whole run.
    fap: int
    antennas: Array  # int [J]
    transmit_w: Array  # [J]
    noise_w: float
    bandwidth_hz: float
    min_rate_bps: float
    power_limit_w: float
    zero_forcing: bool

    # These hold for an episode, unless the backhaul changes.
    up: Array  # bool [J]: the FAPs that are running
    channel: Array  # complex [N, K, M]: its own amplitude gains, 0 at antennas that it lacks
    strength: Array  # [N, J, K]: |h|² as each UE reports it, 0 for a FAP that is down
    order: Array  # int [N, K]: the UE that is presented at each step
    request: Array  # int [N, K]: the file that each UE asks for
    size_bits: Array  # [N, K]
    delay_limit_s: Array  # [N, K]
    # The cache directory, as what each FAP would pay for each UE's file. Without a route, inf s.
    fog_fetch_delay_s: Array  # [N, J, K]
    fog_fetch_power_w: Array  # [N, J, K]
    fetch_hops: Array  # int [N, K]: to this FAP; 0 from its own cache, −1 from the cloud

    # These change at each step.
    t: int  # steps taken in this episode
    members: Array  # int [N, M]: `members[n, :load[n]]` are its UEs, in order of admission
    loads: Array  # int [N, J]: how many UEs each FAP serves
    served: Array  # bool [N, K]
    sinr: Array  # [N, K]; 0 for a UE with no FAP
    power_w: Array  # [N], of the whole fog
    trial: OwnTrial | None  # None with `network.trial = false`
    features: Array | None = None  # float32 [N, D], of an observation plug-in that is central

    # For tables that follow from the episode's part of the view. It is emptied when that changes.
    memo: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @property
    def lanes(self) -> int:
        return len(self.order)

    @property
    def faps(self) -> int:
        return len(self.antennas)

    @property
    def ues(self) -> int:
        return self.order.shape[1]

    @property
    def ue(self) -> Array:
        """int [N]: the UE now presented."""
        return self.order[:, self.t].copy()

    @property
    def load(self) -> Array:
        """int [N]: how many UEs this FAP serves."""
        return self.loads[:, self.fap]

    @property
    def own(self) -> Array:
        """bool [N, K]: the UEs that this FAP serves."""
        own = np.zeros((self.lanes, self.ues), bool)
        lane, slot = np.nonzero(np.arange(self.members.shape[1]) < self.load[:, None])
        own[lane, self.members[lane, slot]] = True
        return own

    @property
    def margin(self) -> Array:
        """[N]: this FAP's strength at the presented UE, over that of the best other FAP."""
        strength = self.strength[np.arange(self.lanes), :, self.ue]
        others = np.delete(strength, self.fap, axis=1).max(axis=1, initial=NO_STRENGTH)
        return strength[:, self.fap] / others

    @property
    def fetch_delay_s(self) -> Array:
        """[N, K]: how long this FAP would take to get each UE's file."""
        return self.fog_fetch_delay_s[:, self.fap]

    @property
    def fetch_power_w(self) -> Array:
        """[N, K]: the power that this would take."""
        return self.fog_fetch_power_w[:, self.fap]

    def presented(self, values: Array) -> Array:
        """[N, K, ...] -> [N, ...]: the values of the UE now presented."""
        return values[np.arange(self.lanes), self.order[:, self.t]]


def margins(strength: Array) -> Array:
    """[N, J, ...]: each FAP's strength over that of the best other FAP."""
    best = strength.max(axis=1, keepdims=True)
    is_best = np.zeros(strength.shape, bool)
    np.put_along_axis(is_best, strength.argmax(axis=1, keepdims=True), True, axis=1)
    second = np.where(is_best, 0, strength).max(axis=1, keepdims=True)
    return strength / np.maximum(np.where(is_best, second, best), NO_STRENGTH)
