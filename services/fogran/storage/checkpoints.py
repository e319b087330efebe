"""Checkpoints: a folder of safetensors files, which counts only once its manifest is written."""

import hashlib
import json
import logging
import shutil
from pathlib import Path
from typing import NamedTuple

from fogran.errors import InputError
from fogran.storage.files import Guard, write_atomically, write_json, writing

log = logging.getLogger(__name__)

FORMAT = 3  # of run folders and their checkpoints
_MANIFEST = "manifest.json"
_TORN = OSError, ValueError, KeyError, TypeError, AttributeError


class Checkpoint(NamedTuple):
    format: int  # that of the release which wrote it, and not of the one which began the run
    parts: dict[str, bytes]


class Checkpoints:
    def __init__(self, path: Path, guard: Guard) -> None:
        self._path, self._guard = path, guard

    def write(self, tick: int, parts: dict[str, bytes], keep: int = 2) -> None:
        """Save the parts, then prune all but the newest `keep` checkpoints."""
        folder = self._folder_of(tick)
        older = [each for each in self._newest_first() if each < folder]
        with writing(folder, self._guard):
            self._path.mkdir(exist_ok=True)
            folder.mkdir(exist_ok=True)
        try:
            for name, blob in parts.items():
                write_atomically(folder / f"{name}.safetensors", blob, self._guard)
            hashes = {name: hashlib.sha256(blob).hexdigest() for name, blob in parts.items()}
            manifest = {"format": FORMAT, "tick": tick, "sha256": hashes}
            write_json(folder / _MANIFEST, manifest, self._guard)
        except Exception:
            self._guard()
            shutil.rmtree(folder, ignore_errors=True)
            raise
        kept = [folder, *[each for each in older if (each / _MANIFEST).exists()][: keep - 1]]
        for each in self._newest_first():
            if each not in kept:
                with writing(each, self._guard):
                    shutil.rmtree(each)

    def latest(self) -> Checkpoint | None:
        """The newest checkpoint that is whole."""
        for folder in self._newest_first():
            try:
                return _read(folder)
            except _TORN as error:
                log.warning("passing over the torn checkpoint %s: %s", folder.name, error)
        return None

    def at(self, tick: int) -> dict[str, bytes] | None:
        """The parts of that tick's checkpoint, if it is there and whole."""
        try:
            return _read(self._folder_of(tick)).parts
        except _TORN:
            return None

    def _folder_of(self, tick: int) -> Path:
        return self._path / f"tick-{tick:012d}"

    def _newest_first(self) -> list[Path]:
        return sorted(self._path.glob("tick-*"), reverse=True)


def _read(folder: Path) -> Checkpoint:
    manifest, parts = json.loads((folder / _MANIFEST).read_bytes()), {}
    if manifest["format"] > FORMAT:
        raise InputError(f"{folder} was written by a newer fogran; upgrade to read it")
    for name, expected in manifest["sha256"].items():
        parts[name] = (folder / f"{Path(name).name}.safetensors").read_bytes()
        if hashlib.sha256(parts[name]).hexdigest() != expected:
            raise ValueError(f"{name}.safetensors does not match its hash")
    return Checkpoint(manifest["format"], parts)
