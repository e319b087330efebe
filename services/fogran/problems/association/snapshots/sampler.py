"""The steps that make a batch of snapshots, the same for training and for evaluation."""

from pathlib import Path

import numpy as np

from fogran.arrays import Array
from fogran.model.draws import Draws
from fogran.model.layout import Layout
from fogran.model.mobility import RandomWaypoint
from fogran.model.radio.pathloss import loss_db, rayleigh
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.problems.association.snapshots.batch import Snapshots
from fogran.problems.association.snapshots.placement import Caches
from fogran.problems.association.snapshots.requests import Requests
from fogran.scenario.catalogue import Catalogue
from fogran.scenario.parts import Use, parts
from fogran.scenario.readers.arrays import read_recording
from fogran.scenario.world import Network


class Sampler:
    def __init__(self, scenario: AssociationScenario) -> None:
        self._scenario = scenario
        radio = scenario.radio
        self.layout = Layout(scenario.network)
        moving = scenario.mobility.model != "none"
        self.waypoint = RandomWaypoint(scenario.mobility, self.layout) if moving else None
        self.recording: dict[str, Array] = {}
        known_requests = None
        if radio.channels:
            self.recording = read_recording(radio.channels, scenario.content)
            self.rows = parts(len(self.recording["channel"]), radio.held_out, "the snapshots")
            if "request" in self.recording:
                known_requests = self.recording["request"][: self.rows["training"].stop]
        self.requests = Requests(scenario, known_requests)

    def recorded(self, rows: Array) -> dict[str, Array]:
        return {name: values[rows] for name, values in self.recording.items()}

    def ue_xy(self, count: int, draws: Draws) -> Array:
        if self.waypoint:
            return self.waypoint.steady(count, self._scenario.network.ues, draws["positions"]).xy
        return self.layout.ue_xy(count, draws["positions"])

    def channel(self, ue_xy: Array, draws: Draws) -> Array:
        network = self._scenario.network
        loss = loss_db(self.layout.ground_m(ue_xy), network.height_m, self._scenario.radio, draws)
        return rayleigh(loss, network.most_antennas, draws)

    def cold_caches(self, draws: Draws) -> Caches:
        content, faps = self._scenario.content, self._scenario.network.faps
        return Caches(content, faps, self.requests.ranking, draws["caches"])

    def warm_caches(self, use: Use, draws: Draws, number: int = 0) -> Caches:
        """Caches that have seen the warm-up, each request at a FAP chosen uniformly."""
        caches = self.cold_caches(draws)
        history = self.requests.history(use, draws["warm-up"], number)
        caches.feed(
            draws["warm-up"].integers(self._scenario.network.faps, size=len(history)), history
        )
        return caches

    def notes(self) -> list[str]:
        content, requests = self._scenario.content, self.requests
        notes = [*self.layout.places.notes, *requests.catalogue.notes]
        if path := self._scenario.radio.channels:
            used = ", ".join(self.recording)
            notes.append(f"{Path(path).name}: took {used}; of its snapshots, {_shares(self.rows)}.")
        if content.trace:
            notes.append(
                f"{Path(content.trace).name}: {len(requests.catalogue):,} files; "
                f"of its requests, {_shares(requests.parts)}."
            )
        if content.has_memory:
            notes.append(
                f"The {content.policy} caches are warmed up with "
                f"{requests.warm_up_length('training'):,} requests for training and "
                f"{requests.warm_up_length('evaluation'):,} for evaluation."
            )
        if content.never_forgets and (every := content.restart_snapshots):
            notes.append(
                f"In an evaluation they start again after every {every:,} snapshots, "
                f"so an interval needs at least {2 * every:,}."
            )
        elif content.never_forgets:
            notes.append(
                "They may never forget their start, so one evaluation gives no interval; "
                "set content.restart_snapshots, or compare several values of evaluation.seed."
            )
        return notes


def _shares(divided: dict[Use, range]) -> str:
    training, checks, evaluation = (f"{len(rows):,}" for rows in divided.values())
    return (
        f"{training} are for training, {checks} for checks and the last {evaluation} for evaluation"
    )


def fit_antennas(channel: Array, network: Network) -> Array:
    """Zero, in place, the antennas that a FAP lacks."""
    if isinstance(network.antennas, tuple):
        for fap, antennas in enumerate(network.antennas):
            channel[:, fap, :, antennas:] = 0
    return channel


def strongest_fap(channel: Array) -> Array:
    """[J, K, M] -> [K]."""
    return np.linalg.norm(channel, axis=2).argmax(axis=0)


def assemble(channel: Array, holds: Array, request: Array, catalogue: Catalogue) -> Snapshots:
    return Snapshots(
        channel, holds, request, catalogue.size_bits[request], catalogue.delay_limit_s[request]
    )
