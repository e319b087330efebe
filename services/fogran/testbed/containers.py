"""A testbed as containers: the one description that Docker, Compose and Kubernetes start from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fogran.runtime.problem import team_of
from fogran.scenario.base import Scenario
from fogran.wire.frames import CLOUD, EMULATOR

CONSOLE = "console"
REST_PORT, CONTROL_PORT, MESH_PORT = 8000, 5555, 5556
_ROLES = (EMULATOR, CLOUD, CONSOLE, "fap", "ue", "station", "hub")  # that `fogran serve` names
USER_ID = 10001  # as in the Dockerfile
RUNS, FILES, KEYS = "/runs", "/files", "/keys"  # folders inside a container
# These choose BLAS's kernels, and so its rounding. Containers take the host's, to give its digest.
PASSED_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

# Without `site` and urllib, a check costs a fraction of a plain Python start.
HEALTH_CHECK = (
    "python",
    "-ISc",
    f"import socket; s = socket.create_connection(('127.0.0.1', {REST_PORT})); "
    r"s.send(b'GET /healthz HTTP/1.0\nHost: localhost\n\n'); assert b' 200 ' in s.recv(15)",
)
HEALTH_TIMES_S = {"interval": 10, "timeout": 10, "start_period": 180}


@dataclass(frozen=True)
class ContainerService:
    name: str  # also its host name
    arguments: tuple[str, ...]  # of the `fogran` command
    gpu: bool = False

    @property
    def role(self) -> str:
        return self.name.partition("-")[0]

    @property
    def learns(self) -> bool:
        return self.name not in (EMULATOR, CLOUD, CONSOLE)

    @property
    def loads_plugins(self) -> bool:
        return self.name not in (CLOUD, CONSOLE)


def services_of(
    scenario: Scenario,
    run: Sequence[str],
    plugins: Sequence[str] = (),
    keys: bool = False,
    testbed: str | None = None,
) -> list[ContainerService]:
    """`run` tells the emulator what to play; `plugins` are paths inside the containers."""
    access = ["--bind", "0.0.0.0", "--port", str(REST_PORT)]
    access += ["--keys", KEYS] if keys else ["--private-network"]
    access += ["--testbed", testbed] if testbed else []
    loading = [word for path in plugins for word in ("--plugin", path)]

    def service(name: str, *options: str, gpu: bool = False) -> ContainerService:
        role = name.partition("-")[0]
        return ContainerService(
            name, ("serve", role if role in _ROLES else "node", *access, *options), gpu
        )

    gpu = scenario.train.device != "cpu"
    joining = "--emulator", f"tcp://{EMULATOR}:{CONTROL_PORT}", "--mesh-port", str(MESH_PORT)
    hosting = "--control-port", str(CONTROL_PORT), "--cloud", f"http://{CLOUD}:{REST_PORT}"
    return [
        service(CONSOLE, "--emulator", f"http://{EMULATOR}:{REST_PORT}"),
        service(EMULATOR, *hosting, *loading, *run),  # it scores on the CPU
        service(CLOUD),
        *(
            service(name, "--name", name, *joining, *loading, gpu=gpu)
            for name in team_of(scenario).names
        ),
    ]


def plugin_places(plugins: Sequence[Path]) -> dict[str, Path]:
    """Each plug-in file by its path under FILES, which needs no quoting anywhere."""
    return {
        f"plugins/{index}/{re.sub(r'[^A-Za-z0-9_.-]', '_', path.name)}": path
        for index, path in enumerate(plugins)
    }
