"""Other Pythons and systems than the one that runs the tests."""

import os
import re
import runpy
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from importlib.metadata import metadata

import pytest

from deploy.support import ROOT, need
from fogran.wire.sockets import Sockets


@pytest.mark.parametrize(
    ("python", "system", "machine", "release", "refusal"),
    [
        ((3, 11), "Linux", "x86_64", "2.28", None),
        ((3, 14), "Darwin", "arm64", "14.0", None),
        ((3, 10), "Linux", "x86_64", "2.36", "Python 3.11 to 3.14, not 3.10"),
        ((3, 15), "Linux", "x86_64", "2.36", "Python 3.11 to 3.14, not 3.15"),
        ((3, 12), "Darwin", "x86_64", "15.1", "Apple silicon, not macOS 15.1 on x86_64"),
        ((3, 12), "Darwin", "arm64", "13.6", "macOS 14 or later"),
        ((3, 12), "Linux", "x86_64", "2.17", "glibc 2.28"),
        ((3, 12), "Linux", "armv7l", "2.36", "not armv7l"),
    ],
)
def test_make_refuses_a_python_without_a_wheel_of_torch(
    tmp_path, python, system, machine, release, refusal
):
    need(shutil.which("make"), "make")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    # It runs a script as that Python would, and ends `make` at the first step of an installation.
    (tmp_path / "other.py").write_text(
        "import platform, runpy, sys\n"
        "if sys.argv[1] == '-m': sys.exit('installing')\n"
        f"sys.version_info = {python}\n"
        f"platform.system, platform.machine = lambda: {system!r}, lambda: {machine!r}\n"
        f"platform.mac_ver = lambda: ({release!r},)\n"
        f"platform.libc_ver = lambda: ('glibc', {release!r})\n"
        "runpy.run_path(sys.argv[1], run_name='__main__')\n"
    )
    command = ["make", "setup", f"PYTHON={sys.executable} other.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (refusal or "installing") in done.stderr.splitlines()[0]


def test_the_newest_python_is_that_of_the_pinned_torch():
    named = re.findall(r"Python :: 3\.(\d+)", "\n".join(metadata("torch").get_all("Classifier")))
    limits = runpy.run_path(ROOT / "deploy/check_platform.py")
    assert limits["NEWEST_PYTHON"] == (3, max(map(int, named)))


def test_a_router_serves_where_sockets_are_no_files(monkeypatch):
    monkeypatch.delattr(os, "dup")  # which on Windows refuses a socket
    with closing(Sockets(None)) as sockets, socket.create_server(("127.0.0.1", 0)) as listener:
        router = sockets.router(listener, 100)
        dealer = sockets.dealer(*listener.getsockname(), b"fap-0", immediate=False)
        dealer.send(b"hello")
        assert router.poll(30_000) and router.recv_multipart() == [b"fap-0", b"hello"]
