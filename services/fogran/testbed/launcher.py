"""What the three ways of starting a testbed have in common."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from fogran.errors import InputError, NodeError, suggestion
from fogran.rest.answers import Status
from fogran.storage.folder import RunFolder
from fogran.wire.frames import EMULATOR

STOP_DEADLINE_S = 8.0  # for the emulator's checkpoint; what is left then is killed
_MAX_RESTARTS = 25  # of one node without a new checkpoint in between
_LAUNCHERS = {"inproc": "InprocTestbed", "processes": "ProcessTestbed", "docker": "DockerTestbed"}


@dataclass(frozen=True)
class Launch:
    folder: RunFolder  # made already; the emulator trains on from wherever it stands
    port: int | None = None  # the console's, on loopback; 0 for any, None for no console
    stay: bool = False  # keep serving after training
    plugins: tuple[Path, ...] = ()  # files that every node loads


class Testbed(ABC):
    __test__ = False  # not a test class, whatever its name

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.url: str | None = None  # the console's, once started
        self._restarts: Counter[tuple[str, Path | None]] = Counter()

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def status(self) -> Status | None:
        """None while the emulator does not answer."""

    @abstractmethod
    def wait(self, timeout_s: float) -> bool:
        """Keep the nodes running. True once the emulator has ended; raises if the run failed."""

    @abstractmethod
    def stop(self) -> None:
        """Let the emulator checkpoint, then end every node. Safe after a failed `start`."""

    def _count_restart(self, name: str, exit_code: int | None) -> None:
        """Raise for a node that keeps dying while the run gets no further."""
        folder = self.launch.folder
        if name == EMULATOR:  # it is restarted by path
            folder.require_present()
        progress = name, max(folder.path.glob("checkpoints/*"), default=None)
        self._restarts[progress] += 1
        if self._restarts[progress] > _MAX_RESTARTS and not folder.finished:
            raise NodeError(f"{name} keeps dying, last with exit code {exit_code}")


def testbed_for(mode: str, launch: Launch) -> Testbed:
    if mode not in _LAUNCHERS:
        raise InputError(f"unknown mode {mode!r}; {suggestion(mode, _LAUNCHERS)}")
    return getattr(import_module(f"fogran.testbed.{mode}"), _LAUNCHERS[mode])(launch)
