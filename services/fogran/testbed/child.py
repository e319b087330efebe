"""How the launcher starts a process, and the inside of that process."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from fogran.errors import FogranError
from fogran.plugins import load_files

# Our own, so that a calling program's fork server keeps its preloads, and its BLAS threads.
_FORK_SERVER = forkserver.ForkServer()
_FORK_SERVER.set_forkserver_preload(["fogran.testbed.preload"])
_starting = threading.Lock()


def start_child(process: BaseProcess) -> None:
    """Start it without running the program's script, and leave multiprocessing's settings alone.

    multiprocessing takes no arguments for either, so its globals are changed just for the start.
    """
    main = sys.modules["__main__"]
    with _starting:
        spec, connect = getattr(main, "__spec__", None), forkserver.connect_to_new_process
        method = multiprocessing.get_start_method(allow_none=True)
        main.__spec__ = ModuleSpec("__main__", None)  # the one name that a child never imports
        forkserver.connect_to_new_process = _FORK_SERVER.connect_to_new_process
        try:
            process.start()
        finally:
            main.__spec__, forkserver.connect_to_new_process = spec, connect
            multiprocessing.set_start_method(method, force=True)


def child_main(
    service: Callable[[], None], plugins: Sequence[Path] | None, failures: Connection
) -> None:
    # Ctrl-C reaches the whole process group, but the launcher decides the order of stopping.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_launcher, daemon=True).start()
    try:
        if plugins is not None:
            load_files(plugins)
        service()
    except FogranError as error:
        failures.send_bytes(str(error).encode()[-8000:])
    except Exception:
        failures.send_bytes(f"internal error\n{traceback.format_exc()}".encode()[-8000:])


def _die_with_launcher() -> None:
    launcher = multiprocessing.parent_process()
    assert launcher
    launcher.join()
    os._exit(1)
