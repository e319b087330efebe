"""The folder that `fogran compose` and `fogran kubernetes` write, and its YAML."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from fogran.errors import InputError
from fogran.scenario.base import Scenario
from fogran.storage.files import writing
from fogran.storage.folder import RunFolder
from fogran.testbed.containers import RUNS, ContainerService, plugin_places, services_of
from fogran.testbed.image import make_readable

SERVE_RUNS = ("--stay", "--runs", RUNS)


class Merge(str):
    """As a key, YAML's `<<`: the mapping under it is laid into the one that holds it."""


class _Dumper(yaml.SafeDumper):
    def generate_anchor(self, node: yaml.Node) -> str:
        """Only the settings that services share occur twice."""
        return "service"


_Dumper.add_representer(
    Merge, lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:merge", "<<")
)


def to_yaml(*documents: dict[str, Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=80)


@contextmanager
def new_folder(path: Path) -> Iterator[None]:
    """An empty folder, which is left as it was if it cannot be filled."""
    with writing(path):
        existed = path.exists()
        if existed and (path.is_file() or any(path.iterdir())):
            raise InputError(f"{path} is not an empty folder; choose another")
        path.mkdir(parents=True, exist_ok=True)
        try:
            yield
        except BaseException:
            for part in path.iterdir():
                shutil.rmtree(part) if part.is_dir() else part.unlink()
            if not existed:
                path.rmdir()
            raise


def write_files(folder: Path, scenario: Scenario, plugins: Sequence[Path]) -> None:
    """The resolved scenario with copies of its input files, as in a run folder, and plug-ins."""
    RunFolder.create(folder, scenario)
    (folder / "run.json").unlink()
    for place, source in plugin_places(plugins).items():
        (folder / place).parent.mkdir(parents=True)
        shutil.copyfile(source, folder / place)
    make_readable(folder)


def services_reading(
    files: str, scenario: Scenario, plugins: Sequence[Path], keys: bool
) -> list[ContainerService]:
    """The services of containers that find the work of `write_files` at `files`."""
    places = [f"{files}/{place}" for place in plugin_places(plugins)]
    return services_of(scenario, [*SERVE_RUNS, f"{files}/scenario.toml"], places, keys)
