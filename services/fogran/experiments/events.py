"""The faults and changes that a finished run met, in words."""

from typing import Any, NamedTuple

from fogran.storage.folder import RunFolder

_TIMING = ("kind", "tick", "until", "phase")


class RunEvent(NamedTuple):
    text: str
    origin: str  # scripted, live or real
    step: int
    until_step: int | None  # of an outage that ended before training did


def events_of(run: RunFolder) -> list[RunEvent]:
    """In order. One that was scripted for after training played no part, and is left out."""
    ticks, lanes = run.summary["ticks"], run.scenario.train.lanes
    found = []
    for happening in run.summary["events"]:
        event = happening["event"]
        if event["tick"] < ticks or happening["origin"] == "real":
            until = event["until"] * lanes if event.get("until", ticks + 1) <= ticks else None
            found.append(RunEvent(_text(event), happening["origin"], event["tick"] * lanes, until))
    return sorted(found, key=lambda each: each.step)


def _text(event: dict[str, Any]) -> str:
    match event:
        case {"kind": "down", "node": node}:
            return f"{node} down"
        case {"kind": "partition", "faps": faps}:
            return f"FAPs {', '.join(map(str, faps))} cut off"
        case {"kind": "link", "source": source, "target": target, "both_ways": both, **changes}:
            name = f"link {source}{'–' if both else ' to '}{target}"
            if "up" in changes:
                name += " restored" if changes.pop("up") else " cut"
            return _with_settings(name, changes)
    return _with_settings(event["kind"].replace("-", " "), event)


def _with_settings(name: str, settings: dict[str, Any]) -> str:
    changes = ", ".join(f"{key}={value}" for key, value in settings.items() if key not in _TIMING)
    return f"{name}: {changes}" if changes else name
