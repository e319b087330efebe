"""The one schedule: ticks of phases, each ending at a barrier, whatever carries the frames."""

import hashlib
import logging
import time
from collections.abc import Iterable

from fogran.arrays import Row, State, Weights
from fogran.errors import NodeError
from fogran.runtime.barrier import Barrier
from fogran.runtime.conditions import Address, Conditions, Timeline
from fogran.runtime.problem import Bodies, Problem
from fogran.runtime.roster import Hub
from fogran.runtime.transit import Transit
from fogran.scenario.base import Scenario
from fogran.scenario.events import CloudOutage, Happening, NodeDown
from fogran.storage.state import unpack_state
from fogran.wire.frames import CLOUD
from fogran.wire.generated.wire_pb2 import Command, Reply, SetUp
from fogran.wire.ledger import Ledger

log = logging.getLogger(__name__)


class Schedule:
    def __init__(
        self,
        scenario: Scenario,
        problem: Problem,
        hub: Hub,
        testbed: str,
        cloud: Address | None = None,
    ) -> None:
        self.scenario, self.problem = scenario, problem
        self.tick = 0
        self._round = 0
        self._decisions_hash = b""
        self._ledger = Ledger(scenario.node_names)
        self.transit = Transit(self._ledger)
        deadline_s = scenario.runtime.deadline_s
        self.barrier = Barrier(hub, scenario.node_names, testbed, self._ledger, deadline_s)
        self.roster = self.barrier.roster
        self.cloud = cloud
        self._conditions = Conditions(problem.links, problem.exchange)
        scripted = [Happening(origin="scripted", event=event) for event in scenario.events]
        self.timeline = Timeline(self._conditions, scripted)
        self.down: frozenset[str] = frozenset()
        self._briefed = False
        self._cloud_outage: Happening | None = None
        # What each node goes back to when it rejoins: its state at the last periodic checkpoint.
        self.fallbacks: dict[str, bytes] = {}

    def start(self, states: dict[str, bytes]) -> None:
        """Wait for every node and set it up, from `states` if the run is being resumed."""
        deadline_s = self.scenario.runtime.join_deadline_s
        deadline = time.monotonic() + deadline_s
        while absent := [name for name in self.roster.names if name not in self.roster.members]:
            if time.monotonic() > deadline:
                raise NodeError(f"{', '.join(absent)} did not join within {deadline_s:g} s")
            self.barrier.listen(0 if self.roster.applicants else 0.05)
            self.barrier.while_waiting(absent)
            self._set_up(list(self.roster.applicants), states, rejoining=False)
        self.fallbacks = self.fallbacks or self.save()

    def advance(self) -> Row | None:
        """Play one tick. Gives the episode's metrics, if it ends one."""
        self._readmit()
        turning = self.timeline.turns_at(self.tick)
        if turning or not self._briefed:
            self._brief()
        phases = self.problem.tick(self.tick, self._conditions)
        phase, bodies = 0, next(phases)
        while True:
            if turning:
                self.down |= self.timeline.down(self.tick, phase)
            replies = self._play_phase(phase, bodies)
            try:
                phase, bodies = phase + 1, phases.send(replies)
            except StopIteration as end:
                decisions, metrics = end.value
                break
        self._decisions_hash = hashlib.sha256(self._decisions_hash + decisions).digest()
        self.tick += 1
        return metrics

    def save(self) -> dict[str, bytes]:
        """Every node's state; for one that is down, the state that it will come back with."""
        return self.fallbacks | {
            name: reply.body for name, reply in self._ask_all(Command.SAVE).items()
        }

    def weights(self) -> dict[str, Weights]:
        answers = {name: reply.body for name, reply in self._ask_all(Command.WEIGHTS).items()}
        blobs = self.fallbacks | answers
        return {name: unpack_state(blobs[name])["weights"] for name in self.roster.names}

    def digest(self, weights: dict[str, Weights]) -> str:
        """A hash of every decision so far and of these weights."""
        digest = hashlib.sha256(self._decisions_hash)
        for tensors in weights.values():
            for name in sorted(tensors):
                digest.update(tensors[name].tobytes())
        return digest.hexdigest()

    def state(self) -> State:
        unscripted = (each for each in self.timeline.happenings if each.origin != "scripted")
        return {
            "tick": self.tick,
            "round": self._round,
            "decisions_hash": self._decisions_hash,
            "down": sorted(self.down),
            "happenings": [happening.model_dump(mode="json") for happening in unscripted],
            "ledger": self._ledger.state(),
            "transit": self.transit.state(),
            "problem": self.problem.state(),
        }

    def restore(self, state: State) -> None:
        self.tick, self._round = state["tick"], state["round"]
        self._decisions_hash, self.down = state["decisions_hash"], frozenset(state["down"])
        for happening in state["happenings"]:
            self.timeline.add(Happening.model_validate(happening))
        outages = (
            each for each in self.timeline.open_faults() if isinstance(each.event, CloudOutage)
        )
        self._cloud_outage = next(outages, None)
        self._ledger.restore(state["ledger"])
        self.transit.restore(state["transit"])
        self.problem.restore(state["problem"])

    def _play_phase(self, phase: int, bodies: Bodies) -> Bodies:
        commands = {
            name: self._command(Command.PHASE, name, body)
            for name, body in bodies.items()
            if name not in self.down
        }
        replies = self.barrier.ask(commands)
        self.transit.record(self._round, replies)
        self._round += 1
        self._record_deaths((name for name in commands if name not in replies), phase)
        self._watch_cloud(
            [each.cloud_answered for each in replies.values() if each.HasField("cloud_answered")]
        )
        return {name: reply.body for name, reply in replies.items()}

    def _record_deaths(self, silent: Iterable[str], phase: int) -> None:
        for name in silent:
            cause = self.barrier.causes.pop(name, "it was restarted")
            log.error("%s is down: %s", name, cause, extra={"tick": self.tick})
            death = NodeDown(tick=self.tick, phase=phase, node=name)
            self.timeline.add(Happening(origin="real", event=death, detail=cause))
            self.down |= {name}
        self.transit.write_off(self.down)

    def _watch_cloud(self, answers: list[bool]) -> None:
        if not all(answers) and not self._cloud_outage:
            log.error("cloud is down: deliveries from it fail", extra={"tick": self.tick})
            self._cloud_outage = Happening(origin="real", event=CloudOutage(tick=self.tick))
            self.timeline.add(self._cloud_outage)
        elif answers and all(answers) and self._cloud_outage:
            log.warning("cloud is back", extra={"tick": self.tick})
            self.timeline.end(self._cloud_outage, self.tick + 1)
            self._cloud_outage = None

    def _readmit(self) -> None:
        """End the real faults of nodes that have come back."""
        if not self.down:
            return
        deadline = time.monotonic() + self.scenario.runtime.join_deadline_s
        self.barrier.listen(0)
        # With nobody left, ticks would race by and use up the run.
        while not self.roster.members and not self.roster.applicants:
            if time.monotonic() > deadline:
                raise NodeError(f"{', '.join(self.roster.names)} are all down, and none came back")
            self.barrier.while_waiting(self.roster.names)
            self.barrier.listen(0.1)
        for fault in self.timeline.open_faults():
            name = getattr(fault.event, "node", None)
            back = name in self.roster.applicants or name in self.roster.members
            if back and fault.event.tick < self.tick:  # an outage lasts a tick at least
                log.warning("%s is back", name, extra={"tick": self.tick})
                self.timeline.end(fault, self.tick)

    def _brief(self) -> None:
        self._conditions = self.timeline.before(self.tick)
        returning = self.down - self.timeline.down(self.tick, 0)
        self._set_up(returning, self.fallbacks, rejoining=True)
        self.down -= returning
        addresses = {name: each.address for name, each in self.roster.members.items()}
        if self.cloud:
            addresses[CLOUD] = self.cloud
        self.barrier.ask(
            {
                name: self._command(
                    Command.BRIEF,
                    name,
                    self._conditions.briefing(name, addresses).model_dump_json().encode(),
                )
                for name in self.roster.names
                if name not in self.down
            }
        )
        self._briefed = True

    def _set_up(self, names: Iterable[str], states: dict[str, bytes], rejoining: bool) -> None:
        commands = {}
        for name in names:
            if name in self.roster.applicants:
                self.roster.members[name] = self.roster.applicants.pop(name)
            scenario_json = self.scenario.model_dump_json(exclude={"events"})
            set_up = SetUp(
                scenario_json=scenario_json, state=states.get(name, b""), rejoining=rejoining
            )
            commands[name] = Command(order=Command.SET_UP, body=set_up.SerializeToString())
        # Building a learner can take longer than a step is allowed to.
        self.barrier.ask(
            commands, deadline_s=0 if rejoining else self.scenario.runtime.join_deadline_s
        )

    def _ask_all(self, order: Command.Order) -> dict[str, Reply]:
        alive = [name for name in self.roster.names if name not in self.down]
        replies = self.barrier.ask({name: self._command(order, name) for name in alive})
        self._record_deaths((name for name in alive if name not in replies), phase=0)
        return replies

    def _command(self, order: Command.Order, name: str, body: bytes = b"") -> Command:
        expected = self.transit.expected_by(name)
        return Command(order=order, round=self._round, tick=self.tick, expected=expected, body=body)
