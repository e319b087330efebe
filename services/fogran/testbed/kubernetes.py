"""Kubernetes manifests for a scenario. The names are fixed, so each testbed takes a namespace.

The image, the Secret and the ConfigMap are named for their contents. A change to any of them then
changes the pods that use it, so `kubectl apply` restarts those, and no node serves a stale copy.
"""

import base64
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fogran.errors import InputError
from fogran.rest.access import LOOPBACK
from fogran.scenario.base import Scenario
from fogran.testbed.containers import (
    CONTROL_PORT,
    FILES,
    HEALTH_TIMES_S,
    KEYS,
    MESH_PORT,
    REST_PORT,
    RUNS,
    USER_ID,
    ContainerService,
)
from fogran.testbed.export import new_folder, services_reading, to_yaml, write_files
from fogran.testbed.image import context_hash, write_context
from fogran.testbed.launcher import STOP_DEADLINE_S
from fogran.wire.frames import CLOUD, EMULATOR
from fogran.wire.keys import KEY_FILES, Keys, make_keys

Table = dict[str, Any]
# `kubectl apply` keeps a base64 copy of a ConfigMap in an annotation of at most 256 KiB.
MAX_CONFIG_MAP_BYTES = 128 * 2**10
_FILES_IN_IMAGE = "/opt/fogran/files"  # where the Dockerfile puts the context's `files`


@dataclass(frozen=True)
class _Cluster:
    image: str
    secret: str
    files_volume: Table | None  # None if the image holds the files


def write_manifests(
    out: Path,
    scenario: Scenario,
    image: str,
    plugins: Sequence[Path] = (),
    keys: Path | None = None,
    storage_gib: int = 10,
) -> str:
    """Also writes the image's build context, and gives the name under which to build it."""
    if scenario.train.device not in ("cpu", "cuda", "cuda:0"):
        raise InputError(
            f"a pod gets one GPU, so set train.device=cuda, not {scenario.train.device}"
        )
    with new_folder(out):
        if keys is None:
            make_keys(keys := out / "keys")
        secret = _write_secret(out / "secret.yaml", keys)
        files = out / "files"
        write_files(files, scenario, plugins)
        write_context(out / "image")
        paths = sorted(filter(Path.is_file, files.rglob("*")))
        in_image = sum(path.stat().st_size for path in paths) > MAX_CONFIG_MAP_BYTES
        manifests, volume = [_claim(storage_gib)], None
        if in_image and "@" in image:
            raise InputError(
                "the scenario's files are too large for a ConfigMap and need a new image: "
                "give --image a tag, not a digest"
            )
        if in_image:
            files.rename(out / "image/files")
        else:
            config_map, volume = _config_map(files, paths)
            manifests.append(config_map)
        cluster = _Cluster(_tagged(image, out / "image"), secret, volume)
        services = services_reading(_FILES_IN_IMAGE if in_image else FILES, scenario, plugins, True)
        manifests += _workloads(services, cluster)
        (out / "testbed.yaml").write_text(to_yaml(*manifests))
    return cluster.image


def _tagged(image: str, context: Path) -> str:
    if "@" in image:  # a digest names a ready image
        return image
    has_tag = ":" in image.rpartition("/")[2]  # an earlier colon is a registry's port
    return f"{image}{'-' if has_tag else ':'}{context_hash(context)}"


def _workloads(services: Sequence[ContainerService], cluster: _Cluster) -> Iterator[Table]:
    for role in dict.fromkeys(service.role for service in services):
        group = [service for service in services if service.role == role]
        first = group[0]
        ports = [{"name": name, "port": port} for name, port in _ports(first).items()]
        headless = {"clusterIP": "None"} if first.learns else {}
        yield _object(
            "v1", "Service", role, spec=headless | {"selector": _labels(role), "ports": ports}
        )
        spec: Table = {
            "replicas": len(group),
            "selector": {"matchLabels": _labels(role)},
            "template": {"metadata": {"labels": _labels(role)}, "spec": _pod(first, cluster)},
        }
        # A StatefulSet never runs two holders of one name, or two writers of the run folder.
        if first.learns or role == EMULATOR:
            spec |= {"serviceName": role, "podManagementPolicy": "Parallel"}
            yield _object("apps/v1", "StatefulSet", role, spec=spec)
        else:
            yield _object("apps/v1", "Deployment", role, spec=spec)


