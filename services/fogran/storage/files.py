"""Writing files so that a crash or a full disk leaves the earlier ones whole."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fogran.errors import FogranError

Guard = Callable[[], None]  # raises if the place is no longer the writer's own


def anywhere() -> None:
    """The guard of a writer that owns no place."""


@contextmanager
def writing(path: Path, guard: Guard = anywhere) -> Iterator[None]:
    """Turn the system's refusal to write into a one-line error."""
    guard()
    try:
        yield
    except OSError as error:
        guard()  # its complaint is the cause
        raise FogranError(f"cannot write {path}: {error.strerror or error}") from error


def write_atomically(path: Path, data: bytes, guard: Guard = anywhere) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with writing(path, guard):
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
        guard()  # a large file takes long enough for its folder to be replaced
        partial.replace(path)


def json_bytes(value: Any) -> bytes:
    return (json.dumps(value, indent=2, allow_nan=False) + "\n").encode()


def write_json(path: Path, value: Any, guard: Guard = anywhere) -> None:
    write_atomically(path, json_bytes(value), guard)
