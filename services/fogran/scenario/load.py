"""Scenarios from presets, TOML files and `KEY=VALUE` overrides."""

import json
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import tomli_w
from pydantic import BaseModel, ValidationError

from fogran.errors import InputError, suggestion
from fogran.plugins import lookup, names
from fogran.scenario.base import Scenario
from fogran.scenario.section import PRESETS, NamesFile

Source = Scenario | str | Path  # a scenario, a preset's name or a TOML file
Table = dict[str, Any]
MAX_FILE_BYTES = 4 * 2**20


def presets() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def scenario_classes() -> dict[str, type[Scenario]]:
    return {name: lookup("problem", name).scenario for name in names("problem")}


def load(source: Source = "default", settings: Mapping[str, Any] | None = None) -> Scenario:
    """`source` with `settings` such as {"network.faps": 5} laid over it."""
    if isinstance(source, Scenario):
        given = {
            name: getattr(source, name).model_dump(mode="json", exclude_unset=True)
            for name in source.dependent_sections
        }
        return _build(_as_table(source) | given, settings or {})
    table, older = _read(source), {}
    if source not in presets() and (run_format := _run_format(Path(source))):
        older = settings_before(run_format, table.get("problem", "association"))
    return _build(table, older | dict(settings or {}))


# By problem, and by the first format that has them.
_ADDED_SETTINGS: dict[str, dict[int, dict[str, Any]]] = {
    "association": {
        2: {"train.fit_steps": 0},
        3: {"train.network": "mlp", "content.restart_snapshots": 0},
    }
}


def settings_before(run_format: int, problem: str) -> dict[str, Any]:
    """The settings that came after a format of run folders, as its runs were trained."""
    came = _ADDED_SETTINGS.get(problem, {}).items()
    return {
        key: value for since, added in came if run_format < since for key, value in added.items()
    }


def from_json(text: str) -> Scenario:
    """A scenario that the emulator has already resolved. Opens no file."""
    return _validated(json.loads(text))


def to_toml(scenario: Scenario, rename: Callable[[str], str] = str) -> str:
    """Every setting, with each input file's path passed through `rename`."""
    table = _as_table(scenario)
    _rename_files(table, rename)
    return tomli_w.dumps(table)


def parse_value(text: str) -> Any:
    """TOML, or else plain text."""
    try:
        (value,) = tomllib.loads(f"value = {text}").values()
    except (ValueError, RecursionError):
        return text
    return value


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    settings = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"a setting is written KEY=VALUE, but {assignment!r} has no '='")
        settings[key.strip()] = parse_value(text.strip())
    return settings


def setting_fields(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted key of a scenario class, with its pydantic field."""
    for name, field in model.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from setting_fields(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _run_format(path: Path) -> int | None:
    """The format of the run folder whose own file this is, if it is one."""
    if path.name in ("scenario.toml", "replay.toml"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            return int(json.loads(path.with_name("run.json").read_bytes())["format"])
    return None


def _as_table(scenario: Scenario) -> Table:
    return scenario.model_dump(mode="json", exclude_none=True)


def _read(source: str | Path) -> Table:
    path = PRESETS / f"{source}.toml" if source in presets() else Path(source)
    try:
        if not path.is_file():
            hint = suggestion(str(source), presets())
            raise InputError(f"{str(source)!r} is neither a file nor a preset; {hint}")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path} as UTF-8 TOML: {error}") from error
    base = table.pop("base", None)
    if base is not None and base not in presets():
        raise InputError(f"{path}: base {base!r} is no preset; {suggestion(str(base), presets())}")
    inherited = _read(base) if base else {}
    inherited.pop("about", None)
    table = _merged(inherited, {"name": path.stem} | table)
    _rename_files(table, lambda name: str(path.absolute().parent / Path(name).expanduser()))
    return table


def _build(table: Table, settings: Mapping[str, Any]) -> Scenario:
    for key, value in settings.items():
        nested: Any = str(value) if isinstance(value, Path) else value
        for part in reversed(key.split(".")):
            nested = {part: nested}
        table = _merged(table, nested)
    _rename_files(table, lambda name: str(Path(name).expanduser().absolute()))
    scenario = _validated(table)
    return lookup("problem", scenario.problem).resolve(scenario)


def _merged(under: Table, over: Table) -> Table:
    merged = dict(under)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(under.get(key), dict)
        merged[key] = _merged(under[key], value) if both_tables else value
    return merged


def _model(table: Table) -> type[Scenario]:
    return lookup("problem", str(table.get("problem", "association"))).scenario


def _rename_files(table: Table, rename: Callable[[str], str]) -> None:
    for key, field in setting_fields(_model(table)):
        section, _, name = key.rpartition(".")
        values = table.get(section)
        for marker in (*field.metadata, *get_args(field.annotation)):
            if isinstance(marker, NamesFile) and isinstance(values, dict):
                value = values.get(name)
                if isinstance(value, str) and value not in marker.builtin:
                    try:
                        values[name] = rename(value)
                    except RuntimeError as error:  # pathlib, for "~" before an unknown user
                        raise InputError(f"{key} = {value!r}: {error}") from error


def _validated(table: Table) -> Scenario:
    model = _model(table)
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise InputError(_explained(error, model)) from None


def _explained(error: ValidationError, model: type[Scenario]) -> str:
    """The first fault, in one line."""
    fault, *others = error.errors()
    # Of a union's complaints, the telling one is from the type that the value does have.
    if fault["type"].endswith("_type"):
        rivals = (each for each in others if each["loc"][:2] == fault["loc"][:2])
        fault = next((each for each in rivals if not each["type"].endswith("_type")), fault)
    key = ".".join(
        part if str(part).isprintable() else repr(part) for part in map(str, fault["loc"])
    )
    known = [name for name, _ in setting_fields(model)]
    if fault["type"] == "extra_forbidden":
        value = fault["input"]
        if isinstance(value, dict) and value:
            key += f".{next(iter(value))}"
        if any(key.startswith(f"{name}.") for name in known):
            return f"unknown key {key!r}"
        same_name = [name for name in known if name.endswith("." + key.rpartition(".")[2])]
        hint = f"did you mean {same_name[0]!r}?" if len(same_name) == 1 else suggestion(key, known)
        return f"unknown key {key!r}; {hint}"
    reason = " ".join(fault["msg"].removeprefix("Value error, ").split())
    if fault["type"] == "missing":
        return f"{key} is missing"
    if isinstance(fault["input"], dict):
        return f"{key}: {reason}" if key else reason
    # A union adds the name of the type that it tried to the location.
    key = next((name for name in known if key.startswith(f"{name}.") and name != "events"), key)
    if key == "algorithm":  # a table of the agent's own keys
        key = ".".join(map(str, fault["loc"][:2]))
    return f"{key} = {fault['input']!r:.80}: {reason[0].lower()}{reason[1:]}"
