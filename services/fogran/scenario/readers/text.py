"""A text file as a string, within a size limit."""

import gzip
import zlib
from pathlib import Path

from fogran.errors import InputError

MIB = 2**20


def read_text(path: str, limit_mib: int, formats: str = "text and CSV") -> str:
    """The file as UTF-8, unpacked if its name ends in `.gz`. Other bytes become `\\xNN`."""
    if not Path(path).is_file():
        raise InputError(f"cannot read {path}: there is no such file")
    opener = gzip.open if path.lower().endswith(".gz") else open
    try:
        with opener(path, "rb") as file:
            data = b"".join(file.read(MIB) for _ in range(limit_mib + 1))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
    if len(data) > limit_mib * MIB:
        raise InputError(f"{path} is over the limit of {limit_mib} MiB for this kind of file")
    if b"\0" in data:
        raise InputError(
            f"{path} is a workbook, UTF-16 or binary; save it as UTF-8 text "
            f"(fogran reads {formats}, plain or gzipped)"
        )
    text = data.decode("utf-8-sig", "backslashreplace")
    if not text or text.isspace():
        raise InputError(f"{path} is empty")
    return text


def some(items: list, most: int = 5) -> str:
    """The first few items, for a message."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
