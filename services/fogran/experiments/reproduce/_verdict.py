"""Where the default is not the best choice, in words that follow from the results alone."""

from collections.abc import Iterator

from fogran.columns import Column
from fogran.experiments.reproduce._trades import (
    DEFAULT,
    EVERYTHING,
    SILENT,
    Method,
    Methods,
    decisions_to_overtake,
    gain_kept,
)
from fogran.statistics import Estimate

MOST_OF_THE_GAIN = 0.9


def sign(lead: Estimate) -> int:
    """1 or −1 if the whole interval is on that side of 0, and otherwise 0."""
    mean, half_width = lead["mean"], lead["ci95"]
    if mean is None or half_width is None or abs(mean) <= half_width:
        return 0
    return 1 if mean > 0 else -1


def verdict(methods: Methods) -> Iterator[str]:
    default = methods[DEFAULT]
    yield f"The default serves {_ues(default.estimate('served'))} UEs for {_cost(default)}."
    yield from _against_the_default(methods)
    yield from _cheapest(methods)
    for family in dict.fromkeys(each.family for each in methods.values()):
        updates = [each.mean("updates") for each in methods.values() if each.family == family]
        if family != "yours" and min(updates) != max(updates):
            yield f"The {family} rows made from {min(updates):,.0f} to {max(updates):,.0f} updates."


def _against_the_default(methods: Methods) -> Iterator[str]:
    default = methods[DEFAULT]
    has_intervals = len(default.runs) > 1
    better: list[str] = []
    dearer: list[str] = []
    level: list[str] = []
    for method in methods.values():
        if method is default or method.central:
            continue
        lead = method.lead_over(default)
        side = sign(lead if has_intervals else lead | {"ci95": 0.0})
        cheaper = (
            method.once_bytes < default.once_bytes
            and method.decision_bytes <= default.decision_bytes
        )
        figures = f"a lead of {_ues(lead)} UEs, for {_cost(method)}"
        if decisions := decisions_to_overtake(method, default):
            figures += f", which is more in all after {decisions:,.0f} decisions"
        if side > 0:
            (better if cheaper else dearer).append(f"{method.name} ({figures})")
        elif side == 0 and cheaper:
            level.append(f"{method.name} ({figures})")
    if not has_intervals:
        yield "With one seed there are no intervals, so small differences here may be chance."
    if better:
        yield f"It is not the best choice. More UEs for fewer bytes: {'; '.join(better)}."
    else:
        yield "No method clearly serves more UEs for fewer bytes."
    if dearer:
        yield f"Where bytes matter less than UEs, these do better: {'; '.join(dearer)}."
    if level:
        yield f"These cost less, and the seeds cannot tell their UEs apart: {'; '.join(level)}."


def _cheapest(methods: Methods) -> Iterator[str]:
    everything = methods[EVERYTHING]
    gain = everything.lead_over(methods[SILENT])
    yield f"Sharing every usable tuple gains {_ues(gain)} UEs over sharing nothing."
    keepers = [
        method
        for method in methods.values()
        if (gain_kept(method, methods) or 0) >= MOST_OF_THE_GAIN and not method.central
    ]
    if not keepers:
        return
    keepers.sort(key=lambda method: (method.decision_bytes, method.once_bytes))
    yield (
        f"As float32 features, {everything.values_per_tuple:,.0f} of them each, those tuples would "
        f"take {everything.feature_bytes / 1e6:,.1f} MB. By the means, the cheapest learner that "
        f"keeps {MOST_OF_THE_GAIN:.0%} of the gain is {_saving(keepers[0], everything)}."
    )
    # Another family may win by learning better, and not by what it shares.
    akin = next(method for method in keepers if method.family == everything.family)
    if akin is not keepers[0]:
        yield f"In the {akin.family} family it is {_saving(akin, everything)}."


def _saving(method: Method, everything: Method) -> str:
    if not method.once_bytes:
        return f"{method.name} ({_cost(method)})"
    times = everything.feature_bytes / method.once_bytes
    return f"{method.name} ({_cost(method)}, or 1/{times:,.0f} of that)"


def _ues(figure: Estimate | None) -> str:
    return Column("").text(figure)


def _cost(method: Method) -> str:
    once = [f"{method.once_bytes / 1e3:,.0f} kB once"] * bool(method.once_bytes)
    always = [f"{method.decision_bytes:,.1f} bytes a decision"] * bool(method.decision_bytes)
    return " and ".join(once + always) or "no bytes"
