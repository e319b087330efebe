"""The run folder. docs/runs.md describes each file."""

import csv
import hashlib
import io
import json
import logging
import os
import platform
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import filelock
import numpy as np
import safetensors.numpy

from fogran import __version__
from fogran.arrays import Row, Scores, Weights
from fogran.errors import InputError
from fogran.plugins import lookup
from fogran.scenario.base import Scenario
from fogran.scenario.load import load, settings_before, to_toml
from fogran.statistics import Dependence, in_blocks
from fogran.storage import checksums
from fogran.storage.checkpoints import FORMAT, Checkpoints
from fogran.storage.files import json_bytes, write_atomically, write_json, writing
from fogran.storage.state import unpack_state

log = logging.getLogger(__name__)

_PACKAGES = ("numba", "numpy", "protobuf", "pyzmq", "torch", "zstandard")
_NAMES = (
    *("run.json", "scenario.toml", "inputs", "metrics.csv", "checks.csv", "events.json"),
    *("replay.toml", "log.jsonl", "checkpoints", "policy.safetensors", "scores.npz"),
    *("ledger.csv", "distributions.npz", checksums.CHECKSUMS, "summary.json"),
)
_RECORDS = (
    *("metrics.csv", "checks.csv", "events.json", "ledger.csv", "replay.toml"),
    "distributions.npz",
)
_RESULTS = ("policy.safetensors", "scores.npz", "summary.json")
_LOCK = ".lock"
RUNNING = ".running.json"
_FORMATS = range(1, FORMAT + 1)


