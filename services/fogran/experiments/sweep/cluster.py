"""Workers on a Ray cluster. A run travels there and back, so no file system is shared."""

import logging
import socket
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from fogran import __version__
from fogran.errors import FogranError, InputError
from fogran.experiments.sweep.workers import WorkerDied, train
from fogran.storage.files import Guard, anywhere, write_atomically, writing
from fogran.storage.folder import RunFolder

try:
    import ray
except ImportError as error:
    raise InputError("a sweep on Ray needs the extra: pip install 'fogran[ray]'") from error

Files = dict[str, bytes]  # by path within a folder
_POLL_S, _CONNECT_S = 0.5, 10.0
_SUMMARY = "summary.json"


class RayWorkers:
    def __init__(self, address: str, count: int | None, plugins: Sequence[Path]) -> None:
        self._connected_here = not ray.is_initialized()
        if self._connected_here:
            _connect(address)
        self.count = count or max(int(ray.cluster_resources().get("CPU", 0)), 1)
        self._plugins = {
            f"{index}/{path.name}": path.read_bytes() for index, path in enumerate(plugins)
        }
        # Ray gives a task as many threads as it has CPUs. The sweep itself tries a run again.
        self._remote = ray.remote(num_cpus=1, max_retries=0)(_train_remotely)
        self._under_way: set[ray.ObjectRef] = set()
        self._closed = False

    def train(self, folder: Path, deadline_s: float) -> None:
        run = RunFolder(folder)
        inputs = _packed(folder, [folder / "scenario.toml", *folder.glob("inputs/*")])
        task = self._remote.remote(inputs, self._plugins, __version__, run.id)
        self._under_way.add(task)
        try:
            given_up_s = time.monotonic() + deadline_s
            while not ray.wait([task], timeout=_POLL_S)[0]:
                if self._closed or time.monotonic() > given_up_s:
                    ray.cancel(task, force=True)
                    raise TimeoutError
            results = ray.get(task, timeout=deadline_s)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            raise WorkerDied from error
        finally:
            self._under_way.discard(task)
        with run.owned():
            _unpack(results, folder, run.require_present)

    def close(self) -> None:
        self._closed = True
        given_up_s = time.monotonic() + 10 * _POLL_S
        while self._under_way and time.monotonic() < given_up_s:
            time.sleep(_POLL_S)
        if self._connected_here:
            ray.shutdown()


def _connect(address: str) -> None:
    try:
        # Ray itself would go on trying for many minutes.
        place = urlsplit(address if "://" in address else f"//{address}")
        if address != "auto":
            if not place.hostname or not place.port:
                raise ValueError("an address is HOST:PORT, ray://HOST:PORT or auto")
            socket.create_connection((place.hostname, place.port), _CONNECT_S).close()
        ray.init(address, logging_level=logging.WARNING, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ImportError, ray.exceptions.RayError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"cannot join the Ray cluster at {address!r}: {reason}") from error


def _train_remotely(inputs: Files, plugins: Files, release: str, run_id: str) -> Files:
    from fogran.scenario.load import load

    if release != __version__:
        raise FogranError(f"the cluster has fogran {__version__}, but this machine has {release}")
    with tempfile.TemporaryDirectory(prefix="fogran-") as name:
        scratch = Path(name)
        _unpack(inputs, scratch / "inputs")
        _unpack(plugins, scratch / "plugins")
        # Made anew, so that run.json names the packages that did the training.
        run = RunFolder.create(scratch / "run", load(scratch / "inputs" / "scenario.toml"), run_id)
        train(run.path, [scratch / "plugins" / path for path in plugins])
        return _packed(run.path, run.result_files())


def _packed(folder: Path, paths: Sequence[Path]) -> Files:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _unpack(files: Mapping[str, bytes], folder: Path, guard: Guard = anywhere) -> None:
    """The summary goes last: it marks a run as finished."""
    for name in sorted(files, key=lambda name: name == _SUMMARY):
        with writing(folder / name, guard):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, files[name], guard)
