"""Checkpoints of formats 1 and 2, as format 3. docs/runs.md says what they cannot supply."""

from fogran.arrays import State
from fogran.scenario.base import Scenario
from fogran.storage.checkpoints import Checkpoint
from fogran.storage.migration.agents import upgraded_agent
from fogran.storage.migration.books import upgraded_stage
from fogran.storage.migration.parcels import upgraded_port
from fogran.storage.state import pack_state, unpack_state
from fogran.wire.frames import EMULATOR


def upgraded(checkpoint: Checkpoint, scenario: Scenario) -> dict[str, bytes]:
    """The checkpoint's parts, in the present format."""
    if checkpoint.format >= 3:
        return checkpoint.parts
    nodes = {name: unpack_state(blob) for name, blob in checkpoint.parts.items()}
    emulator = nodes.pop(EMULATOR)
    names = [name for name in (*scenario.agent_names, scenario.hub_name) if name in nodes]
    seats = {name: _seat(old, scenario, name) for name, old in nodes.items()}
    ports = {name: seats[name]["port"] for name in names}
    return {EMULATOR: pack_state(_emulator(emulator, ports))} | {
        name: pack_state({"state": pack_state(seat), "weights": nodes[name]["weights"]})
        for name, seat in seats.items()
    }


def _seat(old: State, scenario: Scenario, part_name: str) -> State:
    is_hub = part_name.partition(".")[0] == scenario.hub_name  # a fallback is NODE.fallback
    return {
        "agent": upgraded_agent(old["agent"], scenario.train, is_hub),
        "port": upgraded_port(old, scenario),
        "store": old["agent"].get("cache"),
        "unsent": [],
        "logged": [],
    }


def _emulator(old: State, ports: dict[str, State]) -> State:
    schedule = old["schedule"]
    world = dict(schedule["problem"])
    # Nobody counted the usable tuples, so such a run states no saving against them.
    logbook: State = {"updates": world.pop("updates"), "usable_tuples": None, "curves": {}}
    return {
        "schedule": {key: schedule[key] for key in ("decisions_hash", "down", "happenings")}
        | {"stage": upgraded_stage(schedule, ports), "logbook": logbook},
        "checks": old["checks"],
        "traffic": old.get("traffic", {"keys": [], "parts": []}),
        "train_wall_s": old["train_wall_s"],
        "world": world,
    }
