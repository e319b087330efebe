"""Library calls, as the script that makes them sees its own process."""

import subprocess
import sys

import pytest
import torch

import fogran
from fogran.learning.devices import prepare_torch
from support import TINY, tiny

ADAM = """
import torch

@fogran.register("reward", "adam")
def with_adam(episode):
    from neighbour import RATE
    torch.optim.Adam([torch.zeros(1, requires_grad=True)], RATE)
    return episode.totals.served - episode.previous.served
"""
SCRIPT = """
import logging, multiprocessing.forkserver, os, random, signal, sys
import numpy as np, scipy.linalg, threadpoolctl, torch
import torch._dynamo  # which Adam imports, and which sets a variable
import fogran

def settings():
    return dict(
        main=(__file__, __spec__),
        threads=torch.get_num_threads(),
        pools={{each["filepath"]: each["num_threads"] for each in threadpoolctl.threadpool_info()}},
        variables=dict(os.environ),
        path=[*sys.path],
        signals=[signal.getsignal(number) for number in signal.valid_signals()],
        logs=[(log.level, [*log.handlers]) for log in map(logging.getLogger, (None, "fogran"))],
        draws=(random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]),
        torch_draws=torch.get_rng_state().tolist(),
        start_method=multiprocessing.get_start_method(allow_none=True),
        fork_server=dict(vars(multiprocessing.forkserver._forkserver)),
    )

def check(call):
    assert not (changed := [key for key, now in settings().items() if now != before[key]]), changed
    print(call)

def watch(status, url):
    assert __file__

torch.set_num_threads(3)
threadpoolctl.threadpool_limits(3, "blas")
before, tiny = settings(), {tiny}
fogran.load_plugins("plugins/adam.py")
check("load")
run = fogran.run("default", tiny | {{"train.reward": "adam"}}, watch=watch)
check("run")
fogran.evaluate(run)
check("evaluate")
fogran.run("qtran-5x5", {subchannels})
check("subchannels")
fogran.run("default", tiny | {{"network.faps": 1}}, mode="processes", watch=watch)
check("processes")
fogran.sweep("default", tiny, out="sweep", seeds=1, workers=1)
check("sweep")
"""


def test_calls_leave_a_scripts_process_as_they_found_it(tmp_path, plugin):
    plugin(ADAM, "plugins/adam.py")
    plugin("RATE = 0.1", "plugins/neighbour.py")
    subchannels = {"train.steps": 64, "evaluation.snapshots": 2}
    (tmp_path / "script.py").write_text(SCRIPT.format(tiny=TINY, subchannels=subchannels))
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, timeout=600, cwd=tmp_path
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.split() == ["load", "run", "evaluate", "subchannels", "processes", "sweep"]


def test_a_plugin_can_make_an_optimiser_under_a_script(tmp_path, plugin):
    """In a process of its own, since only the first optimiser looks at `__main__`."""
    plugin("RATE = 0.1", "neighbour.py")
    script = plugin(f"{ADAM}\nfogran.run('default', {TINY | {'train.reward': 'adam'}})")
    subprocess.run([sys.executable, script], check=True, timeout=300, cwd=tmp_path)


def test_the_threads_come_back_after_a_run_that_fails(tmp_path):
    before = torch.get_num_threads()
    with pytest.raises(fogran.FogranError, match="no such GPU"):
        fogran.run(tiny({"train.device": "cuda:99", "train.threads": before + 1}), out=tmp_path)
    assert torch.get_num_threads() == before


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a working GPU")
def test_a_gpu_that_is_counted_but_does_not_work_gets_a_clear_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(fogran.InputError, match=r"cannot use that GPU \(.+\).*train.device=cpu"):
        prepare_torch(tiny({"train.device": "cuda"}).train)
