"""fogran installed outside the checkout. The new environment borrows this one's dependencies."""

import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from deploy.support import ROOT, SMALL, call, need, options, summary_in


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs(tmp_path, source):
    if source == "wheel":
        # By way of the source archive, as a release is made.
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
        (wanted,) = tmp_path.glob("*.whl")
    else:
        need((ROOT / ".git").exists() and shutil.which("git"), "a git checkout")
        wanted = f"git+{ROOT.as_uri()}"
    prefix = tmp_path / "environment"
    venv.create(prefix, symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": prefix}))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python, fogran = prefix / "bin/python", prefix / "bin/fogran"
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"
    call(python, "-m", "pip", "install", *offline, wanted, cwd=tmp_path)
    found = call(python, "-c", "import fogran; print(fogran.__file__)", cwd=tmp_path)
    assert Path(found.strip()) == site / "fogran/__init__.py"
    for view in (ROOT / "services").glob("fogran/problems/*/dashboard/*"):
        assert (site / view.relative_to(ROOT / "services")).is_file()
    # Numba checks each source's hash, so compiled kernels can be borrowed too.
    for kernel in (ROOT / "services").rglob("*.nb[ic]"):
        shutil.copy(kernel, site / kernel.relative_to(ROOT / "services"))

    preset = {"wheel": "default", "git": "nyc"}[source]
    call(fogran, "run", preset, "--out", "run", *options(SMALL), cwd=tmp_path)
    assert summary_in(tmp_path / "run")["steps"] == SMALL["train.steps"]

    call(fogran, "compose", "--out", "stack", cwd=tmp_path)
    for part in ("deploy/Dockerfile", "constraints.txt", "services/fogran/problems/warm.py"):
        assert (tmp_path / "stack/image" / part).is_file()
    assert (tmp_path / "stack/grafana/dashboards/fogran.json").is_file()
