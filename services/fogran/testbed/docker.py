"""Each node in a container of its own, on a network of the testbed's own, restarted if it dies."""

import io
import os
import re
import secrets
import tarfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Any

import docker
import httpx
from docker.errors import APIError, DockerException
from docker.models.containers import Container
from docker.types import DeviceRequest, Mount
from requests import RequestException

from fogran.errors import FogranError, NodeError
from fogran.rest.access import LOOPBACK, Access
from fogran.rest.answers import Status
from fogran.rest.app import API
from fogran.testbed.containers import (
    CONSOLE,
    FILES,
    HEALTH_CHECK,
    HEALTH_TIMES_S,
    PASSED_VARIABLES,
    REST_PORT,
    RUNS,
    ContainerService,
    plugin_places,
    services_of,
)
from fogran.testbed.image import ensure_image
from fogran.testbed.launcher import STOP_DEADLINE_S, Launch, Testbed
from fogran.wire.frames import EMULATOR

LABEL = "fogran.testbed"
_HEALTH_INTERVAL_S = 60  # each check starts a process, and nothing here waits for the verdict
_AT_ONCE = 8  # calls to the engine
# The launcher holds each container's standard input open. If it is killed, they stop by themselves.
_TETHERED = ("sh", "-c", 'exec 3<&0; (cat <&3; kill $$) & exec fogran "$@"', "fogran")


