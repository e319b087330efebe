"""Estimating a run's peak memory, and refusing a run that the machine cannot hold."""

from collections import Counter
from collections.abc import Iterable, Mapping

import psutil

from fogran.errors import InputError
from fogran.experiments.capacity import free_bytes
from fogran.runtime.footprint import Footprint
from fogran.runtime.problem import problem_of, team_of
from fogran.scenario.base import Scenario
from fogran.wire.frames import MAX_CONTROL_BYTES

# By mode: Python with torch and the services' libraries, and what each learning node adds to that.
_PROGRAM_BYTES = {"inproc": (700e6, 2e6), "processes": (900e6, 25e6), "docker": (700e6, 400e6)}
_PROGRAMS = "the programs (the number of nodes, and --mode)"
# Of a node's state: three while it is packed into a frame, then the emulator's last and next.
_STATE_COPIES = 5


def estimate(scenario: Scenario, mode: str) -> Mapping[str, float]:
    """Bytes at the peak, by what they hold and the settings that decide it."""
    footprint, nodes = _footprint(scenario), len(team_of(scenario).names)
    common, each = _PROGRAM_BYTES[mode]
    copies = _STATE_COPIES * nodes
    parts = Counter({_PROGRAMS: round(common + each * nodes)})
    parts.update({name: round(size) for name, size in footprint.held.items()})
    parts.update({name: round(copies * size) for name, size in footprint.node_state.items()})
    return parts


def require_room(scenario: Scenario, mode: str) -> None:
    # What this process has already loaded is part of the estimate.
    loaded = min(psutil.Process().memory_info().rss, _PROGRAM_BYTES["inproc"][0])
    _require(scenario, mode, free_bytes() + loaded)


def runs_at_once(scenarios: Iterable[Scenario], most: int) -> int:
    """How many workers, up to `most`, have room even for the largest of these runs together."""
    free, taken = free_bytes(), 0.0
    peaks = sorted((_require(each, "inproc", free) for each in scenarios), reverse=True)
    for count, peak in enumerate(peaks[:most]):
        if (taken := taken + peak) > free:
            return count
    return most


def _require(scenario: Scenario, mode: str, room_bytes: float) -> float:
    parts, state = estimate(scenario, mode), _footprint(scenario).node_state
    if (peak := sum(parts.values())) > room_bytes:
        raise InputError(
            f"this run needs about {_gb(peak)} of memory, and {_gb(room_bytes)} is free; "
            f"{_largest(parts)}"
        )
    if (size := sum(state.values())) > MAX_CONTROL_BYTES:
        raise InputError(
            f"a node's state would be about {_gb(size)}, and a checkpoint takes "
            f"{_gb(MAX_CONTROL_BYTES)} from each; {_largest(state)}"
        )
    return peak


def _footprint(scenario: Scenario) -> Footprint:
    return problem_of(scenario).footprint(scenario)


def _largest(parts: Mapping[str, float]) -> str:
    name = max(parts, key=parts.__getitem__)
    return f"the largest part is {_gb(parts[name])} for {name}"


def _gb(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:,.1f} GB"
