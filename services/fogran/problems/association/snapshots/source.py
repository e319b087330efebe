"""Draws the snapshots of a scenario. Nothing here depends on what the FAPs decide."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

import numpy as np

from fogran.arrays import Array, State
from fogran.errors import InputError
from fogran.model.draws import Draws
from fogran.model.mobility import Legs
from fogran.plugins import lookup
from fogran.problems.association.settings.limits import MAX_CHANNEL_VALUES
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots
from fogran.problems.association.snapshots.placement import (
    Caches,
    filled_up,
    holds_of,
    random_holds,
)
from fogran.problems.association.snapshots.sampler import (
    Sampler,
    assemble,
    fit_antennas,
    strongest_fap,
)
from fogran.scenario.backhaul import TOPOLOGIES
from fogran.scenario.parts import Use
from fogran.scenario.topology import load_topology

BATCH_VALUES = 2**20  # channel values in one evaluation batch: 16 MiB


@dataclass(frozen=True)
class FirstLane:
    """Lane 0 in the current training episode."""

    ue_xy: Array | None = None  # [K, 2] metres; None when the channels come from a file
    directory: list[list[int]] = field(default_factory=list)  # the files that each FAP caches
    handovers: int = 0  # so far: times that a moving UE's nearest FAP changed between episodes


class SnapshotSource:
    def __init__(self, scenario: AssociationScenario) -> None:
        lookup("cache", scenario.content.policy)
        self._scenario = scenario
        self._sampler = sampler = Sampler(scenario)
        self._catalogue = sampler.requests.catalogue
        self._has_memory = scenario.content.policy != "random"
        self.fap_xy = sampler.layout.places.fap_xy  # [J, 2] metres
        self.bounds = sampler.layout.bounds  # [[west, south], [east, north]] of FAPs and UEs
        self.fap_labels = sampler.layout.places.fap_labels or scenario.agent_names
        self.notes = sampler.notes()
        if scenario.backhaul.topology not in TOPOLOGIES:
            topology = load_topology(scenario.backhaul, scenario.network.faps)
            self.fap_labels = sampler.layout.places.fap_labels or topology.labels or []
            self.notes += topology.notes
        self.live = FirstLane()

        # Training as it stands in `_episode`. The caches have yet to see that episode's requests.
        self._episode, self._handovers = -1, 0
        self._legs: Legs | None = None
        self._caches: Caches | None = None
        self._unseen = np.zeros((2, 0), np.int64)  # [FAP or file, K]

    def file_bits(self, file: int) -> int:
        return int(self._catalogue.size_bits[file])

    def file_label(self, file: int) -> str:
        return self._catalogue.labels[file] if self._catalogue.labels else str(file)

    def training(self, episode: int, lanes: int) -> Snapshots:
        """The snapshots of an episode. Any episode may be asked for; the next is the cheapest."""
        if self._has_memory or self._sampler.waypoint:
            if episode < self._episode:
                self._episode = -1
            while self._episode < episode:
                self._advance(lanes)
                if self._episode < episode:
                    self._present(self._episode, lanes)
        return self._present(episode, lanes)

    def evaluation(self, count: int) -> Snapshots:
        """Snapshots that training never meets. A smaller count gives the start of a larger."""
        return self._joined("evaluation", count)

    def evaluation_batches(self, count: int) -> Iterator[Snapshots]:
        return self._held_out("evaluation", count)

    def checks(self, count: int) -> Snapshots:
        """For checks during training: apart from both training's and evaluation's snapshots."""
        return self._joined("checks", count)

    def check_batches(self, count: int) -> Iterator[Snapshots]:
        return self._held_out("checks", count)

    def state(self) -> State:
        return {
            "episode": self._episode,
            "handovers": self._handovers,
            "legs": self._legs and asdict(self._legs),
            "caches": self._caches and self._caches.state(),
            "unseen": self._unseen,
        }

    def restore(self, state: State) -> None:
        self._episode, self._handovers = state["episode"], state["handovers"]
        self.live = FirstLane(handovers=self._handovers)
        self._legs = Legs(**state["legs"]) if state["legs"] else None
        self._unseen, self._caches = state["unseen"], None
        if state["caches"]:
            self._caches = self._sampler.cold_caches(Draws(self._scenario.seed, "training"))
            self._caches.restore(state["caches"])

    def _advance(self, lanes: int) -> None:
        """Move the UEs, and let the caches see lane 0's requests."""
        self._episode += 1
        sampler, draws = self._sampler, Draws(self._scenario.seed, "between", self._episode)
        if self._has_memory and sampler.requests.starts_over("training", self._episode):
            self._caches = sampler.warm_caches("training", draws)
        elif self._caches:
            self._caches.feed(*self._unseen)
        if sampler.waypoint is None:
            return
        if self._episode == 0 or self._legs is None:
            ues = self._scenario.network.ues
            self._legs, self._handovers = sampler.waypoint.steady(lanes, ues, draws["legs"]), 0
            return
        before, self._legs = self._legs, sampler.waypoint.moved(self._legs, draws["legs"])
        was, now = sampler.layout.ground_m(np.stack([before.xy[0], self._legs.xy[0]])).argmin(
            axis=1
        )
        self._handovers += int((was != now).sum())

    def _present(self, episode: int, lanes: int) -> Snapshots:
        scenario, sampler = self._scenario, self._sampler
        draws = Draws(scenario.seed, "training", episode)
        ue_xy = None
        if sampler.recording:
            drawn = sampler.recorded(
                draws["rows"].integers(len(sampler.rows["training"]), size=lanes)
            )
        else:
            ue_xy = self._legs.xy if self._legs else sampler.ue_xy(lanes, draws)
            drawn = {"channel": sampler.channel(ue_xy, draws)}
        channel, request = self._asked("training", np.full(lanes, episode), drawn, draws)

        if self._caches:
            files, which = np.unique(request.ravel(), return_inverse=True)
            holds = self._caches.holds(files)[:, which.reshape(request.shape)].swapaxes(0, 1).copy()
            directory = self._caches.directory()
            self._unseen = np.stack([strongest_fap(channel[0]), request[0]])
        elif "cached" in drawn:
            holds = holds_of(drawn["cached"], request)
            directory = [np.flatnonzero(row).tolist() for row in drawn["cached"][0]]
        else:
            holds, kept = random_holds(request, channel.shape[1], scenario.content, draws["caches"])
            if kept is None:
                kept = filled_up(request[0], holds[0], scenario.content, draws["directory"])
            directory = np.sort(kept).tolist()
        self.live = FirstLane(None if ue_xy is None else ue_xy[0], directory, self._handovers)
        return assemble(channel, holds, request, self._catalogue)

    def _asked(
        self, use: Use, numbers: Array, drawn: dict[str, Array], draws: Draws
    ) -> tuple[Array, Array]:
        channel = fit_antennas(drawn["channel"], self._scenario.network)
        if "request" in drawn:
            return channel, drawn["request"]
        return channel, self._sampler.requests.draw(use, numbers, draws["requests"])

    def _held_out(self, use: Use, count: int) -> Iterator[Snapshots]:
        scenario, sampler = self._scenario, self._sampler
        if sampler.recording and count > len(sampler.rows[use]):
            raise InputError(
                f"{scenario.radio.channels} has {len(sampler.rows[use]):,} snapshots held out "
                f"for {use}, fewer than the {count:,} asked for"
            )
        draws, batch = Draws(scenario.evaluation.seed, use), max(BATCH_VALUES // self._values, 1)
        for first in range(0, count, batch):
            numbers = np.arange(first, min(first + batch, count))
            if sampler.recording:
                drawn = sampler.recorded(sampler.rows[use].start + numbers)
            else:
                drawn = {"channel": sampler.channel(sampler.ue_xy(len(numbers), draws), draws)}
            channel, request = self._asked(use, numbers, drawn, draws)
            if self._has_memory:
                # One snapshot follows another, as lane 0's episodes do.
                holds = np.empty(channel.shape[:3], bool)
                for row, number in enumerate(numbers.tolist()):
                    if sampler.requests.starts_over(use, number):
                        caches = sampler.warm_caches(use, draws, number)
                    holds[row] = caches.holds(request[row])
                    caches.feed(strongest_fap(channel[row]), request[row])
            elif "cached" in drawn:
                holds = holds_of(drawn["cached"], request)
            else:
                holds, _ = random_holds(
                    request, channel.shape[1], scenario.content, draws["caches"]
                )
            yield assemble(channel, holds, request, self._catalogue)

    def _joined(self, use: Use, count: int) -> Snapshots:
        if not 1 <= count <= (most := MAX_CHANNEL_VALUES // self._values):
            raise InputError(f"{use} can hold 1 to {most:,} such snapshots at once, not {count:,}")
        return Snapshots.joined(list(self._held_out(use, count)))

    @property
    def _values(self) -> int:
        network = self._scenario.network
        return network.faps * network.ues * network.most_antennas
