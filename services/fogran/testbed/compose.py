"""Compose files: one for any scenario, and the project's own, which `make compose-files` writes."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fogran.rest.access import LOOPBACK
from fogran.scenario.base import Scenario
from fogran.scenario.load import load
from fogran.testbed.containers import (
    CONSOLE,
    FILES,
    HEALTH_CHECK,
    HEALTH_TIMES_S,
    KEYS,
    PASSED_VARIABLES,
    REST_PORT,
    RUNS,
    ContainerService,
    services_of,
)
from fogran.testbed.export import (
    SERVE_RUNS,
    Merge,
    new_folder,
    services_reading,
    to_yaml,
    write_files,
)
from fogran.testbed.image import (
    DOCKERFILE,
    PROJECT,
    make_readable,
    matching_arguments,
    write_context,
)
from fogran.wire.frames import EMULATOR
from fogran.wire.keys import KEY_FILES, Keys

Table = dict[str, Any]
_BUILT_IMAGE = "${COMPOSE_PROJECT_NAME:-fogran}-node"
_KEYS_MOUNT = f"./private/keys:{KEYS}:ro"
# The emulator stops first. It ends its episode and writes a checkpoint, and leaves once it has.
_EMULATOR_GRACE, _OTHERS_GRACE = "20s", "1s"
_OWN_HEADER = """\
# Written by `make compose-files`; see docs/deployment.md.
#
#   docker compose{file} up
#   docker compose{file} --profile monitoring up
#   FOGRAN_OPTIONS="--seed 1" FOGRAN_PORT=8001 docker compose{file} up
"""


@dataclass(frozen=True)
class ComposeFile:
    """Where a compose file finds things, relative to itself."""

    scrape_config: str
    grafana: str
    context: str
    build_defaults: dict[str, str] = field(default_factory=dict)  # beyond the Dockerfile's
    image: str | None = None  # a ready one, instead of a build
    files: bool = False
    keys: bool = False


def write_compose(
    out: Path,
    scenario: Scenario,
    plugins: Sequence[Path] = (),
    image: str | None = None,
    keys: Path | None = None,
) -> None:
    """A folder that holds all that `docker compose up` needs, and can be moved."""
    services = services_reading(FILES, scenario, plugins, keys is not None)
    layout = ComposeFile(
        "./prometheus.yml", "./grafana", "image", matching_arguments(), image, True, bool(keys)
    )
    with new_folder(out):
        write_files(out / "files", scenario, plugins)
        if keys:
            _copy_keys(keys, out / "private")
        if not image:
            write_context(out / layout.context)
        shutil.copytree(PROJECT / "deploy/grafana", out / layout.grafana)
        make_readable(out / layout.grafana)
        (out / layout.scrape_config).write_text(to_yaml(scrape_config(services, layout.keys)))
        (out / layout.scrape_config).chmod(0o644)
        (out / "docker-compose.yml").write_text(to_yaml(compose_file(services, layout)))


def own_files() -> dict[str, str]:
    """The text of the project's compose files and scrape configurations, by path."""
    files = {}
    for path, preset, root in (
        ("docker-compose.yml", "default", "."),
        ("deploy/subchannels.yml", "qtran-5x5", ".."),
    ):
        scenario = load(preset)
        choice = f"${{FOGRAN_SCENARIO:-{preset}}}", "${FOGRAN_OPTIONS:-}"
        services = services_of(scenario, [*SERVE_RUNS, *choice])
        scraping = f"deploy/prometheus/{scenario.problem}.yml"
        layout = ComposeFile(f"{root}/{scraping}", f"{root}/deploy/grafana", root)
        nested = root != "."  # and so would be named after the folder `deploy`
        name = {"name": f"fogran-{scenario.problem}"} if nested else {}
        header = _OWN_HEADER.format(file=f" -f {path}" if nested else "")
        files[path] = header + to_yaml(name | compose_file(services, layout))
        files[scraping] = "# Written by `make compose-files`.\n" + to_yaml(scrape_config(services))
    return files


