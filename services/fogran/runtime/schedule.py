"""The one schedule: ticks of phases, each ending at a barrier, whatever carries the frames."""

import hashlib
import logging
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from fogran.arrays import Row, State, Weights
from fogran.errors import Malformed, NodeError
from fogran.runtime.audit import Audit
from fogran.runtime.barrier import Barrier
from fogran.runtime.conditions import Address, Conditions, Timeline
from fogran.runtime.logbook import Logbook
from fogran.runtime.problem import Played, Scorer, World
from fogran.runtime.roster import Transport
from fogran.runtime.stage import Moves, Stage, Turns
from fogran.runtime.team import Team
from fogran.scenario.events import CloudOutage, Happening, NodeDown
from fogran.storage.state import MEMORY
from fogran.wire.arrays import decode_all, to_payload
from fogran.wire.frames import CLOUD, parsed
from fogran.wire.generated.agent_pb2 import Arrays, Move
from fogran.wire.generated.wire_pb2 import Command, Reply, SetUp

log = logging.getLogger(__name__)


class Saved(NamedTuple):
    """One node at a checkpoint. Only the node itself can read its state."""

    state: bytes
    weights: Weights


class _Interrupted(Exception):
    """A node died during an evaluation."""


class Schedule:
    def __init__(
        self, team: Team, transport: Transport, testbed: str, cloud: Address | None = None
    ) -> None:
        self.team, self.scenario, self.cloud = team, team.scenario, cloud
        start = Conditions.at_start(team)
        self.stage = Stage(team, start, self._train_phase)
        self.transit, self.logbook = self.stage.transit, Logbook(team)
        deadline_s = self.scenario.runtime.deadline_s
        self.barrier = Barrier(transport, team.names, testbed, self.stage.ledger, deadline_s)
        self.roster = self.barrier.roster
        self.timeline = Timeline.scripted(start, self.scenario.events)
        self.down: frozenset[str] = frozenset()
        self._decisions_hash = b""
        self._audit = Audit(team)
        self._evaluations = 0
        self._briefed = False
        self._cloud_outage: Happening | None = None
        # What each node goes back to when it rejoins: its state at the last periodic checkpoint.
        self.fallbacks: dict[str, Saved] = {}

    @property
    def tick(self) -> int:
        return self.stage.tick

    def start(self, saved: dict[str, Saved]) -> None:
        """Wait for every node and set it up, from `saved` if the run is being resumed."""
        self._join({name: SetUp(state=each.state) for name, each in saved.items()})
        self.fallbacks = self.fallbacks or self.save()

    def start_trained(self, weights: dict[str, Weights]) -> None:
        """Set the nodes up only to be scored, with these weights."""
        self._join({name: SetUp(weights=to_payload(weights[name])) for name in self.roster.names})

    def advance(self, world: World) -> Row | None:
        """Play one tick. Gives the episode's metrics, if it ends one."""
        self._readmit()
        if self.timeline.turns_at(self.tick) or not self._briefed:
            self._brief()
        decisions, metrics = world.tick(self.stage)
        self._decisions_hash = hashlib.sha256(self._decisions_hash + decisions).digest()
        self.stage.end_tick()
        return None if metrics is None else self.logbook.end_episode(self.tick, metrics)

    def present_conditions(self) -> Conditions:
        """The network as the latest tick left it."""
        return replace(self.timeline.before(max(self.tick - 1, 0)), down=self.down)

    def score(
        self, scorer: Scorer, conditions: Conditions | None = None, full: bool = False
    ) -> tuple[Played, Stage]:
        """Have copies of the agents play, on links of their own, so that training is untouched.

        If a node dies meanwhile, all is played again without it.
        """
        while True:
            self._evaluations += 1
            now = conditions or self.present_conditions()
            if self.team.hub and self.team.plays_alone:
                now = replace(now, down=now.down | {self.team.hub})
            stage = Stage(self.team, now, self._score_phase, self._evaluations, self.tick)
            self.barrier.ledger = stage.ledger
            try:
                self._ask_scored(stage, Command.SCORE, self._briefings(now))
                return scorer.agents(stage, full), stage
            except _Interrupted:
                continue
            finally:
                self.barrier.ledger = self.stage.ledger

    def save(self) -> dict[str, Saved]:
        """Every node's state; for one that is down, the state that it will come back with."""
        replies = self._ask_all(Command.SAVE).items()
        return self.fallbacks | {
            name: Saved(reply.body, _weights(name, reply)) for name, reply in replies
        }

    def weights(self) -> dict[str, Weights]:
        replies = self._ask_all(Command.WEIGHTS)
        return {
            name: _weights(name, replies[name]) if name in replies else self.fallbacks[name].weights
            for name in self.roster.names
        }

    def digest(self, weights: dict[str, Weights]) -> str:
        """A hash of every decision so far and of these weights."""
        digest = hashlib.sha256(self._decisions_hash)
        for tensors in weights.values():
            for name in sorted(tensors.keys() - {MEMORY}):  # which may hold a clock's reading
                digest.update(tensors[name].tobytes())
        return digest.hexdigest()

    def state(self) -> State:
        unscripted = (each for each in self.timeline.happenings if each.origin != "scripted")
        return {
            "stage": self.stage.state(),
            "decisions_hash": self._decisions_hash,
            "down": sorted(self.down),
            "happenings": [happening.model_dump(mode="json") for happening in unscripted],
            "logbook": self.logbook.state(),
            "programs": self.roster.programs,
        }

    def restore(self, state: State) -> None:
        self.stage.restore(state["stage"])
        self.logbook.restore(state["logbook"])
        self.roster.programs = state.get("programs", {})  # older formats did not record them
        self._decisions_hash, self.down = state["decisions_hash"], frozenset(state["down"])
        for happening in state["happenings"]:
            self.timeline.add(Happening.model_validate(happening))
        outages = (
            each for each in self.timeline.open_faults() if isinstance(each.event, CloudOutage)
        )
        self._cloud_outage = next(outages, None)

    def _train_phase(self, stage: Stage, turns: Turns) -> Moves:
        if self.timeline.turns_at(stage.tick):
            self.down |= self.timeline.down(stage.tick, stage.phase)
        bodies = {name: turn.SerializeToString() for name, turn in turns.items()}
        commands = _commands(stage, Command.PHASE, bodies, self.down)
        replies = self.barrier.ask(commands)
        self._audit.check(replies)
        stage.transit.record(stage.round, replies)
        self._record_deaths(commands.keys() - replies.keys(), stage.phase)
        self._watch_cloud(
            [each.cloud_answered for each in replies.values() if each.HasField("cloud_answered")]
        )
        moves = _moves(replies)
        self.logbook.add(moves)
        return moves

    def _score_phase(self, stage: Stage, turns: Turns) -> Moves:
        bodies = {name: turn.SerializeToString() for name, turn in turns.items()}
        replies = self._ask_scored(stage, Command.PHASE, bodies)
        self._audit.check(replies)
        stage.transit.record(stage.round, replies)
        return _moves(replies)

    def _ask_scored(
        self, stage: Stage, order: Command.Order, bodies: dict[str, bytes]
    ) -> dict[str, Reply]:
        commands = _commands(stage, order, bodies, stage.conditions.down)
        replies = self.barrier.ask(commands)
        if silent := commands.keys() - replies.keys():
            self._record_deaths(silent, phase=0)
            raise _Interrupted
        return replies

    def _record_deaths(self, silent: Iterable[str], phase: int) -> None:
        for name in sorted(silent):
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
        self.stage.conditions = self.timeline.before(self.tick)
        returning = self.down - self.timeline.down(self.tick, 0)
        self._set_up(
            {name: SetUp(state=self.fallbacks[name].state, rejoining=True) for name in returning}
        )
        self.down -= returning
        briefings = self._briefings(self.stage.conditions)
        self.barrier.ask(_commands(self.stage, Command.BRIEF, briefings, self.down))
        self._briefed = True

    def _briefings(self, conditions: Conditions) -> dict[str, bytes]:
        members = self.roster.members
        addresses = {name: each.address for name, each in members.items()}
        if self.cloud:
            addresses[CLOUD] = self.cloud
        deaf = {name for name, each in members.items() if each.hello.no_inbox}
        return replace(conditions, down=conditions.down | deaf).briefings(self.team, addresses)

    def _join(self, set_ups: dict[str, SetUp]) -> None:
        deadline_s = self.scenario.runtime.join_deadline_s
        deadline = time.monotonic() + deadline_s
        while absent := [name for name in self.roster.names if name not in self.roster.members]:
            if time.monotonic() > deadline:
                raise NodeError(f"{', '.join(absent)} did not join within {deadline_s:g} s")
            self.barrier.listen(0 if self.roster.applicants else 0.05)
            self.barrier.while_waiting(absent)
            joining = {name: set_ups.get(name, SetUp()) for name in self.roster.applicants}
            self._set_up(joining, deadline_s)  # building an agent can take longer than a step may

    def _set_up(self, set_ups: dict[str, SetUp], deadline_s: float = 0) -> None:
        commands, team = {}, self.team
        for name, set_up in set_ups.items():
            if name in self.roster.applicants:
                self.roster.admit(name)
            place = SetUp(
                scenario_json=self.scenario.model_dump_json(exclude={"events"}),
                nodes=team.names,
                neighbours=team.neighbours(name),
                hub=team.hub,
            )
            place.MergeFrom(set_up)
            commands[name] = Command(order=Command.SET_UP, body=place.SerializeToString())
        self.barrier.ask(commands, deadline_s)

    def _ask_all(self, order: Command.Order) -> dict[str, Reply]:
        commands = _commands(self.stage, order, dict.fromkeys(self.roster.names, b""), self.down)
        replies = self.barrier.ask(commands)
        self._record_deaths(commands.keys() - replies.keys(), phase=0)
        return replies


def _commands(
    stage: Stage, order: Command.Order, bodies: dict[str, bytes], down: frozenset[str]
) -> dict[str, Command]:
    return {
        name: Command(
            order=order,
            round=stage.round,
            tick=stage.tick,
            expected=stage.transit.expected_by(name),
            body=body,
            evaluation=stage.evaluation,
        )
        for name, body in bodies.items()
        if name not in down
    }


def _moves(replies: dict[str, Reply]) -> Moves:
    return {name: parsed(Move, reply.body, name) for name, reply in replies.items()}


def _weights(name: str, reply: Reply) -> Weights:
    try:
        weights = decode_all(parsed(Arrays, reply.weights, name).arrays)
    except Malformed as error:
        raise NodeError(f"{name} gave weights that cannot be read: {error}") from None
    for key in (key for key, values in weights.items() if values.dtype == complex):
        raise NodeError(f"{name} gave {key!r:.70} as complex128, which a policy file cannot hold")
    return weights
