"""Hashes of a finished run's results, in the form that `sha256sum --check` reads."""

import hashlib
from collections.abc import Mapping

CHECKSUMS = "SHA256SUMS"


def listing(files: Mapping[str, bytes]) -> bytes:
    return b"".join(_line(name, data) + b"\n" for name, data in files.items())


def names(listed: bytes, name: str) -> bool:
    return any(line.endswith(f"  {name}".encode()) for line in listed.splitlines())


def vouches_for(listed: bytes, name: str, data: bytes) -> bool:
    return _line(name, data) in listed.splitlines()


def _line(name: str, data: bytes) -> bytes:
    return f"{hashlib.sha256(data).hexdigest()}  {name}".encode()