def compose_file(services: Sequence[ContainerService], layout: ComposeFile) -> Table:
    shared = {
        "image": layout.image or _BUILT_IMAGE,
        "pull_policy": "missing" if layout.image else "never",
        "init": True,
        "restart": "on-failure",
        "stop_grace_period": _OTHERS_GRACE,
        "environment": list(PASSED_VARIABLES),
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "healthcheck": {"test": ["CMD", *HEALTH_CHECK]}
        | {name: f"{time_s}s" for name, time_s in HEALTH_TIMES_S.items()},
    }
    entries = {each.name: {Merge(): shared} | _entry(each, services, layout) for each in services}
    return {
        "x-service": shared,
        "services": entries | _monitoring(layout),
        "volumes": {"runs": {}, "prometheus": {}},
    }


def scrape_config(services: Sequence[ContainerService], keys: bool = False) -> Table:
    job: Table = {
        "job_name": "fogran",
        "static_configs": [{"targets": [f"{each.name}:{REST_PORT}" for each in services]}],
    }
    if keys:
        job["authorization"] = {"credentials_file": f"{KEYS}/token"}
    return {"global": {"scrape_interval": "5s"}, "scrape_configs": [job]}


def _entry(
    service: ContainerService, services: Sequence[ContainerService], layout: ComposeFile
) -> Table:
    # One string, which Compose splits after it has put in variables that may hold several words.
    entry: Table = {"command": " ".join(service.arguments)}
    volumes = [f"./files:{FILES}:ro"] if layout.files and service.loads_plugins else []
    volumes += [_KEYS_MOUNT] if layout.keys else []
    if service.name == CONSOLE:
        entry["ports"] = [f"{LOOPBACK}:${{FOGRAN_PORT:-8000}}:{REST_PORT}"]
        if not layout.image:  # only one service builds, since builds of one tag can race
            entry |= {"build": _build(layout), "pull_policy": "build"}
    if service.name == EMULATOR:
        volumes.append(f"runs:{RUNS}")
        # Nodes may start in any order. This is for stopping: the checkpoint needs them alive.
        entry["depends_on"] = [s.name for s in services if s.name not in (EMULATOR, CONSOLE)]
        # Bounded, so that a refused setting is not tried again for ever.
        entry |= {"restart": "on-failure:10", "stop_grace_period": _EMULATOR_GRACE}
    if service.gpu:
        gpus = {"driver": "nvidia", "count": "all", "capabilities": ["gpu"]}
        entry["deploy"] = {"resources": {"reservations": {"devices": [gpus]}}}
    return entry | ({"volumes": volumes} if volumes else {})


def _build(layout: ComposeFile) -> Table:
    defaults = {
        "BASE_IMAGE": "python:3.11-slim",
        "TORCH_INDEX": "https://download.pytorch.org/whl/cpu",
    } | layout.build_defaults
    arguments = {name: f"${{FOGRAN_{name}:-{value}}}" for name, value in defaults.items()}
    return {"context": layout.context, "dockerfile": DOCKERFILE, "args": arguments}


def _monitoring(layout: ComposeFile) -> Table:
    prometheus_volumes = [
        f"{layout.scrape_config}:/etc/prometheus/prometheus.yml:ro",
        "prometheus:/prometheus",
        *([_KEYS_MOUNT] if layout.keys else []),
    ]
    return {
        "prometheus": {
            "profiles": ["monitoring"],
            "image": "prom/prometheus:v3.5.0",
            "volumes": prometheus_volumes,
        },
        "grafana": {
            "profiles": ["monitoring"],
            "image": "grafana/grafana:12.1.0",
            "ports": [f"{LOOPBACK}:${{FOGRAN_GRAFANA_PORT:-3000}}:3000"],
            # Anyone on this machine may look, and nobody can log in with a default password.
            "environment": {
                "GF_AUTH_ANONYMOUS_ENABLED": "true",
                "GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION": "true",
                "GF_AUTH_DISABLE_LOGIN_FORM": "true",
                "GF_ANALYTICS_REPORTING_ENABLED": "false",
                "GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH": (
                    "/etc/grafana/provisioning/dashboards/fogran.json"
                ),
            },
            "volumes": [f"{layout.grafana}:/etc/grafana/provisioning:ro"],
        },
    }


def _copy_keys(keys: Path, private: Path) -> None:
    """Containers mount the inner folder, which the outer one hides from this host's other users."""
    Keys.read(keys)
    private.mkdir(mode=0o700)
    (private / "keys").mkdir()
    for name in KEY_FILES:
        shutil.copyfile(keys / name, private / "keys" / name)
    make_readable(private / "keys")


if __name__ == "__main__":
    for name, text in own_files().items():
        (PROJECT / name).write_text(text)
