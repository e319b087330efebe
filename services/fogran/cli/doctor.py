"""`fogran doctor`: whether this machine can run a testbed."""

from collections.abc import Callable
from typing import Annotated

from typer import Exit, Option

from fogran.errors import FogranError

_NEEDED_MEMORY_BYTES = 2 * 2**30
_NEEDED_DISK_BYTES = 2**30


def doctor(
    port: Annotated[int, Option(min=1, max=65535, help="The port meant for the console.")] = 8000,
) -> None:
    """Check versions, the port, memory, disk and Docker."""
    checks: dict[str, Callable[[], str]] = {
        "versions": _versions,
        "ZeroMQ": _zeromq,
        "port": lambda: _port(port),
        "memory": _memory,
        "disk": _disk,
        "Docker": _docker,
        "Compose": _compose,
    }
    failed = False
    for name, check in checks.items():
        try:
            verdict, finding = "ok", check()
        except FogranError as error:
            optional = name in ("Docker", "Compose")
            verdict, finding = "note" if optional else "FAIL", str(error)
            failed |= not optional
        print(f"{verdict:<5}{name}: {finding}")
    raise Exit(int(failed))


def _versions() -> str:
    import platform
    from importlib.metadata import PackageNotFoundError, requires, version

    from packaging.requirements import Requirement

    for needed in map(Requirement, requires("fogran") or ()):
        try:
            if not needed.marker and not needed.specifier.contains(version(needed.name), True):
                raise FogranError(f"{needed} is needed, but {version(needed.name)} is installed")
        except PackageNotFoundError:
            raise FogranError(f"{needed} is not installed") from None
    shown = (f"{name} {version(name)}" for name in ("fogran", "torch", "numpy", "numba"))
    return ", ".join([f"Python {platform.python_version()}", *shown])


def _zeromq() -> str:
    import zmq

    return f"libzmq {zmq.zmq_version()}, {'with' if zmq.has('curve') else 'without'} CURVE"


def _port(port: int) -> str:
    from fogran.rest.access import Access

    Access().listen(port).close()
    return f"{port} is free"


def _memory() -> str:
    import psutil

    return _enough(psutil.virtual_memory().available, _NEEDED_MEMORY_BYTES)


def _disk() -> str:
    import shutil

    return _enough(shutil.disk_usage(".").free, _NEEDED_DISK_BYTES)


def _enough(free_bytes: int, needed_bytes: int) -> str:
    finding = f"{free_bytes / 2**30:.1f} GiB free"
    if free_bytes < needed_bytes:
        raise FogranError(f"{finding}; the default testbed wants {needed_bytes >> 30} GiB")
    return finding


def _docker() -> str:
    import docker

    try:
        return f"engine {docker.from_env(timeout=5).version()['Version']}"
    except (docker.errors.DockerException, OSError):
        raise FogranError("no engine answers; only containers need one") from None


def _compose() -> str:
    import subprocess

    command = ["docker", "compose", "version", "--short"]
    try:
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=10
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        raise FogranError(
            "`docker compose` is missing; the compose files need version 2 or later"
        ) from None
