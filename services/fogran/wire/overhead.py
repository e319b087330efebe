"""The ledger's totals as the figures that people read."""

from typing import Any

import numpy as np

from fogran.arrays import Array
from fogran.wire.ledger import (
    COUNTS,
    CPU,
    DELAY,
    DROPS,
    MESSAGES,
    PAYLOAD,
    SPAN,
    TESTBED_TOPICS,
    TUPLES,
    WIRE,
    Accounts,
    Fate,
)

Figures = dict[str, Any]
_RATED = ("messages_sent", "tuples_sent", "tuples_delivered", "payload_bytes", "wire_bytes")


def figures(table: Array) -> Figures:
    """Figures of one account, or of a sum of accounts. A mean over no messages is None."""
    counts = table.tolist()
    sent, carried, delivered, in_flight, lost = counts[: Fate.LOSS + 1]
    dropped = table[Fate.LOSS :].sum(axis=0).tolist()
    transmitted = carried[MESSAGES] + lost[MESSAGES]
    result: Figures = {}
    for unit, column in (("tuples", TUPLES), ("messages", MESSAGES)):
        result |= {
            f"{unit}_sent": sent[column],
            f"{unit}_delivered": delivered[column],
            f"{unit}_dropped": dropped[column],
            f"{unit}_in_flight": in_flight[column],
            f"{unit}_dropped_by_cause": {fate.name.lower(): counts[fate][column] for fate in DROPS},
        }
    return result | {
        "offered_bytes": sent[PAYLOAD],
        "payload_bytes": carried[PAYLOAD] + lost[PAYLOAD],
        "wire_bytes": carried[WIRE] + lost[WIRE],
        "socket_bytes": carried[WIRE],
        "delivered_bytes": delivered[PAYLOAD],
        "busy_s": (carried[SPAN] + lost[SPAN]) / 1e9,
        "queueing_s": _mean_s(carried[DELAY] + lost[DELAY], transmitted),
        "transit_s": _mean_s(delivered[DELAY], delivered[MESSAGES]),
        "age_s": _mean_s(delivered[SPAN], delivered[MESSAGES]),
        "encode_cpu_s": sent[CPU] / 1e9,
        "decode_cpu_s": delivered[CPU] / 1e9,
    }


def total(accounts: Accounts, kind: str | None = None) -> Figures:
    """Figures of one topic, or else of all that agents sent."""
    tables = (
        table
        for (_, _, topic), table in accounts.items()
        if (topic == kind if kind else topic not in TESTBED_TOPICS)
    )
    return figures(sum(tables, np.zeros((len(Fate), len(COUNTS)), np.int64)))


def overhead(accounts: Accounts, model_time_s: float, steps: int) -> Figures:
    """Learning traffic in all, then every kind, then every (link, kind)."""
    learning = total(accounts)
    kinds = sorted({kind for _, _, kind in accounts})
    links = [
        {"source": source, "target": target, "kind": kind, **figures(table)}
        for (source, target, kind), table in accounts.items()
    ]
    for link in links:
        # A backlog is booked when it is queued, so the ratio can run ahead of the clock.
        link["utilisation"] = min(link["busy_s"] / model_time_s, 1.0) if model_time_s else 0.0
    return learning | {
        "tuples_per_step": learning["tuples_sent"] / max(steps, 1),
        "payload_bytes_per_step": learning["payload_bytes"] / max(steps, 1),
        "wire_bytes_per_step": learning["wire_bytes"] / max(steps, 1),
        "kinds": {kind: total(accounts, kind) for kind in kinds},
        "links": links,
    }


def with_rates(now: Figures, before: Figures, wall_s: float, model_s: float) -> Figures:
    """`now`, with `<count>_per_s` in wall time and recent utilisation since `before`."""

    def rated(current: Figures, earlier: Figures) -> Figures:
        return current | {
            f"{name}_per_s": (current[name] - earlier.get(name, 0)) / wall_s if wall_s else 0.0
            for name in _RATED
        }

    earlier_links = {_identity(link): link for link in before["links"]}
    links = []
    for link in now["links"]:
        earlier = earlier_links.get(_identity(link), {})
        busy_s = link["busy_s"] - earlier.get("busy_s", 0)
        recent = min(busy_s / model_s, 1.0) if model_s else 0.0
        links.append(rated(link, earlier) | {"recent_utilisation": recent})
    kinds = {
        name: rated(kind, before["kinds"].get(name, {})) for name, kind in now["kinds"].items()
    }
    return rated(now, before) | {"kinds": kinds, "links": links}


def _identity(link: Figures) -> tuple[str, str, str]:
    return link["source"], link["target"], link["kind"]


def _mean_s(total_ns: int, messages: int) -> float | None:
    return total_ns / messages / 1e9 if messages else None
