"""The run folder. docs/runs.md describes each file."""

import csv
import hashlib
import io
import json
import logging
import platform
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import safetensors.numpy

from fogran import __version__
from fogran.arrays import Row, Scores, Weights
from fogran.errors import InputError
from fogran.scenario.base import Scenario
from fogran.scenario.load import load, settings_before, to_toml
from fogran.storage.checkpoints import FORMAT, Checkpoints
from fogran.storage.files import write_atomically, write_json, writing

log = logging.getLogger(__name__)

_PACKAGES = ("numba", "numpy", "protobuf", "pyzmq", "torch", "zstandard")
_NAMES = (
    *("run.json", "scenario.toml", "inputs", "metrics.csv", "checks.csv", "events.json"),
    *("replay.toml", "log.jsonl", "checkpoints", "policy.safetensors", "scores.npz"),
    *("ledger.csv", "summary.json"),
)
_FORMATS = range(1, FORMAT + 1)


class RunFolder:
    """A run on disk, finished or not. Opening one reads data only, and never loads code."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not (self.path / "run.json").is_file():
            raise InputError(f"{self.path} is not a run folder: it has no run.json")
        self.about: dict[str, Any] = self._json("run.json")
        if not isinstance(self.about, dict) or self.about.get("format") not in _FORMATS:
            raise InputError(
                f"{self.path} is not in run format 1 to {FORMAT}; a newer fogran may open it"
            )
        self.checkpoints = Checkpoints(self.path / "checkpoints")

    @classmethod
    def create(cls, path: str | Path, scenario: Scenario) -> "RunFolder":
        path = Path(path)
        if (path / "run.json").exists():
            raise InputError(
                f"{path} already holds a run; choose another folder, or use `fogran resume`"
            )
        if taken := [name for name in _NAMES if (path / name).exists()]:
            raise InputError(f"{path} already holds {taken[0]}; choose another folder")
        about = {
            "format": FORMAT,
            "fingerprint": fingerprint(scenario),
            "versions": {"fogran": __version__, "python": platform.python_version()}
            | {package: version(package) for package in _PACKAGES},
        }
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
            # Exclusive, so that of two runs started at once only one gets the folder.
            with (path / "scenario.toml").open("x", encoding="utf-8") as file:
                file.write(to_toml(scenario, lambda source: _keep_input(Path(source), path)))
        write_json(path / "run.json", about)
        return cls(path)

    @classmethod
    def create_under(cls, runs: Path, scenario: Scenario) -> "RunFolder":
        """A new run in a folder named for the time."""
        name = time.strftime("%Y%m%d-%H%M%S")
        earlier = len(list(runs.glob(f"{name}*")))
        return cls.create(runs / (f"{name}-{earlier}" if earlier else name), scenario)

    @classmethod
    def continue_under(cls, runs: Path, scenario: Scenario) -> "RunFolder":
        """The newest unfinished run of this very scenario, or else a new one."""
        for about in sorted(runs.glob("*/run.json"), reverse=True):
            try:
                folder = cls(about.parent)
                if not folder.finished and folder._is_of(scenario):
                    return folder
            except InputError as error:
                log.warning("passing over a run: %s", error)
        return cls.create_under(runs, scenario)

    @cached_property
    def scenario(self) -> Scenario:
        return load(self.path / "scenario.toml")

    @property
    def finished(self) -> bool:
        return (self.path / "summary.json").exists()

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self._json(self._result("summary.json").name)

    def metrics(self) -> list[Row]:
        """One row an episode: means over its lanes, with exploration on."""
        return self._rows("metrics.csv")

    def checks(self) -> list[Row]:
        """One row for each greedy check during training."""
        return self._rows("checks.csv")

    def events(self) -> dict[str, list[dict[str, Any]]]:
        exists = (self.path / "events.json").exists()
        return self._json("events.json") if exists else {"happenings": [], "marks": []}

    def scores(self) -> Scores:
        scores: Scores = {}
        with self._reading("scores.npz"), np.load(self._result("scores.npz")) as arrays:
            for key, values in arrays.items():
                policy, _, measure = key.rpartition("/")
                scores.setdefault(policy, {})[measure] = values
        return scores

    def weights(self) -> dict[str, Weights]:
        weights: dict[str, Weights] = {}
        with self._reading("policy.safetensors"):
            tensors = safetensors.numpy.load_file(self._result("policy.safetensors"))
        for key, values in tensors.items():
            node, _, name = key.partition("/")
            weights.setdefault(node, {})[name] = values
        return {node: weights.get(node, {}) for node in self.scenario.node_names}

    def result_files(self) -> list[Path]:
        """The run's own files, less its checkpoints."""
        paths = [*(self.path / name for name in _NAMES), *self.path.glob("inputs/*")]
        return [path for path in paths if path.is_file()]

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Keep any other emulator out."""
        lock = filelock.FileLock(self.path / ".lock", timeout=0)
        try:
            with writing(self.path / ".lock"):
                try:
                    lock.acquire()
                except filelock.Timeout:
                    raise InputError(
                        f"{self.path} is in use by a testbed that is running"
                    ) from None
            yield
        finally:
            lock.release()

    def discard(self) -> None:
        """Undo `create`, for a run that could not start."""
        for name in (*_NAMES, ".lock"):
            path = self.path / name
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        if not any(self.path.iterdir()):
            self.path.rmdir()

    def write_table(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]) if rows else [], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self.path / name, text.getvalue().encode())

    def write_scenario(self, name: str, scenario: Scenario) -> None:
        text = to_toml(scenario, lambda source: f"inputs/{Path(source).name}")
        write_atomically(self.path / name, text.encode())

    def write_results(
        self, weights: dict[str, Weights], scores: Scores, summary: dict[str, Any]
    ) -> None:
        """The summary goes last: it marks the run as finished."""
        write_atomically(self.path / "policy.safetensors", safetensors.numpy.save(_flat(weights)))
        packed = io.BytesIO()
        np.savez_compressed(packed, allow_pickle=False, **_flat(scores))
        write_atomically(self.path / "scores.npz", packed.getvalue())
        write_json(self.path / "summary.json", summary)

    def _result(self, name: str) -> Path:
        if not self.finished:
            raise InputError(f"{self.path} has not finished training; `fogran resume` continues it")
        return self.path / name

    def _is_of(self, scenario: Scenario) -> bool:
        older = settings_before(self.about["format"], scenario.problem)
        return fingerprint(self.scenario) == fingerprint(load(scenario, older))

    def _json(self, name: str) -> Any:
        with self._reading(name):
            return json.loads((self.path / name).read_bytes())

    def _rows(self, name: str) -> list[Row]:
        if not (self.path / name).exists():
            return []
        with self._reading(name), (self.path / name).open(newline="", encoding="utf-8") as file:
            return [{key: float(text) for key, text in row.items()} for row in csv.DictReader(file)]

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # each format's library has errors of its own
            raise InputError(f"cannot read {self.path / name}: {error}") from error


def fingerprint(scenario: Scenario) -> str:
    """Equal for two scenarios with the same settings and the same content in their input files."""
    return hashlib.sha256(
        to_toml(scenario, lambda path: _file_hash(Path(path))).encode()
    ).hexdigest()


def _file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _keep_input(source: Path, run: Path) -> str:
    (run / "inputs").mkdir(exist_ok=True)
    name = source.name
    while (run / "inputs" / name).exists():
        name = f"other-{name}"
    shutil.copyfile(source, run / "inputs" / name)
    return f"inputs/{name}"


def _flat(nested: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {
        f"{outer}/{inner}": value for outer, each in nested.items() for inner, value in each.items()
    }