def _pod(service: ContainerService, cluster: _Cluster) -> Table:
    volumes: list[tuple[str, Table]] = [
        (KEYS, {"secret": {"secretName": cluster.secret, "defaultMode": 0o440}})
    ]
    if service.name == EMULATOR:
        volumes.append((RUNS, {"persistentVolumeClaim": {"claimName": "fogran-runs"}}))
    if service.loads_plugins and cluster.files_volume:
        items = [dict(item) for item in cluster.files_volume["items"]]
        volumes.append((FILES, {"configMap": cluster.files_volume | {"items": items}}))
    mounts = [{"name": path[1:], "mountPath": path} for path, _ in volumes]
    return {
        "enableServiceLinks": False,
        "automountServiceAccountToken": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": USER_ID,
            "fsGroup": USER_ID,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [_container(service, cluster.image) | {"volumeMounts": mounts}],
        "volumes": [{"name": path[1:]} | source for path, source in volumes],
    }


def _container(service: ContainerService, image: str) -> Table:
    container: Table = {
        "name": service.role,
        "image": image,
        "args": list(service.arguments),
        "ports": [{"name": name, "containerPort": port} for name, port in _ports(service).items()],
        "startupProbe": _probe(HEALTH_TIMES_S["start_period"]),
        "livenessProbe": _probe(60),
        "resources": {
            "requests": {"cpu": "500m", "memory": "512Mi"}
            if service.loads_plugins
            else {"cpu": "100m", "memory": "128Mi"}
        },
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    if service.learns:
        if service.name != service.role:  # a StatefulSet `fap` names its pods fap-0, fap-1, ...
            container["args"][container["args"].index("--name") + 1] = "$(POD_NAME)"
        container["args"] += ["--advertise", "$(POD_IP)"]
        container["env"] = [
            {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}
            for name, path in (("POD_NAME", "metadata.name"), ("POD_IP", "status.podIP"))
        ]
    if service.learns or service.name == CLOUD:
        # Pods stop in no order, and the emulator's last checkpoint needs these alive.
        container["lifecycle"] = {
            "preStop": {"exec": {"command": ["sleep", f"{STOP_DEADLINE_S:g}"]}}
        }
    if service.gpu:
        container["resources"]["limits"] = {"nvidia.com/gpu": "1"}
    return container


def _ports(service: ContainerService) -> dict[str, int]:
    if service.name == EMULATOR:
        return {"rest": REST_PORT, "control": CONTROL_PORT}
    return {"rest": REST_PORT} | ({"mesh": MESH_PORT} if service.learns else {})


def _probe(patience_s: int) -> Table:
    # The kubelet would send the pod's address as Host, which the service refuses.
    request = {
        "path": "/healthz",
        "port": "rest",
        "httpHeaders": [{"name": "Host", "value": LOOPBACK}],
    }
    return {
        "httpGet": request,
        "periodSeconds": HEALTH_TIMES_S["interval"],
        "timeoutSeconds": HEALTH_TIMES_S["timeout"],
        "failureThreshold": patience_s // HEALTH_TIMES_S["interval"],
    }


def _config_map(folder: Path, paths: Sequence[Path]) -> tuple[Table, Table]:
    """The map and its volume."""
    data = {f"file-{index}": _base64(path) for index, path in enumerate(paths)}
    name = _named_for("files", data)
    items = [
        {"key": key, "path": path.relative_to(folder).as_posix()}
        for key, path in zip(data, paths, strict=True)
    ]
    return _object("v1", "ConfigMap", name, binaryData=data), {"name": name, "items": items}


def _claim(storage_gib: int) -> Table:
    resources = {"requests": {"storage": f"{storage_gib}Gi"}}
    spec = {"accessModes": ["ReadWriteOnce"], "resources": resources}
    return _object("v1", "PersistentVolumeClaim", "fogran-runs", spec=spec)


def _write_secret(path: Path, keys: Path) -> str:
    Keys.read(keys)
    data = {name: _base64(keys / name) for name in KEY_FILES}
    secret = _named_for("keys", data)
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(to_yaml(_object("v1", "Secret", secret, data=data)))
    return secret


def _named_for(kind: str, data: Table) -> str:
    return f"fogran-{kind}-{hashlib.sha256(repr(data).encode()).hexdigest()[:8]}"


def _object(api: str, kind: str, name: str, **body: Table) -> Table:
    metadata = {"name": name, "labels": {"app.kubernetes.io/name": "fogran"}}
    return {"apiVersion": api, "kind": kind, "metadata": metadata} | body


def _labels(role: str) -> dict[str, str]:
    return {"app.kubernetes.io/name": "fogran", "app.kubernetes.io/component": role}


def _base64(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()
