"""Say so, before pip fails, if the torch in constraints.txt has no wheel for this Python.

`make` runs this with whatever Python it finds, so it keeps to the syntax of old ones.
"""

import platform
import sys

OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)
OLDEST_MACOS, OLDEST_GLIBC = (14,), (2, 28)
CONTAINERS = "`docker compose up` needs none of this"


def refusal():
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        return (
            f"fogran and its pinned torch need Python {dotted(OLDEST_PYTHON)} to "
            f"{dotted(NEWEST_PYTHON)}, not {dotted(sys.version_info[:2])}: "
            "name one, as in make PYTHON=python3.12"
        )
    system, machine = platform.system(), platform.machine()
    if system == "Darwin":
        release = platform.mac_ver()[0]
        if machine != "arm64" or numbers(release) < OLDEST_MACOS:
            return (
                f"the pinned torch needs macOS {dotted(OLDEST_MACOS)} or later and a Python for "
                f"Apple silicon, not macOS {release} on {machine}; {CONTAINERS}"
            )
    if system == "Linux":
        library, release = platform.libc_ver()
        if machine not in ("x86_64", "aarch64"):
            return f"the pinned torch has wheels for x86_64 and aarch64, not {machine}"
        if library != "glibc" or numbers(release) < OLDEST_GLIBC:
            return f"the pinned torch needs glibc {dotted(OLDEST_GLIBC)} or later; {CONTAINERS}"
    return None


def dotted(version):
    return ".".join(map(str, version))


def numbers(release):
    return tuple(int(part) for part in release.split(".") if part.isdigit())


if __name__ == "__main__":
    sys.exit(refusal())
