"""Which runs a sweep makes: named variants, times a grid of settings, times seeds."""

import math
import shlex
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

from pydantic import Field, InstanceOf, StrictInt, ValidationError

from fogran.errors import InputError, suggestion
from fogran.scenario.base import Scenario
from fogran.scenario.events import NodeDown
from fogran.scenario.load import (
    MAX_FILE_BYTES,
    load,
    parse_settings,
    parse_value,
    presets,
    scenario_classes,
    setting_fields,
)
from fogran.scenario.section import NamesFile, Section

MAX_RUNS = 100_000
Settings = dict[str, Any]
Seed = Annotated[StrictInt, Field(ge=0, lt=2**63)]


class Variant(NamedTuple):
    """One row of the table."""

    name: str  # its key in the plan's `variants`; empty if there are none
    point: Settings  # its place in the grid
    source: Scenario | str
    settings: Settings  # all that is laid over the source

    @property
    def label(self) -> str:
        parts = [self.name, *(f"{key}={value}" for key, value in self.point.items())]
        plain = self.source.name if isinstance(self.source, Scenario) else Path(self.source).stem
        return ", ".join(filter(None, parts)) or plain

    def scenario(self, seed: int) -> Scenario:
        try:
            scenario = load(self.source, self.settings | {"seed": seed})
        except InputError as error:
            raise InputError(f"{self.label}: {error}") from error
        # A node that has been down rejoins from a periodic checkpoint, so there they matter.
        if "checkpoint_episodes" in scenario.runtime.model_fields_set or any(
            isinstance(event, NodeDown) for event in scenario.events
        ):
            return scenario
        runtime = scenario.runtime.model_copy(update={"checkpoint_episodes": 0})
        return scenario.model_copy(update={"runtime": runtime})


class Plan(Section):
    name: str = Field(
        "sweep", pattern=r"^\w[\w.-]{0,99}$", description="Names the table's files in the folder."
    )
    scenario: str | InstanceOf[Scenario] = Field(
        "default", description="A preset's name or a TOML file."
    )
    settings: Settings = Field({}, description="Laid over the scenario in every run.")
    variants: dict[str, Settings] = Field(
        {}, description="Named sets of further settings. Each may name its own `scenario`."
    )
    grid: Settings = Field({}, description="A list of values for each setting; all are crossed.")
    seeds: Annotated[StrictInt, Field(ge=1, le=MAX_RUNS)] | tuple[Seed, ...] = Field(
        3, description="How many training seeds, counted from 0, or a list of them."
    )

    @classmethod
    def checked(cls, /, **fields: Any) -> "Plan":
        try:
            return cls(**fields)
        except ValidationError as error:
            fault = error.errors()[0]
            key = str(fault["loc"][0])
            if fault["type"] == "extra_forbidden":
                hint = suggestion(key, cls.model_fields)
                raise InputError(f"a sweep has no key {key!r}; {hint}") from None
            description = cls.model_fields[key].description
            raise InputError(
                f"the sweep's {key} cannot be {fault['input']!r:.80}. {description}"
            ) from None

    @property
    def seed_list(self) -> Sequence[int]:
        return range(self.seeds) if isinstance(self.seeds, int) else list(dict.fromkeys(self.seeds))

    def rows(self) -> list[Variant]:
        grid = dotted(self.grid)
        for key, values in grid.items():
            if not isinstance(values, list | tuple | range) or not values:
                raise InputError(f"the grid needs a list of values for {key}, not {values!r:.80}")
        named = self.variants or {"": {}}
        runs = len(named) * math.prod(map(len, grid.values())) * len(self.seed_list)
        if not 0 < runs <= MAX_RUNS:
            raise InputError(f"the sweep has {runs:,} runs; it must have from 1 to {MAX_RUNS:,}")
        rows = []
        for (name, own), values in product(named.items(), product(*grid.values())):
            point = dict(zip(grid, values, strict=True))
            if both := sorted(point.keys() & dotted(own).keys()):
                raise InputError(f"both the grid and the variant {name!r} set {both[0]}")
            settings = dotted(self.settings) | dotted(own) | point
            if "seed" in settings:
                raise InputError("a sweep sets `seed` itself; choose them with `seeds`")
            source = str(settings.pop("scenario")) if "scenario" in settings else self.scenario
            shown = {key: _shown(value, grid[key]) for key, value in point.items()}
            rows.append(Variant(name, shown, source, settings))
        label, count = Counter(row.label for row in rows).most_common(1)[0]
        if count > 1:
            raise InputError(f"the sweep has the row {label!r} twice")
        return rows


def _shown(value: Any, siblings: Sequence[Any]) -> Any:
    """A file by its name alone, where that tells it from the others."""
    if isinstance(value, str | Path) and Path(value).is_absolute():
        names = [Path(str(each)).name for each in siblings]
        return Path(value).name if len(set(names)) == len(names) else str(value)
    return value


def dotted(table: Mapping[str, Any]) -> Settings:
    """{"train": {"steps": 1}} as {"train.steps": 1}."""

    def leaves(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in table.items():
            if isinstance(value, Mapping):
                yield from leaves(value, f"{prefix}{key}.")
            else:
                yield f"{prefix}{key}", value

    return dict(leaves(table, ""))


def read_plan(path: str | Path) -> Plan:
    """A plan in TOML. The files that it names are found from its own folder."""
    path = Path(path)
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is not a file of at most {MAX_FILE_BYTES >> 20} MiB")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path} as UTF-8 TOML: {error}") from error
    plan, folder = Plan.checked(**table), path.absolute().parent
    builtin_names = {"scenario": tuple(presets())} | {
        key: marker.builtin
        for model in scenario_classes().values()
        for key, field in setting_fields(model)
        for marker in (*field.metadata, *get_args(field.annotation))
        if isinstance(marker, NamesFile)
    }

    def found(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [found(key, each) for each in value]
        if not isinstance(value, str) or value in builtin_names.get(key, [value]):
            return value
        return value if value.startswith("~") else str(folder / value)

    def with_paths(settings: Settings) -> Settings:
        return {key: found(key, value) for key, value in dotted(settings).items()}

    return plan.model_copy(
        update={
            "scenario": found("scenario", plan.scenario),
            "settings": with_paths(plan.settings),
            "grid": with_paths(plan.grid),
            "variants": {name: with_paths(each) for name, each in plan.variants.items()},
        }
    )


def parse_grid(assignments: Sequence[str]) -> Settings:
    """From `KEY=A,B,C`. Each value is TOML, or else text."""
    grid = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or key.strip() in grid:
            raise InputError(f"a grid is written KEY=A,B,C, once for each key, not {assignment!r}")
        values = parse_value(f"[{text}]")
        if not isinstance(values, list):
            values = [parse_value(each.strip()) for each in text.split(",")]
        grid[key.strip()] = values
    return grid


def parse_variants(texts: Sequence[str]) -> dict[str, Settings]:
    """From `NAME: KEY=VALUE KEY=VALUE`, split as a shell would."""
    variants = {}
    for text in texts:
        name, _, assignments = map(str.strip, text.partition(":"))
        if not name or name in variants or ("=" in name and ":" not in text):
            raise InputError(
                f"a variant is written 'NAME: KEY=VALUE ...', once for each name, not {text!r}"
            )
        try:
            variants[name] = parse_settings(shlex.split(assignments))
        except ValueError as error:
            raise InputError(f"variant {name!r}: {error}") from error
    return variants
