"""The bytes of each file, which follow from its number and size alone."""

import hashlib
from functools import lru_cache

MAX_FETCH_BYTES = 64 * 2**20  # in one request to the cloud, and so also the largest file
MAX_FETCH_FILES = 4096


def content(file: int, size_bytes: int) -> bytes:
    return hashlib.shake_128(f"fogran file {file}".encode()).digest(size_bytes)


@lru_cache(maxsize=4096)
def content_hash(file: int, size_bytes: int) -> bytes:
    return hashlib.sha256(content(file, size_bytes)).digest()
