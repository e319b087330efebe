"""What a byte of cooperation buys: every way to cooperate, on one ledger."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fogran.errors import InputError
from fogran.experiments.report import Document
from fogran.experiments.report.document import Part
from fogran.experiments.reproduce import _links
from fogran.experiments.reproduce._recipes import exchange
from fogran.experiments.reproduce._trades import (
    DEFAULT,
    EVERYTHING,
    PLANNER,
    SHARED_CSI,
    SILENT,
    Method,
    trades,
)
from fogran.experiments.reproduce._verdict import verdict
from fogran.experiments.sweep import Plan, Sweeper
from fogran.experiments.sweep.plan import Settings, dotted
from fogran.problems.association.agents.built_in import AGENTS
from fogran.runtime.problem import team_of
from fogran.scenario.load import load

PRESET, SMALLEST = "scarce", "int8+zstd"
RULES = SHARED_CSI, PLANNER  # they learn nothing


def _algorithms(*names: str) -> dict[str, Settings]:
    return {name: {"train.algorithm": name} for name in names}


# The methods of one family make the same updates.
FAMILIES: dict[str, dict[str, Settings]] = {
    "DQN": {
        **_algorithms(SILENT),
        # Its last checkpoint is kept, since the tuples in it are counted.
        EVERYTHING: exchange("all") | {"runtime.checkpoint_episodes": 1000},
        f"all, {SMALLEST}": exchange("all", SMALLEST),
        DEFAULT: {},
        "random": {"exchange.strategy": "random"},
        "budget": {"exchange.strategy": "budget", "exchange.budget_bps": 20e3},
        "weights": {"exchange.strategy": "weights"},
        **_algorithms("fedavg", "sparse-gossip", "distil"),
    },
    "mixed DQN": _algorithms("vdn", "qmix"),
    "PPO": _algorithms("ippo", "mappo"),
    "rule": _algorithms(*RULES),
}
BUILT_IN = {name: each for family in FAMILIES.values() for name, each in family.items()}


class Entrants(NamedTuple):
    """A user's methods. They have a sweeper of their own, because loading or changing a plug-in
    makes a sweeper's runs anew."""

    sweeper: Sweeper
    variants: Mapping[str, Settings]


@dataclass(frozen=True)
class Fog:
    name: str
    title: str
    settings: Settings  # laid over the preset
    seeds: int
    methods: tuple[str, ...] = tuple(BUILT_IN)


_RING: Settings = {
    "network.faps": 8,
    "network.ues": 48,
    "network.radius_m": 80,
    "network.area_m": 260,
    "network.power_limit_w": 2700,
    "backhaul.topology": "ring",
}
_TINY: Settings = {
    "network.ues": 8,
    "train.lanes": 4,
    "train.steps": 96,
    "train.update_steps": 16,
    "train.batch": 8,
    "evaluation.snapshots": 4,
    "evaluation.check_snapshots": 2,
}
THREE = Fog("three", "3 FAPs", {"evaluation.snapshots": 1024, "evaluation.check_snapshots": 2}, 5)
RING = Fog(
    "ring",
    "8 FAPs in a ring",
    # As the preset, it has 20 episodes in each lane.
    _RING
    | {"train.steps": 61_440, "train.update_steps": 120}
    | {"evaluation.snapshots": 192, "evaluation.check_snapshots": 2},
    1,
)
# Of the rows that differ only in `exchange.*`, quick runs have two.
QUICK = Fog(
    THREE.name,
    THREE.title,
    _TINY,
    1,
    tuple(name for name in BUILT_IN if name in (*AGENTS, EVERYTHING, DEFAULT)),
)


def reproduce(sweeper: Sweeper, quick: bool, entrants: Entrants | None = None) -> Document:
    fogs = [QUICK] if quick else [THREE, RING]
    if entrants:
        for fog in fogs:
            _check(fog, entrants.variants)
    compared = {fog.name: methods_on(fog, sweeper, entrants) for fog in fogs}
    silent = compared[THREE.name][SILENT].runs[0] if quick else _links.silent_learner(sweeper)
    links_verdict, link_parts = _links.sweep(sweeper, silent, _TINY if quick else None)
    parts: list[Part] = ["These are quick runs, which are far too short to show anything."] * quick
    parts += [f"{fog.title}. {' '.join(verdict(compared[fog.name]))}" for fog in fogs]
    parts.append(links_verdict)
    for fog in fogs:
        parts += trades(fog.name, fog.title, compared[fog.name])
    return Document("What a byte of cooperation buys", [*parts, *link_parts])


def methods_on(fog: Fog, sweeper: Sweeper, entrants: Entrants | None = None) -> dict[str, Method]:
    """The user's methods come first, so that a fault in one shows at once."""
    yours = dict(_run(fog, entrants.sweeper, entrants.variants, "-yours")) if entrants else {}
    ours = dict(_run(fog, sweeper, {name: BUILT_IN[name] for name in fog.methods}, ""))
    return yours | ours  # a chart names only so many rows


def _run(
    fog: Fog, sweeper: Sweeper, variants: Mapping[str, Settings], suffix: str
) -> Iterator[tuple[str, Method]]:
    families = {name: family for family, members in FAMILIES.items() for name in members}
    for plan, learns in _plans(fog, variants, suffix):
        for group in sweeper.run(plan):
            family = families.get(group.variant, "yours")
            yield group.variant, Method(group.label, group.runs, family=family, learns=learns)


def _plans(fog: Fog, variants: Mapping[str, Settings], suffix: str) -> Iterator[tuple[Plan, bool]]:
    """Each with whether its rows learn. A rule needs one episode of training, and one seed."""
    rules = {name: each for name, each in variants.items() if each.get("train.algorithm") in RULES}
    learners = {name: each for name, each in variants.items() if name not in rules}
    scenario, name = load(PRESET, fog.settings), f"overhead-{fog.name}{suffix}"
    plan = Plan(name=name, scenario=PRESET, settings=fog.settings, seeds=fog.seeds)
    if learners:
        yield plan.model_copy(update={"variants": learners}), True
    if rules:
        settings = fog.settings | {"train.steps": scenario.train.lanes * scenario.episode_ticks}
        changes = {"name": f"{name}-rules", "variants": rules, "settings": settings, "seeds": 1}
        yield plan.model_copy(update=changes), False


def _check(fog: Fog, variants: Mapping[str, Settings]) -> None:
    """A user's method must meet the same network for the same steps, or its row would mislead."""
    for name, settings in variants.items():
        if name in BUILT_IN:
            raise InputError(f"the study has a row {name!r} already; give yours another name")
        for key in dotted(settings):
            if key == "train.steps" or not key.startswith(("train.", "algorithm.", "exchange.")):
                raise InputError(
                    f"variant {name!r} cannot set {key}: all rows have the same network and steps, "
                    "and differ only in other train.*, algorithm.* and exchange.* settings"
                )
        try:
            team_of(load(PRESET, fog.settings | dotted(settings))).prepared()
        except InputError as error:
            raise InputError(f"variant {name!r} on {fog.title}: {error}") from error
