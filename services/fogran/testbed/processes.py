"""Each node in a process of its own, on loopback sockets, restarted if it dies."""

import multiprocessing
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

import httpx
import psutil

from fogran.errors import NodeError
from fogran.rest.access import Access, url_of
from fogran.rest.answers import Status
from fogran.rest.app import API
from fogran.runtime.problem import team_of
from fogran.testbed import services
from fogran.testbed.child import child_main, start_child
from fogran.testbed.launcher import STOP_DEADLINE_S, Launch, Testbed
from fogran.wire.frames import CLOUD, EMULATOR

_CLOUD_START_S = 30


@dataclass
class _Child:
    process: BaseProcess
    # Its own handle, because a fork server that has died can no longer report on its children.
    handle: psutil.Process | None
    failures: Connection


class ProcessTestbed(Testbed):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._access = Access(testbed=secrets.token_hex(8))
        self.emulator_url = ""
        self._resources = ExitStack()
        self._services: dict[str, Callable[[], None]] = {}
        self._children: dict[str, _Child] = {}
        self._http = httpx.Client(
            headers=self._access.headers(EMULATOR), timeout=0.25, trust_env=False
        )

    def start(self) -> None:
        access, launch = self._access, self.launch
        # The launcher keeps the listening sockets, so that a restarted service keeps its ports.
        console = None if launch.port is None else self._listen(launch.port)
        rest, control, cloud = self._listen(), self._listen(), self._listen()
        self.emulator_url = url_of(rest)
        self._services[CLOUD] = partial(services.serve_cloud, access, cloud)
        if console:
            self._services["console"] = partial(
                services.serve_console, access, console, url_of(rest)
            )
            self.url = url_of(console)
        self._services[EMULATOR] = partial(
            services.serve_emulator,
            access,
            rest,
            control,
            launch.folder.path.absolute(),
            url_of(cloud),
            launch.stay,
            run_id=launch.folder.id,
        )
        for name in self._services:
            self._spawn(name)
        # On a busy machine the FAPs, which only fork, would take a cloud still loading for dead.
        with suppress(httpx.HTTPError):  # `wait` reports a cloud that fails
            self._http.get(f"{url_of(cloud)}/healthz", timeout=_CLOUD_START_S)
        for name in team_of(launch.folder.scenario).names:
            self._services[name] = partial(_serve_node, access, name, url_of(control))
            self._spawn(name)

    def status(self) -> Status | None:
        try:
            return Status.model_validate_json(
                self._http.get(f"{self.emulator_url}{API}/status").raise_for_status().content
            )
        except httpx.HTTPError:
            return None

    def pids(self) -> dict[str, int | None]:
        return {name: child.process.pid for name, child in self._children.items()}

    def wait(self, timeout_s: float) -> bool:
        ended = wait([child.failures for child in self._children.values()], timeout_s)
        for name in [name for name, child in self._children.items() if child.failures in ended]:
            child = self._children[name]
            _raise_failure(name, child)
            child.process.join(STOP_DEADLINE_S)
            if name == EMULATOR and child.process.exitcode == 0:
                return True
            self._count_restart(name, child.process.exitcode)
            child.failures.close()
            self._spawn(name)
        return False

    def stop(self) -> None:
        emulator = self._children.get(EMULATOR)
        with self._resources, closing(self._http):
            try:
                if emulator and not emulator.failures.poll():
                    _signal(emulator, psutil.Process.terminate)
                    if emulator.failures.poll(STOP_DEADLINE_S):
                        _raise_failure(EMULATOR, emulator)
            finally:
                # Only the emulator holds anything that outlives the run.
                for child in self._children.values():
                    _signal(child, psutil.Process.kill)
                for child in self._children.values():
                    child.process.join(1)
                    child.failures.close()
                self._children.clear()

    def _listen(self, port: int = 0) -> socket.socket:
        return self._resources.enter_context(self._access.listen(port))

    def _spawn(self, name: str) -> None:
        # The fork server has torch loaded, which the cloud and the console go without.
        forked = (
            name not in (CLOUD, "console")
            and "forkserver" in multiprocessing.get_all_start_methods()
        )
        context = multiprocessing.get_context("forkserver" if forked else "spawn")
        failures, theirs = context.Pipe(duplex=False)
        plugins = None if name in (CLOUD, "console") else self.launch.plugins
        arguments = self._services[name], plugins, theirs
        process = context.Process(target=child_main, args=arguments, name=name)  # type: ignore[attr-defined]
        with theirs:
            start_child(process)
        self._children[name] = child = _Child(process, None, failures)
        with suppress(psutil.NoSuchProcess):
            child.handle = psutil.Process(process.pid)


def _serve_node(access: Access, name: str, emulator_url: str) -> None:
    services.serve_node(access, access.listen(), access.listen(), name, emulator_url)


def _raise_failure(name: str, child: _Child) -> None:
    """For a child whose pipe is readable: it has either reported an error or ended."""
    with suppress(EOFError):
        message = child.failures.recv_bytes().decode(errors="replace")
        raise NodeError(message if name == EMULATOR else f"{name}: {message}")


def _signal(child: _Child, action: Callable[[psutil.Process], None]) -> None:
    with suppress(psutil.NoSuchProcess):
        if child.handle:
            action(child.handle)
