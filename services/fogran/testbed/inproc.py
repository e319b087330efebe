"""Every node in this process. The same frames pass between them, by function call."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack

from fogran.arrays import Weights
from fogran.cloud.app import cloud_app
from fogran.console.app import console_app
from fogran.emulator.run import Run
from fogran.model.contents import content
from fogran.rest.access import LOOPBACK, Access, url_of
from fogran.rest.answers import Status
from fogran.rest.app import serving
from fogran.runtime.conditions import Address
from fogran.runtime.hosted import Hosted
from fogran.runtime.node import Send
from fogran.runtime.problem import Fetch, Fetched, team_of
from fogran.runtime.roster import Incoming
from fogran.runtime.schedule import Schedule
from fogran.runtime.team import Team
from fogran.testbed.launcher import STOP_DEADLINE_S, Launch, Testbed
from fogran.testbed.roles import emulator_app, hosted_node, node_app
from fogran.wire.frames import EMULATOR


class DirectTransport:
    encrypted = False

    def __init__(self, nodes: Mapping[str, Hosted]) -> None:
        self._nodes = nodes
        self._incoming = deque(
            Incoming(name.encode(), LOOPBACK, hosted.node.hello().frame)
            for name, hosted in nodes.items()
        )

    def send(self, route: bytes, data: bytes) -> bool:
        def pass_on(send: Send) -> None:
            if send.target == EMULATOR:
                self._incoming.append(Incoming(route, LOOPBACK, send.frame))
            else:
                self.send(send.target.encode(), send.frame)

        self._nodes[route.decode()].handle(data, pass_on, _fetch)
        return True

    def receive(self, timeout_s: float) -> Incoming | None:
        if self._incoming:
            return self._incoming.popleft()
        time.sleep(timeout_s)
        return None


def scoring_schedule(team: Team, weights: dict[str, Weights]) -> Schedule:
    """Nodes that only play, with these weights."""
    access = Access()
    nodes = {name: hosted_node(name, access) for name in team.names}
    schedule = Schedule(team, DirectTransport(nodes), access.testbed)
    schedule.start_trained(weights)
    return schedule


def _fetch(fetch: Fetch) -> Fetched:
    contents = [content(*file) for file in fetch.files]
    return Fetched(contents, wire_bytes=sum(map(len, contents)))


class InprocTestbed(Testbed):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._servers = ExitStack()
        self._run: Run | None = None
        self._ended: Future[None] = Future()

    def start(self) -> None:
        folder, access = self.launch.folder, Access(testbed=secrets.token_hex(8))
        names = team_of(folder.scenario).names
        if self.launch.port is None:
            nodes = {name: hosted_node(name, access) for name in names}
            run = Run(folder, DirectTransport(nodes), access.testbed)
        else:
            ports = {"console": self.launch.port} | dict.fromkeys([*names, "cloud", EMULATOR], 0)
            listeners = {
                name: self._servers.enter_context(access.listen(port))
                for name, port in ports.items()
            }
            ports = {name: listener.getsockname()[1] for name, listener in listeners.items()}
            nodes = {name: hosted_node(name, access, rest_port=ports[name]) for name in names}
            run = Run(
                folder,
                DirectTransport(nodes),
                access.testbed,
                Address(host=LOOPBACK, port=ports["cloud"]),
            )
            apps = {name: node_app(hosted, access) for name, hosted in nodes.items()} | {
                EMULATOR: emulator_app(run, access),
                "cloud": cloud_app(access),
                "console": console_app(access, url_of(listeners[EMULATOR])),
            }
            for name, app in apps.items():
                self._servers.enter_context(serving(app, listeners[name]))
            self.url = url_of(listeners["console"])
        self._run = run
        threading.Thread(target=self._play, args=(run,), daemon=True).start()

    def status(self) -> Status | None:
        return self._run.live.status() if self._run else None

    def wait(self, timeout_s: float) -> bool:
        if not wait([self._ended], timeout_s).done:
            return False
        self._ended.result()
        return True

    def stop(self) -> None:
        with self._servers:
            if self._run and not self._ended.done():
                self._run.stop()
                self.wait(STOP_DEADLINE_S)

    def _play(self, run: Run) -> None:
        try:
            run.play(self.launch.stay)
        except Exception as error:
            self._ended.set_exception(error)
        else:
            self._ended.set_result(None)
