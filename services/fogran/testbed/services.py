"""Each role as the whole life of a process, for `fogran serve` and the process launcher."""

import logging
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from fogran.errors import FogranError
from fogran.rest.access import Access, host_and_port
from fogran.rest.app import serving
from fogran.rest.logs import log_to_stderr
from fogran.runtime.conditions import Address
from fogran.runtime.mesh import NodeLoop, SocketTransport
from fogran.storage.folder import RunFolder
from fogran.testbed.roles import emulator_app, hosted_node, node_app
from fogran.wire.sockets import Sockets

log = logging.getLogger(__name__)


def serve_emulator(
    access: Access,
    rest: socket.socket,
    control: socket.socket,
    folder: Path,
    cloud_url: str,
    stay: bool,
    show_failure: bool = False,
    run_id: str | None = None,
) -> None:
    """With `show_failure` a failed run stays online, since a restart would only fail again."""
    stopping = _on_termination()
    from fogran.emulator.run import Run  # loads torch, which the cloud and the console go without

    host, port = host_and_port(cloud_url)
    with closing(Sockets(access.keys)) as sockets:
        transport = SocketTransport(sockets, control, encrypted=access.keys is not None)
        run = Run(
            RunFolder(folder, run_id), transport, access.testbed, Address(host=host, port=port)
        )
        log_to_stderr("emulator", lambda: run.schedule.tick)
        _on_termination(stopping, run.stop)
        if stopping.is_set():
            return
        with serving(emulator_app(run, access), rest):
            try:
                run.play(stay)
            except FogranError as error:
                if not show_failure:
                    raise
                log.error("%s", error)
                stopping.wait()


def serve_node(
    access: Access,
    rest: socket.socket,
    inbox: socket.socket,
    name: str,
    emulator_url: str,
    advertise: str = "",
) -> None:
    stopping, emulator = _on_termination(), host_and_port(emulator_url)
    host, _, port = advertise.partition(":")
    inbox_port = host_and_port(advertise)[1] if port else inbox.getsockname()[1]
    hosted = hosted_node(name, access, host, inbox_port, rest.getsockname()[1])
    log_to_stderr(name, lambda: hosted.node.tick)
    with closing(Sockets(access.keys)) as sockets, serving(node_app(hosted, access), rest):
        NodeLoop(hosted, sockets, access, inbox, emulator).run(stopping)


def serve_cloud(access: Access, rest: socket.socket) -> None:
    from fogran.cloud.app import cloud_app

    stopping = _on_termination()
    log_to_stderr("cloud")
    with serving(cloud_app(access), rest):
        stopping.wait()
        # FAPs may still be finishing an episode for the emulator's last checkpoint.
        time.sleep(0.5)


def serve_console(access: Access, rest: socket.socket, emulator_url: str) -> None:
    from fogran.console.app import console_app

    stopping = _on_termination()
    host, port = host_and_port(emulator_url)
    log_to_stderr("console")
    with serving(console_app(access, f"http://{host}:{port}"), rest):
        stopping.wait()


def _on_termination(
    stopping: threading.Event | None = None, action: Callable[[], None] = lambda: None
) -> threading.Event:
    """An event that SIGTERM sets, and Ctrl-C too unless a launcher has told us to ignore it."""
    event = stopping or threading.Event()

    def handle(number: int, frame: object) -> None:
        event.set()
        action()

    signal.signal(signal.SIGTERM, handle)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, handle)
    return event