class DockerTestbed(Testbed):
    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.id = secrets.token_hex(4)
        self._network = f"fogran-{self.id}"
        self._mine = {"label": f"{LABEL}={self.id}"}
        self._inside = f"{RUNS}/{launch.folder.path.resolve().name}"
        self._access = Access(testbed=self.id)
        self._containers: dict[str, Container] = {}
        self._tethers: dict[str, Any] = {}
        self._status: Status | None = None
        try:
            self._client = docker.from_env(max_pool_size=_AT_ONCE)
        except DockerException as error:
            raise FogranError(
                f"no Docker engine answers; start one, or use --mode processes ({error})"
            ) from error
        self._http = httpx.Client(headers=self._access.headers(CONSOLE), timeout=1, trust_env=False)

    def start(self) -> None:
        launch = self.launch
        # The console always runs, as the one way in. Its port is fixed now, to outlast a restart.
        with self._access.listen(launch.port or 0) as probe:
            port = probe.getsockname()[1]
        url = f"http://{LOOPBACK}:{port}"
        self._http.base_url = httpx.URL(url)
        run = ["--folder", self._inside, "--run-id", launch.folder.id]
        run += ["--stay"] if launch.stay else []
        plugins = [f"{FILES}/{place}" for place in plugin_places(launch.plugins)]
        services = services_of(launch.folder.scenario, run, plugins, testbed=self.id)
        with _engine():
            image = ensure_image(self._client)
            self._client.networks.create(self._network, labels={LABEL: self.id})
            _each(lambda service: self._create(service, image, port), services)
            _each(self._start, self._containers)
        self.url = None if launch.port is None else url

    def status(self) -> Status | None:
        return self._status

    def wait(self, timeout_s: float) -> bool:
        time.sleep(timeout_s)
        with _engine():
            running = {each["Id"] for each in self._client.api.containers(filters=self._mine)}
            for name in [name for name, each in self._containers.items() if each.id not in running]:
                exit_code = self._exit_code(name)
                if name == EMULATOR and exit_code == 0:
                    return True
                self._count_restart(name, exit_code)
                self._start(name)
        self._status = self._ask_status()
        if self._status and self._status.state == "failed":
            raise NodeError(self._with_own_paths(self._status.error or "the run failed"))
        return False

    def stop(self) -> None:
        with _engine(), closing(self._client), closing(self._http):
            try:
                # A time-out leaves it to be killed below, and a refusal means that it has ended.
                with suppress(RequestException):
                    if EMULATOR in self._tethers:
                        self._containers[EMULATOR].kill("SIGTERM")
                        self._exit_code(EMULATOR)
            finally:
                self._remove()

    def _create(self, service: ContainerService, image: str, port: int) -> None:
        options: dict[str, Any] = {}
        if service.name == CONSOLE:
            options["ports"] = {f"{REST_PORT}/tcp": (LOOPBACK, port)}
        if service.name == EMULATOR:
            folder = self.launch.folder.path.resolve()
            owner = (folder / "run.json").stat()
            # Under a rootless engine, a container's root is the user.
            rootless = "name=rootless" in (self._client.info()["SecurityOptions"] or ())
            options["user"] = "0:0" if rootless else f"{owner.st_uid}:{owner.st_gid}"
            options["mounts"] = [Mount(self._inside, str(folder), type="bind")]
        if service.gpu:
            options["device_requests"] = [DeviceRequest(count=-1, capabilities=[["gpu"]])]
        endpoint = self._client.api.create_endpoint_config(aliases=[service.name])
        times_s = HEALTH_TIMES_S | {"interval": _HEALTH_INTERVAL_S}
        times_ns = {name: time_s * 10**9 for name, time_s in times_s.items()}
        self._containers[service.name] = container = self._client.containers.create(
            image,
            list(service.arguments),
            name=f"{self._network}-{service.name}",
            entrypoint=list(_TETHERED),
            environment={name: os.environ[name] for name in PASSED_VARIABLES if name in os.environ},
            stdin_open=True,
            init=True,
            labels={LABEL: self.id},
            network=self._network,
            networking_config={self._network: endpoint},
            healthcheck={"test": ["CMD", *HEALTH_CHECK], **times_ns},
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            **options,
        )
        if service.loads_plugins and self.launch.plugins:
            container.put_archive("/", self._plugin_archive())

    def _plugin_archive(self) -> bytes:
        """Copies, since the image's user may have no right to read the files themselves."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for place, path in plugin_places(self.launch.plugins).items():
                entry, source = tarfile.TarInfo(f"{FILES[1:]}/{place}"), path.read_bytes()
                entry.size = len(source)
                archive.addfile(entry, io.BytesIO(source))
        return packed.getvalue()

    def _start(self, name: str) -> None:
        container = self._containers[name]
        self._untether(name)
        self._tethers[name] = container.attach_socket(params={"stdin": 1, "stream": 1})
        container.start()

    def _untether(self, name: str) -> None:
        if tether := self._tethers.pop(name, None):
            # The SDK keeps the HTTP response that owns the socket here.
            tether._response.close()

    def _exit_code(self, name: str) -> int:
        """Raises what the node reported, if it ended by an error and not by a signal."""
        container = self._containers[name]
        exit_code = container.wait(timeout=STOP_DEADLINE_S)["StatusCode"]
        if 0 < exit_code < 128:
            output = container.logs(stdout=False, tail=100).decode(errors="replace")
            message = self._with_own_paths(re.split(r"(?m)^error: ", output)[-1].strip())
            raise NodeError(message if name == EMULATOR else f"{name}: {message}")
        return int(exit_code)

    def _with_own_paths(self, message: str) -> str:
        for place, path in plugin_places(self.launch.plugins).items():
            message = message.replace(f"{FILES}/{place}", str(path))
        return message.replace(self._inside, str(self.launch.folder.path))

    def _ask_status(self) -> Status | None:
        try:
            response = self._http.get(f"{API}/status").raise_for_status()
        except httpx.HTTPError:
            return None
        status = Status.model_validate_json(response.content)
        return status if status.run and status.state != "unreachable" else None

    def _remove(self) -> None:
        """Found by label, which also covers one whose creation was interrupted."""
        containers = self._client.containers.list(all=True, filters=self._mine, sparse=True)
        _each(lambda container: container.remove(force=True), containers)
        for name in list(self._tethers):
            self._untether(name)
        for network in self._client.networks.list(filters=self._mine):
            network.remove()


def _each(action: Callable[[Any], object], items: Iterable[Any]) -> None:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(action, items))


@contextmanager
def _engine() -> Iterator[None]:
    try:
        yield
    except (DockerException, RequestException) as error:
        reason = error.explanation if isinstance(error, APIError) else error
        raise FogranError(f"Docker: {reason}") from error
