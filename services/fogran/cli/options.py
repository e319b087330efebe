"""Arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from fogran.scenario.base import Scenario


class Mode(StrEnum):
    inproc = "inproc"
    processes = "processes"
    docker = "docker"


ScenarioName = Annotated[
    str, Argument(metavar="[SCENARIO]", help="A preset's name or a TOML file.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting. The value is TOML, or else text."),
]
Seed = Annotated[int | None, Option(help="The seed of training.")]
ModeOption = Annotated[
    Mode, Option(help="One process, one for each node, or a container for each.")
]
Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="Load your own learner, strategy or the like."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def scenario_from(name: str, settings: list[str] | None, seed: int | None = None) -> "Scenario":
    from fogran.scenario.load import load, parse_settings

    return load(name, parse_settings(settings) | ({} if seed is None else {"seed": seed}))


def loaded(plugins: list[Path] | None) -> tuple[Path, ...]:
    """Loads them, since a scenario may name their agents, or even their problem."""
    from fogran.plugins import load_files

    files = tuple(path.absolute() for path in plugins or ())
    load_files(files)
    return files
