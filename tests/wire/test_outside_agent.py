"""examples/outside_agent.py, in processes of its own, against a real emulator."""

import ast
import os
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import pytest

from fogran.emulator.run import Run
from fogran.errors import InputError
from fogran.experiments.evaluate import evaluate
from fogran.experiments.run import run
from fogran.experiments.standings import Standings
from fogran.rest.access import Access
from fogran.runtime.mesh import SocketTransport
from fogran.storage.folder import RunFolder
from fogran.wire.keys import Keys, make_keys
from fogran.wire.sockets import Sockets
from support import assert_balanced, tiny

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/outside_agent.py"
PATIENT = {"runtime.deadline_s": 120, "runtime.join_deadline_s": 240}
DEADLINE_S = 300


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside") / "messages"
    subprocess.run([sys.executable, ROOT / "proto/generate.py", folder], check=True, timeout=120)
    return folder


@contextmanager
def started(*words, **options):
    with subprocess.Popen([sys.executable, *map(str, words)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def outside(messages, name, port, *words, **options):
    environment = os.environ | {"PYTHONPATH": str(messages)}
    return started(EXAMPLE, name, f"tcp://127.0.0.1:{port}", *words, env=environment, **options)


def test_it_imports_only_pyzmq_the_messages_and_the_standard_library():
    nodes = list(ast.walk(ast.parse(EXAMPLE.read_text())))
    modules = {each.module for each in nodes if isinstance(each, ast.ImportFrom)}
    modules |= {name.name for each in nodes if isinstance(each, ast.Import) for name in each.names}
    assert modules - sys.stdlib_module_names == {"zmq", "agent_pb2", "wire_pb2"}


def test_it_trains_beside_our_own_fap_under_fogran_serve(messages, tmp_path):
    mixed = {"network.faps": 2, "train.algorithm": ["ma-ddqn", "external"]}
    folder = RunFolder.create(tmp_path / "run", tiny(PATIENT, mixed))
    with Access().listen() as spare:
        port = spare.getsockname()[1]
    serve = "-m", "fogran", "serve"
    with ExitStack() as stack:
        cloud = stack.enter_context(started(*serve, "cloud", stdout=subprocess.PIPE))
        url = cloud.stdout.readline().split()[-1]
        httpx.get(f"{url}/healthz", timeout=DEADLINE_S, trust_env=False).raise_for_status()
        options = "--folder", folder.path, "--cloud", url, "--control-port", port
        emulator = stack.enter_context(started(*serve, "emulator", *options))
        joining = "--name", "fap-0", "--emulator", f"tcp://127.0.0.1:{port}"
        stack.enter_context(started(*serve, "fap", *joining))
        stack.enter_context(outside(messages, "fap-1", port))
        assert emulator.wait(DEADLINE_S) == 0
    summary = folder.summary
    assert summary["algorithm"] == "ma-ddqn+external" and not summary["damaged"]
    assert summary["outside_agents"] == {"fap-1": "outside_agent.py"}
    assert summary["updates_by_agent"]["fap-1"] == 10 and summary["served_mean"] > 0
    logged = folder.metrics()[-1]["margin_weight"]
    assert folder.weights()["fap-1"]["weights"][1] == pytest.approx(logged) != 0
    assert summary["exchange"]["messages_sent"] == 0  # it could use none of fap-0's tuples
    assert_balanced(summary["traffic"]["peer_content"])
    with pytest.raises(InputError, match="an outside program played fap-1"):
        evaluate(folder.path)


def play(folder, messages, keys, stop_at_tick=None):
    """Every FAP is a new process of the example."""
    with ExitStack() as stack:
        listener = stack.enter_context(Access().listen())
        sockets = stack.enter_context(closing(Sockets(Keys.read(keys))))
        emulator = Run(folder, SocketTransport(sockets, listener, encrypted=True), "fogran")
        for name in folder.scenario.agent_names:
            stack.enter_context(outside(messages, name, listener.getsockname()[1], "--keys", keys))
        advance = emulator.schedule.advance

        def advance_or_stop(world):
            if emulator.schedule.tick == stop_at_tick:
                emulator.stop()
            return advance(world)

        emulator.schedule.advance = advance_or_stop
        emulator.play(stay=False)
    return folder


@pytest.fixture(scope="module")
def unannounced(messages, tmp_path_factory):
    """A run whose scenario says `ma-ddqn`, and the same one stopped and resumed."""
    home = tmp_path_factory.mktemp("unannounced")
    make_keys(home / "keys")
    size = {"network.ues": 12, "train.lanes": 16, "train.steps": 16 * 12 * 30}
    checks = {"evaluation.snapshots": 96, "evaluation.every_steps": 16 * 12 * 7}
    whole, halves = (RunFolder.create(home / name, tiny(PATIENT, size, checks)) for name in "ab")
    assert not play(halves, messages, home / "keys", stop_at_tick=100).finished
    return [play(folder, messages, home / "keys") for folder in (whole, halves)]


def test_it_learns(unannounced):
    folder = unannounced[0]
    served = {name: each["served"]["mean"] for name, each in folder.summary["policies"].items()}
    explored = [row["served"] for row in folder.metrics()]
    assert served["learner"] > served["random"] + 1
    assert sum(explored[-3:]) / 3 > sum(explored[:3]) / 3 + 0.5
    assert all(each["weights"][1] > 0 for each in folder.weights().values())  # for the margin


def test_it_resumes_exactly(unannounced):
    whole, halves = (folder.summary for folder in unannounced)
    assert halves["resumed_from_step"] == 108 * 16
    assert halves["digest"] == whole["digest"] and halves["policies"] == whole["policies"]


def test_it_is_not_passed_off_as_the_scenarios_algorithm(unannounced):
    folder = unannounced[1]
    assert folder.scenario.train.algorithm == "ma-ddqn"
    assert folder.summary["algorithm"] == Standings.of(folder).learner == "external"
    assert list(folder.summary["outside_agents"]) == ["fap-0", "fap-1", "fap-2"]
    assert "fap-2 was played by the outside program 'outside_agent.py'" in str(folder.summary)
    with pytest.raises(InputError, match="an outside program played fap-0, fap-1, fap-2"):
        evaluate(folder.path)


@pytest.mark.parametrize("mode", ["inproc", "processes", "docker"])
def test_a_launcher_says_that_it_cannot_start_an_external_node(mode, tmp_path):
    scenario = tiny({"train.algorithm": ["ma-ddqn", "external", "external"]})
    with pytest.raises(InputError, match=r"'external' for fap-1, fap-2.*`fogran serve`"):
        run(scenario, tmp_path / "run", mode)
    assert not (tmp_path / "run").exists()