class RunFolder:
    """A run on disk, finished or not. Opening one reads data only, and never loads code."""

    def __init__(self, path: str | Path, run_id: str | None = None) -> None:
        """With `run_id`, only that very run is opened."""
        self.path = Path(path)
        self._lock_stat: os.stat_result | None = None
        if run_id is not None:
            self.id = run_id
            self.require_present()
        if not (self.path / "run.json").is_file():
            raise InputError(f"{self.path} is not a run folder: it has no run.json")
        with self._reading("run.json"):
            self.about: dict[str, Any] = json.loads((self.path / "run.json").read_bytes())
        if not isinstance(self.about, dict) or self.about.get("format") not in _FORMATS:
            raise InputError(
                f"{self.path} is not in run format 1 to {FORMAT}; a newer fogran may open it"
            )
        self.id = _id_in(self.about) if run_id is None else run_id
        self.checkpoints = Checkpoints(self.path / "checkpoints", self.require_present)

    @classmethod
    def create(cls, path: str | Path, scenario: Scenario, run_id: str = "") -> "RunFolder":
        """`run_id` is for a working copy of a run that was made elsewhere."""
        path = Path(path)
        if (path / "run.json").exists():
            raise InputError(
                f"{path} already holds a run; choose another folder, or use `fogran resume`"
            )
        if taken := [name for name in _NAMES if (path / name).exists()]:
            raise InputError(f"{path} already holds {taken[0]}; choose another folder")
        run_id = run_id or secrets.token_hex(16)
        about = {
            "format": FORMAT,
            "id": run_id,
            "fingerprint": fingerprint(scenario),
            "versions": {"fogran": __version__, "python": platform.python_version()}
            | {package: version(package) for package in _PACKAGES},
        }
        scenario = _prepared(scenario)
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
            # Exclusive, so that of two runs started at once only one gets the folder.
            with (path / "scenario.toml").open("x", encoding="utf-8") as file:
                file.write(to_toml(scenario, lambda source: _keep_input(Path(source), path)))
        write_json(path / "run.json", about)
        return cls(path, run_id)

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
        self.require_present()
        return load(self.path / "scenario.toml")

    @property
    def present(self) -> bool:
        """Whether the path still leads to this run. It may have been deleted, and used again."""
        try:
            # A copy has the same id, but not the very file that this process has locked.
            if self._lock_stat and not os.path.samestat(
                self._lock_stat, (self.path / _LOCK).stat()
            ):
                return False
            return _id_in(json.loads((self.path / "run.json").read_bytes())) == self.id
        except (OSError, ValueError, AttributeError):
            return False

    def require_present(self) -> None:
        if not self.present:
            raise InputError(
                f"the run folder {self.path} was deleted, moved or replaced while it was in use"
            )

    @property
    def finished(self) -> bool:
        self.require_present()
        return (self.path / "summary.json").exists()

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self._json("summary.json")

    @property
    def algorithm(self) -> str:
        """What played in a finished run, which an outside program may have joined."""
        return self.summary.get("algorithm") or self.scenario.train.label

    def dependence(self) -> Dependence | None:
        """Between the snapshots of `scores`, for their intervals."""
        together = self.summary.get("evaluation", {}).get("snapshots_sharing_luck", 0)
        return in_blocks(self.scenario.dependence(), together)

    def metrics(self) -> list[Row]:
        """One row an episode: means over its lanes, with exploration on."""
        return self._rows("metrics.csv")

    def checks(self) -> list[Row]:
        """One row for each greedy check during training."""
        return self._rows("checks.csv")

    def events(self) -> dict[str, list[dict[str, Any]]]:
        return self._json("events.json") or {"happenings": [], "marks": []}

    def scores(self) -> Scores:
        return self._by_policy("scores.npz")

    def distributions(self) -> Scores:
        """For each policy, quantiles of what single UEs got. Empty for a run of 0.2.0 or before."""
        return self._by_policy("distributions.npz") if self._read("distributions.npz") else {}

    def weights(self) -> dict[str, Weights]:
        weights: dict[str, Weights] = {}
        with self._reading("policy.safetensors"):
            tensors = safetensors.numpy.load(self._read("policy.safetensors"))
            if not self._checksums():
                self._compare_with_checkpoint(tensors)
        for key, values in tensors.items():
            node, _, name = key.partition("/")
            weights.setdefault(node, {})[name] = values
        return {node: {} for node in self.scenario.agent_names} | weights

    def verify(self) -> None:
        """Raise InputError if the run's settings, events or results are damaged."""
        _ = self.scenario, self.events()
        for name in (*_RESULTS, *_RECORDS) if self.finished else ():
            self._read(name)

    def result_files(self) -> list[Path]:
        """The run's own files, less its checkpoints."""
        self.require_present()
        paths = [*(self.path / name for name in _NAMES), *self.path.glob("inputs/*")]
        return [path for path in paths if path.is_file()]

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Keep any other emulator out."""
        lock = filelock.FileLock(self.path / _LOCK, timeout=0)
        try:
            with writing(self.path / _LOCK, self.require_present):
                try:
                    lock.acquire()
                except filelock.Timeout:
                    raise InputError(
                        f"{self.path} is in use by a testbed that is running"
                    ) from None
                self._lock_stat = (self.path / _LOCK).stat()
            yield
        finally:
            self._lock_stat = None
            lock.release()

    def discard(self) -> None:
        """Undo `create`, for a run that could not start."""
        if not self.present:
            return
        for name in (*_NAMES, _LOCK, RUNNING):
            path = self.path / name
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        if not any(self.path.iterdir()):
            self.path.rmdir()

    def write(self, name: str, data: bytes) -> None:
        write_atomically(self.path / name, data, self.require_present)

    @contextmanager
    def appending(self, name: str) -> Iterator[IO[bytes]]:
        path = self.path / name
        with writing(path, self.require_present), path.open("ab") as file:
            self.require_present()  # from here on, the open file stays this run's own
            yield file

    def write_table(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]) if rows else [], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        self.write(name, text.getvalue().encode())

    def write_scenario(self, name: str, scenario: Scenario) -> None:
        text = to_toml(scenario, lambda source: f"inputs/{Path(source).name}")
        self.write(name, text.encode())

    def write_distributions(self, distributions: Scores) -> None:
        self.write("distributions.npz", _packed(distributions))

    def write_results(
        self, weights: dict[str, Weights], scores: Scores, summary: dict[str, Any]
    ) -> None:
        """The summary goes last: it marks the run as finished."""
        blobs = safetensors.numpy.save(_flat(weights)), _packed(scores), json_bytes(summary)
        results = dict(zip(_RESULTS, blobs, strict=True))
        records = {name: self._read(name) for name in _RECORDS if (self.path / name).exists()}
        self.write(checksums.CHECKSUMS, checksums.listing(records | results))
        for name, blob in results.items():
            self.write(name, blob)

    def _by_policy(self, name: str) -> Scores:
        scores: Scores = {}
        with self._reading(name), np.load(io.BytesIO(self._read(name))) as arrays:
            for key, values in arrays.items():
                policy, _, measure = key.rpartition("/")
                scores.setdefault(policy, {})[measure] = values
        return scores

    def _read(self, name: str) -> bytes:
        """A file's content, held to its hash once the run has finished. Empty if it never was."""
        finished, path = self.finished, self.path / name
        if name in _RESULTS and not finished:
            raise InputError(f"{self.path} has not finished training; `fogran resume` continues it")
        listed = self._checksums() if finished else b""
        if not (name in _RESULTS or checksums.names(listed, name) or path.exists()):
            return b""
        with self._reading(name):
            data = path.read_bytes()
        if listed and not checksums.vouches_for(listed, name, data):
            raise self._damage(name, f"its hash in {checksums.CHECKSUMS}")
        return data

    def _checksums(self) -> bytes:
        """Empty for a run that 0.1.0 or 0.2.0 finished. They wrote neither hashes nor an id."""
        path = self.path / checksums.CHECKSUMS
        if "id" not in self.about and not path.exists():
            return b""
        with self._reading(path.name):
            return path.read_bytes() or b"\n"  # an emptied list vouches for nothing

    def _compare_with_checkpoint(self, tensors: Weights) -> None:
        if parts := self.checkpoints.at(self.summary["ticks"]):
            nodes = [name for name in parts if name != "emulator" and "." not in name]
            kept = _flat({node: unpack_state(parts[node])["weights"] for node in nodes})
            if safetensors.numpy.save(kept) != safetensors.numpy.save(tensors):
                raise self._damage("policy.safetensors", "the run's last checkpoint")

    def _damage(self, name: str, witness: str) -> InputError:
        remedy = "make the run again"
        if name in _RESULTS:
            remedy = "delete summary.json and use `fogran resume`"
        return InputError(
            f"{self.path / name} is damaged: it does not match {witness}; "
            f"restore it from a copy, or {remedy}"
        )

    def _is_of(self, scenario: Scenario) -> bool:
        older = settings_before(self.about["format"], scenario.problem)
        return fingerprint(self.scenario) == fingerprint(_prepared(load(scenario, older)))

    def _json(self, name: str) -> Any:
        with self._reading(name):
            data = self._read(name)
            return json.loads(data) if data or (self.path / name).exists() else None

    def _rows(self, name: str) -> list[Row]:
        with self._reading(name):
            rows = csv.DictReader(self._read(name).decode().splitlines())
            return [{key: float(text) for key, text in row.items()} for row in rows]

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


def _id_in(about: Mapping[str, Any]) -> str:
    return str(about.get("id", about.get("fingerprint")))


def _prepared(scenario: Scenario) -> Scenario:
    """With its agents checked, and the defaults of their own settings filled in."""
    return lookup("problem", scenario.problem).team(scenario).prepared()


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


def _packed(scores: Scores) -> bytes:
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **_flat(scores))
    return packed.getvalue()


def _flat(nested: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {
        f"{outer}/{inner}": value for outer, each in nested.items() for inner, value in each.items()
    }
