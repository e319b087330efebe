"""A FAP's side of the exchange: what it sends its neighbours, and what it takes in."""

import time

import numpy as np
from google.protobuf.message import DecodeError

from fogran.arrays import Array, State
from fogran.learning.sharing import Offer, Strategy
from fogran.plugins import lookup
from fogran.problems.association.agents.learner import Learner
from fogran.problems.association.agents.trajectory import NewTuples, Trajectory
from fogran.problems.association.agents.tuples import (
    MissingObservation,
    Received,
    decode_tuples,
    encode_tuples,
)
from fogran.problems.association.settings.scenario import AssociationScenario
from fogran.runtime.conditions import Briefing
from fogran.scenario.backhaul import Exchange
from fogran.streams import stream
from fogran.wire.codec import decode_matrix, encode_matrix
from fogran.wire.frames import Malformed
from fogran.wire.generated.association_pb2 import Weights
from fogran.wire.ledger import Fate, Kind
from fogran.wire.port import Arrival, Port

cpu_ns = time.thread_time_ns  # measured for the ledger; it never changes what a node does


def fap_index(name: str) -> int:
    return int(name.removeprefix("fap-"))


class Exchanger:
    def __init__(
        self,
        scenario: AssociationScenario,
        port: Port,
        learner: Learner,
        trajectory: Trajectory,
        features: int,
    ) -> None:
        self._scenario, self._port, self._learner = scenario, port, learner
        self._trajectory, self._features = trajectory, features
        self._rng = stream(scenario.seed, "strategy", fap_index(port.name))
        self._strategy = self._built(scenario.exchange)
        self._down: tuple[str, ...] = ()
        # One-step tuples chain: each one's next observation is the following one's observation.
        self._sent: dict[str, tuple[int, Array]] = {}  # by target: (tick, lanes sent)
        self._received: dict[str, Received] = {}

    def brief(self, briefing: Briefing) -> None:
        assert briefing.exchange
        if briefing.exchange != self._strategy.settings:
            self._strategy = self._built(briefing.exchange)
        for peer in set(briefing.down).symmetric_difference(self._down):
            self._sent.pop(peer, None)
        self._down = briefing.down

    def send_tuples(self, made: NewTuples) -> None:
        links, lanes = self._port.links, self._scenario.train.lanes
        if not links or not self._learner.shares:
            return
        codec = self._strategy.settings.codec
        chosen = self._choose(made)
        count = int(np.count_nonzero(chosen))
        if not count:
            return
        payloads: dict[bool, bytes] = {}
        for target, link in links.items():
            # A sender knows what its own queue dropped, but not what the line loses or reorders.
            tick, known = self._sent.pop(target, (None, None))
            chained = tick == made.first_tick - 1
            spent_ns = 0
            if chained not in payloads:
                started = cpu_ns()
                payloads[chained] = encode_tuples(made, chosen, codec, known if chained else None)
                spent_ns = cpu_ns() - started
            passage = self._port.post(
                target, Kind.EXPERIENCE, payloads[chained], count, lanes, spent_ns
            )
            goes_on = made.batch.done is not None and not made.batch.done[0]
            if goes_on and passage.fate == Fate.CARRIED and not (link.loss or link.jitter_s):
                self._sent[target] = made.first_tick, chosen

    def send_weights(self, tick: int) -> None:
        settings = self._strategy.settings
        if (
            not (self._strategy.sends_weights and self._learner.shares)
            or (tick + 1) % settings.weights_ticks
        ):
            return
        started, weights = cpu_ns(), self._learner.weights()
        tensors = [
            encode_matrix(weights[name].reshape(-1, 1), settings.codec) for name in sorted(weights)
        ]
        payload = Weights(tensors=tensors).SerializeToString()
        spent_ns = cpu_ns() - started
        for target in self._port.links:
            self._port.post(target, Kind.WEIGHTS, payload, 0, self._scenario.train.lanes, spent_ns)
            spent_ns = 0

    def take_tuples(self, arrival: Arrival) -> None:
        started, lanes = cpu_ns(), self._scenario.train.lanes
        previous = self._received.pop(arrival.sender, None)
        try:
            got = decode_tuples(arrival.parcel.payload, self._scenario, self._features, previous)
        except (Malformed, DecodeError):
            return self._port.settle(arrival, Fate.MALFORMED)
        except MissingObservation:
            return self._port.settle(arrival, Fate.STALE)
        if got.next_observation is not None:
            self._received[arrival.sender] = got
        targets = self._trajectory.targets(got.first_tick, len(got.chosen) // lanes)
        if targets is None:
            return self._port.settle(arrival, Fate.STALE)
        if len(got.action) < len(targets):
            targets = targets[got.chosen]
        batch = self._trajectory.batch(got.observation, got.action, targets, got.next_observation)
        spent_ns = cpu_ns() - started
        self._learner.remember(batch, fap_index(arrival.sender), own=False)
        mean_tick = float(got.first_tick)
        if len(got.chosen) > lanes:
            mean_tick += float((np.flatnonzero(got.chosen) // lanes).sum() / len(batch))
        return self._port.settle(arrival, cpu_ns=spent_ns, born_tick=mean_tick)

    def take_weights(self, arrivals: list[Arrival]) -> None:
        """Average the FAP's model with those that came in this phase, all with equal weight."""
        own = self._learner.weights()
        models = [own]
        for arrival in arrivals:
            started = cpu_ns()
            try:
                tensors = Weights.FromString(arrival.parcel.payload).tensors
                models.append(
                    {
                        name: decode_matrix(tensor, own[name].size, 1).reshape(own[name].shape)
                        for name, tensor in zip(sorted(own), tensors, strict=True)
                    }
                )
            except (ValueError, DecodeError):
                self._port.settle(arrival, Fate.MALFORMED)
            else:
                self._port.settle(arrival, cpu_ns=cpu_ns() - started)
        self._learner.load_weights(
            {
                name: np.mean([each[name] for each in models], axis=0).astype(own[name].dtype)
                for name in own
            }
        )

    def state(self) -> State:
        return {
            "settings": self._strategy.settings.model_dump(),
            "strategy": self._strategy.state(),
            "rng": self._rng.bit_generator.state,
            "received": self._received,  # a chain can span a checkpoint on a slow link
        }

    def restore(self, state: State) -> None:
        self._strategy = self._built(Exchange(**state["settings"]))
        self._strategy.restore(state["strategy"])
        self._rng.bit_generator.state = state["rng"]
        self._received = {sender: Received(*got) for sender, got in state["received"].items()}

    def _built(self, settings: Exchange) -> Strategy:
        return lookup("strategy", settings.strategy)(settings, self._rng)

    def _choose(self, made: NewTuples) -> Array:
        settings = self._strategy.settings
        offer = Offer(
            made.batch,
            self._scenario.train.lanes,
            made.ticks * self._scenario.runtime.tick_s,
            surprise=lambda: self._learner.surprise(made.batch),
            size_bytes=lambda chosen: len(encode_tuples(made, chosen, settings.codec)),
        )
        return self._strategy.choose(offer)
