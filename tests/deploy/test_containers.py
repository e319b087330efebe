"""Users' own Dockerfile and compose files, on a real engine and the stand-in base image."""

import json
import os
import secrets
import shutil
import subprocess
import time
from contextlib import contextmanager

import docker
import pytest
import yaml

import fogran
from deploy.support import (
    FOGRAN,
    PLUGIN,
    ROOT,
    SMALL,
    Console,
    call,
    free_port,
    need,
    options,
    summary_in,
    until,
)
from fogran.experiments.run import run
from fogran.runtime.problem import team_of
from fogran.scenario.load import load
from fogran.storage.folder import RunFolder
from fogran.testbed.docker import LABEL
from fogran.testbed.export import write_files
from fogran.testbed.image import DOCKERFILE, write_context

STAND_IN = ROOT / "tests/stand-in"
ONE_FAP = SMALL | {"network.faps": 1}


@pytest.fixture(scope="module")
def engine():
    answers = shutil.which("docker") and not subprocess.call(
        ["docker", "info"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    need(answers, "a Docker engine")
    has_compose = not subprocess.run(["docker", "compose"], capture_output=True).returncode
    need(has_compose or shutil.which("micromamba"), "Docker Compose v2 or later, or micromamba")
    need(shutil.which("ldd"), "Linux, to make the stand-in image")
    client = docker.from_env()
    yield client
    client.close()


@pytest.fixture(scope="module")
def environment(engine):
    """The variables under which tests/stand-in runs its command."""
    return dict(line.split("=", 1) for line in call(STAND_IN, "env", "-0").split("\0") if line)


@contextmanager
def project(environment, folder, **variables):
    """`docker compose` in a folder, under a project name of its own."""
    name = f"fogran-test-{secrets.token_hex(4)}"
    variables = environment | variables | {"COMPOSE_PROJECT_NAME": name}

    def compose(*words):
        return call("docker", "compose", *words, cwd=folder, env=variables)

    try:
        yield compose
    finally:
        compose("down", "--volumes", "--timeout", "0")
        # Only the name goes: the layers serve the next build.
        subprocess.run(["docker", "rmi", "--no-prune", f"{name}-node"], capture_output=True)


def leftovers(engine, testbed, **more):
    filters = {"label": f"{LABEL}={testbed}"}
    return engine.containers.list(filters=filters, ignore_removed=True, **more)


def test_compose_up_trains_and_continues_after_down(engine, environment, tmp_path):
    settings = SMALL | {"train.steps": 2000, "runtime.pace_hz": 10}
    port = free_port()
    variables = {"FOGRAN_PORT": str(port), "FOGRAN_OPTIONS": " ".join(options(settings))}
    with project(environment, ROOT, **variables) as compose, Console(port) as console:
        compose("up", "--wait")
        containers = {
            each.labels["com.docker.compose.service"]: each
            for each in map(engine.containers.get, compose("ps", "--quiet").split())
        }
        assert sorted(containers) == ["cloud", "console", "emulator", "fap-0", "fap-1", "fap-2"]
        assert {each.health for each in containers.values()} == {"healthy"}
        assert containers["fap-0"].exec_run("id -u").output == b"10001\n"
        assert {name: each.ports for name, each in containers.items() if each.ports} == {
            "console": {"8000/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(port)}]}
        }

        until(lambda: console.read("faps/1/model")["updates"])
        replay = console.read("faps/1/replay")
        assert replay["own"] and replay["received"]["fap-0"] and replay["received"]["fap-2"]
        assert console.read("faps/1/cache")["files"]
        before = console.read("overhead")
        until(lambda: console.read("overhead")["wire_bytes"] > before["wire_bytes"])
        compiled = containers["emulator"].exec_run("find /var/cache/numba -type f -user 10001")
        assert (compiled.exit_code, compiled.output) == (0, b"")

        interrupted = console.read("status")
        compose("stop")
        assert containers["emulator"].wait(timeout=60)["StatusCode"] == 0  # it was not killed
        compose("down")
        assert interrupted["state"] == "training" and not compose("ps", "--all", "--quiet")

        compose("up", "--detach", "--no-build")
        console.reach("training")
        console.post("pace", json={"ticks_per_s": 0}).raise_for_status()
        console.reach("serving")
        summary = console.read("summary")
        assert console.read("status")["run"] == interrupted["run"]
        assert summary["resumed_from_step"] >= interrupted["step"] * settings["train.lanes"]
        assert summary["digest"] == run(load("default", settings), tmp_path).summary["digest"]

        # The engine restarts a node that dies, and the node finds its way back.
        fap = engine.containers.get(compose("ps", "--quiet", "fap-1").strip())
        pid = next(n["pid"] for n in console.read("status")["nodes"] if n["name"] == "fap-1")
        fap.exec_run(["sh", "-c", f"kill -9 {pid}"])
        until(lambda: not console.read("faps")[1]["alive"])
        until(lambda: console.read("faps")[1]["alive"])
        fap.reload()
        assert fap.attrs["RestartCount"] == 1


def test_users_files_and_plugin_give_one_digest_in_three_modes(engine, environment, tmp_path):
    mine = shutil.copytree(ROOT / "examples", tmp_path / "my $files")
    plugin = mine / "every other.py"
    plugin.write_text(PLUGIN)
    plugin.chmod(0o600)
    settings = SMALL | {"exchange.strategy": "every-other", "network.faps": 2}
    settings |= {"train.network": "mlp", "train.shortlist": False}  # so every tuple is usable
    scenario = load(mine / "campus.toml", settings)
    folder = RunFolder.create(tmp_path / "in docker", scenario).path
    if os.getuid() == 0:  # root could write anywhere, and would prove nothing about owners
        for path in (folder, *folder.rglob("*")):
            os.chown(path, 4321, 4321)
    owner = folder.stat().st_uid
    expected = run(scenario, tmp_path / "inproc", plugins=[plugin]).summary
    in_processes = run(scenario, tmp_path / "processes", "processes", [plugin]).summary

    resume = [*FOGRAN, "resume", folder, "--mode", "docker", "--plugin", plugin]
    since_s = int(time.time())
    call(*resume, env=environment)

    assert expected["exchange"]["tuples_sent"] == 80  # half of 80 steps, over two directed links
    for summary in (in_processes, summary_in(folder)):
        assert summary["digest"] == expected["digest"]
        assert summary["exchange"]["tuples_delivered"] == expected["exchange"]["tuples_delivered"]
    assert {path.stat().st_uid for path in folder.rglob("*")} == {owner}
    window = {"since": since_s, "until": int(time.time()), "decode": True}
    made = engine.events(filters={"event": "create", "label": LABEL}, **window)
    testbeds = {event["Actor"]["Attributes"][LABEL] for event in made}
    assert any(
        not leftovers(engine, each, all=True) and not engine.networks.list([f"fogran-{each}"])
        for each in testbeds
    )


def test_containers_checkpoint_and_stop_when_their_launcher_is_killed(
    engine, environment, tmp_path
):
    port, settings = free_port(), ONE_FAP | {"train.steps": 10**6, "runtime.pace_hz": 50}
    out = tmp_path / secrets.token_hex(4)
    up = [*FOGRAN, "up", "--mode", "docker", "--port", str(port), "--out", out]
    with subprocess.Popen([*up, *options(settings)], env=environment) as launcher:
        try:
            with Console(port) as console:
                until(lambda: launcher.poll() or console.read("status")["step"], deadline_s=900)
            (emulator,) = engine.containers.list(filters={"volume": f"/runs/{out.name}"})
        except BaseException:
            launcher.terminate()
            raise
        launcher.kill()
    testbed = emulator.labels[LABEL]
    try:
        until(lambda: not leftovers(engine, testbed), deadline_s=30)
        assert list(out.glob("checkpoints/*"))
    finally:
        for container in leftovers(engine, testbed, all=True):
            container.remove(force=True)
        engine.networks.prune({"label": f"{LABEL}={testbed}"})


def test_keys_secure_a_run_across_container_networks(engine, environment, tmp_path):
    keys, out, port = tmp_path / "keys", tmp_path / "out", free_port()
    plugin = tmp_path / "every_other.py"
    plugin.write_text(PLUGIN)
    settings = SMALL | {"network.faps": 2, "exchange.strategy": "every-other"}
    call(*FOGRAN, "keys", keys)
    call(*FOGRAN, "compose", "--out", out, "--keys", keys, "--plugin", plugin, *options(settings))
    # The FAPs meet the cloud on one network, and each other and the emulator on another.
    networks = {"cloud": ["core"], "emulator": ["edge"]}
    networks |= {name: ["core", "edge"] for name in ("console", "fap-0", "fap-1")}
    override = {
        "services": {name: {"networks": joined} for name, joined in networks.items()},
        "networks": {"core": {}, "edge": {}},
    }
    (out / "docker-compose.override.yml").write_text(yaml.safe_dump(override))
    token = (keys / "token").read_text().strip()

    with (
        project(environment, out, FOGRAN_PORT=str(port)) as compose,
        Console(port, headers={"authorization": f"Bearer {token}"}) as console,
        Console(port) as stranger,
    ):
        compose("up", "--detach")
        console.reach("serving")
        assert stranger.get("status").status_code == 401
        assert console.read("faps/1/replay")["received"]["fap-0"]
        summary = console.read("summary")
        assert token not in compose("logs") + compose("config") + json.dumps(summary)
    plain = run(load("default", settings), tmp_path / "plain", plugins=[plugin]).summary
    assert summary["digest"] == plain["digest"]
    assert summary["exchange"]["wire_bytes"] > plain["exchange"]["wire_bytes"]  # CURVE's framing


def test_a_private_checkout_gives_a_readable_image_and_an_edit_keeps_the_kernels(
    engine, environment, tmp_path
):
    def build():
        names = "BASE_IMAGE", "TORCH_INDEX"
        arguments = [f"--build-arg={name}={environment[f'FOGRAN_{name}']}" for name in names]
        command = "docker", "build", "--quiet", *arguments, "--file", DOCKERFILE, "."
        return call(*command, cwd=tmp_path, env=environment).strip()

    def kernel_layer(image):
        history = engine.api.history(image)
        return next(step["Id"] for step in history if "problems.warm" in step["CreatedBy"])

    write_context(tmp_path)
    ordinary = build()
    with open(tmp_path / "services/fogran/cli/doctor.py", "a") as file:
        file.write("# An edit.\n")
    write_files(tmp_path / "files", load("nyc"), [])
    for path in tmp_path.rglob("*"):
        path.chmod(path.stat().st_mode & ~0o027)
    private = build()
    try:
        for scenario in ("nyc", "/opt/fogran/files/scenario.toml"):
            command = "eval", "random", "--scenario", scenario, "--snapshots", "2"
            call("docker", "run", "--rm", "--network", "none", private, *command)
        assert kernel_layer(private) == kernel_layer(ordinary)
    finally:
        engine.images.remove(private)


def test_a_talking_torch_agent_and_its_hub_give_the_same_digest_in_containers(
    engine, environment, tmp_path
):
    plugin = ROOT / "tests/plugins/talker.py"
    settings = SMALL | {"train.algorithm": "talker", "network.faps": 2}
    expected = fogran.run("default", settings, out=tmp_path / "inproc", plugins=plugin).summary
    command = [*FOGRAN, "run", "--mode", "docker", "--plugin", plugin, "--out", tmp_path / "docker"]
    call(*command, *options(settings), env=environment)
    summary = summary_in(tmp_path / "docker")
    assert summary["digest"] == expected["digest"]
    assert summary["policies"]["learner"] == expected["policies"]["learner"]


def test_the_subchannel_compose_file_names_its_nodes(environment):
    file = ROOT / "deploy/subchannels.yml"
    config = yaml.safe_load(call("docker", "compose", "-f", file, "config", env=environment))
    assert set(config["services"]) == {
        "console",
        "emulator",
        "cloud",
        *team_of(load("qtran-5x5")).names,
    }
    assert config["services"]["console"]["build"]["context"] == str(ROOT)
