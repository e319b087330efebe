"""`fogran compose` and `fogran kubernetes`, without an engine."""

import base64
import shlex
import shutil

import kubernetes_validate
import pytest
import typer
import yaml

from deploy.support import PLUGIN, ROOT
from fogran.cli import deploy
from fogran.cli.main import app
from fogran.errors import FogranError, InputError
from fogran.scenario.load import load
from fogran.storage.folder import fingerprint
from fogran.testbed.compose import own_files
from fogran.testbed.kubernetes import MAX_CONFIG_MAP_BYTES
from fogran.wire.keys import Keys

BY_DIGEST = f"example.org/lab/fogran@sha256:{'0' * 64}"


def manifests_in(folder):
    """As `kubectl apply -f` finds them, by kind and name."""
    documents = [d for path in folder.glob("*.yaml") for d in yaml.safe_load_all(path.read_text())]
    return {(each["kind"], each["metadata"]["name"]): each for each in documents}


def pod_of(manifests, role):
    return manifests["StatefulSet", role]["spec"]["template"]["spec"]


def serve_options(arguments):
    """What `fogran serve` makes of a container's arguments."""
    serve = typer.main.get_command(app).commands[arguments[0]]
    return serve.make_context("serve", list(arguments[1:])).params


def test_the_projects_compose_files_are_current():
    for path, text in own_files().items():
        assert (ROOT / path).read_text() == text, "run `make compose-files`"


def test_a_compose_folder_holds_its_scenario_after_the_inputs_are_gone(tmp_path):
    inputs = shutil.copytree(ROOT / "examples", tmp_path / "inputs")
    wanted = fingerprint(load(inputs / "campus.toml", {"seed": 7, "network.faps": 4}))
    deploy.compose(
        tmp_path / "out", str(inputs / "campus.toml"), seed=7, settings=["network.faps=4"]
    )
    shutil.rmtree(inputs)
    moved = (tmp_path / "out").rename(tmp_path / "moved")

    assert fingerprint(load(moved / "files/scenario.toml")) == wanted
    services = yaml.safe_load((moved / "docker-compose.yml").read_text())["services"]
    nodes = {name: each for name, each in services.items() if "profiles" not in each}
    assert set(nodes) == {"console", "emulator", "cloud", "fap-0", "fap-1", "fap-2", "fap-3"}
    (build,) = [each["build"] for each in nodes.values() if "build" in each]
    assert (moved / build["context"] / build["dockerfile"]).is_file()
    mounted = [volume for each in services.values() for volume in each.get("volumes", ())]
    assert all((moved / v.partition(":")[0]).exists() for v in mounted if v.startswith("."))
    scraping = yaml.safe_load((moved / "prometheus.yml").read_text())["scrape_configs"][0]
    assert set(scraping["static_configs"][0]["targets"]) == {f"{name}:8000" for name in nodes}


@pytest.mark.parametrize("release", ["1.30", "1.36"])
@pytest.mark.parametrize(
    ("scenario", "settings", "replicas"),
    [
        ("nyc", ["network.faps=8", "train.device=cuda"], {"emulator": 1, "fap": 8}),
        ("qtran-5x5", [], {"emulator": 1, "ue": 5, "station": 1}),
    ],
)
def test_manifests_fit_kubernetes_schemas(tmp_path, release, scenario, settings, replicas):
    deploy.kubernetes(tmp_path, scenario, settings=settings)
    manifests = manifests_in(tmp_path)
    for manifest in manifests.values():
        assert kubernetes_validate.validate(manifest, release, strict=True) == release
    sets = {name: each for (kind, name), each in manifests.items() if kind == "StatefulSet"}
    assert {name: each["spec"]["replicas"] for name, each in sets.items()} == replicas
    for role, each in sets.items():
        selector = manifests["Service", role]["spec"]["selector"]
        assert selector == each["spec"]["template"]["metadata"]["labels"]
        parsed = serve_options(pod_of(manifests, role)["containers"][0]["args"])
        assert (str(parsed["keys"]), parsed["private_network"]) == ("/keys", False)
        assert parsed["name"] == {"emulator": None, "station": "station"}.get(role, "$(POD_NAME)")

    pod_of(manifests, "emulator")["containerz"] = []
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(sets["emulator"], release, strict=True)


def test_pods_get_the_files_and_only_the_secret_holds_the_keys(tmp_path):
    plugin, out, mounted = tmp_path / "$(mine).py", tmp_path / "out", tmp_path / "mounted"
    plugin.write_text(PLUGIN)
    deploy.kubernetes(out, "nyc", plugins=[plugin])
    manifests = manifests_in(out)

    pod = pod_of(manifests, "emulator")
    (volume,) = [each["configMap"] for each in pod["volumes"] if "configMap" in each]
    data = manifests["ConfigMap", volume["name"]]["binaryData"]
    for item in volume["items"]:
        path = mounted / "files" / item["path"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(base64.b64decode(data[item["key"]]))
    parsed = serve_options(pod["containers"][0]["args"])
    assert fingerprint(load(mounted / parsed["scenario"][1:])) == fingerprint(load("nyc"))
    assert (mounted / str(parsed["plugins"][0])[1:]).read_text() == PLUGIN

    (secret,) = [each["secret"]["secretName"] for each in pod["volumes"] if "secret" in each]
    token = manifests["Secret", secret]["data"]["token"]
    assert base64.b64decode(token).decode().strip() == Keys.read(out / "keys").token
    assert token not in (out / "testbed.yaml").read_text()
    assert (out / "secret.yaml").stat().st_mode & 0o077 == 0


def test_files_too_large_for_a_config_map_go_into_the_image(tmp_path):
    trace, out = tmp_path / "trace.txt", tmp_path / "out"
    trace.write_text("".join(f"{row % 50}\n" for row in range(MAX_CONFIG_MAP_BYTES)))
    with pytest.raises(InputError, match="a tag, not a digest"):
        deploy.kubernetes(out, image=BY_DIGEST, settings=[f"content.trace={trace}"])
    deploy.kubernetes(out, settings=[f"content.trace={trace}"])
    manifests = manifests_in(out)
    assert "ConfigMap" not in {kind for kind, _ in manifests}
    scenario = serve_options(pod_of(manifests, "emulator")["containers"][0]["args"])["scenario"]
    assert load(scenario.replace("/opt/fogran", str(out / "image"))).content.trace


def templates_in(folder):
    """By role. Kubernetes restarts a workload's pods exactly when this changes."""
    workloads = {"StatefulSet", "Deployment"}
    found = manifests_in(folder).items()
    return {name: each["spec"]["template"] for (kind, name), each in found if kind in workloads}


def restarted(before, after):
    old, new = templates_in(before), templates_in(after)
    return {role for role in new if old[role] != new[role]}


def test_a_second_export_restarts_what_its_keys_or_scenario_change(tmp_path):
    first, keys = tmp_path / "first", tmp_path / "first/keys"
    deploy.kubernetes(first)
    deploy.kubernetes(tmp_path / "same", keys=keys)
    deploy.kubernetes(tmp_path / "seed", keys=keys, seed=9)
    deploy.kubernetes(tmp_path / "new keys")
    assert restarted(first, tmp_path / "same") == set()
    assert restarted(first, tmp_path / "seed") == {"emulator", "fap"}
    assert restarted(first, tmp_path / "new keys") == {"emulator", "fap", "cloud", "console"}


@pytest.mark.parametrize(
    ("image", "start"), [("lab:5000/fogran", "lab:5000/fogran:"), ("fogran:1", "fogran:1-")]
)
def test_scenarios_that_go_into_the_image_get_images_of_their_own(tmp_path, capsys, image, start):
    trace, built = tmp_path / "trace.txt", []
    trace.write_text("".join(f"{row % 50}\n" for row in range(MAX_CONFIG_MAP_BYTES)))
    for seed in (1, 2):
        out = tmp_path / str(seed)
        deploy.kubernetes(out, image=image, seed=seed, settings=[f"content.trace={trace}"])
        build = printed_commands(capsys)[0]
        built.append(build[build.index("-t") + 1])
        pulled = {each["spec"]["containers"][0]["image"] for each in templates_in(out).values()}
        assert pulled == {built[-1]} and built[-1].startswith(start)
    assert built[0] != built[1]


@pytest.mark.parametrize(
    ("preset", "learners"), [("nyc", {"fap"}), ("qtran-5x5", {"ue", "station"})]
)
def test_only_pods_that_train_ask_for_a_gpu(tmp_path, preset, learners):
    with pytest.raises(InputError, match="a pod gets one GPU"):
        deploy.kubernetes(tmp_path, preset, settings=["train.device=cuda:1"])
    deploy.kubernetes(tmp_path, preset, settings=["train.device=cuda"])
    asking = {role for role, each in templates_in(tmp_path).items() if "nvidia" in str(each)}
    assert asking == learners


def printed_commands(capsys):
    lines = capsys.readouterr().out.splitlines()
    return [shlex.split(line) for line in lines if not line.startswith("#")]


@pytest.mark.parametrize(
    ("image", "steps"),
    [("example.org/lab/fogran:1", ["build", "push"]), ("fogran:local", ["build"]), (BY_DIGEST, [])],
)
def test_only_docker_commands_that_can_succeed_are_printed(tmp_path, capsys, image, steps):
    deploy.kubernetes(tmp_path, image=image)
    assert [words[1] for words in printed_commands(capsys) if words[0] == "docker"] == steps


def test_the_printed_build_takes_the_users_base_image_and_index(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("FOGRAN_BASE_IMAGE", "mine:1")
    monkeypatch.setenv("FOGRAN_TORCH_INDEX", "file:///my wheels")
    deploy.kubernetes(tmp_path)
    assert {"BASE_IMAGE=mine:1", "TORCH_INDEX=file:///my wheels"} < set(printed_commands(capsys)[0])


def test_the_printed_commands_wait_for_the_console_before_forwarding(tmp_path, capsys):
    deploy.kubernetes(tmp_path)
    assert [words[3:] for words in printed_commands(capsys)[-2:]] == [
        ["rollout", "status", "deployment/console"],
        ["port-forward", "service/console", "8000"],
    ]


@pytest.mark.parametrize("command", [deploy.compose, deploy.kubernetes])
def test_bad_input_changes_nothing(tmp_path, command):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        command(tmp_path)
    with pytest.raises(InputError, match="cannot read the keys"):
        command(tmp_path / "out", keys=tmp_path)
    with pytest.raises(InputError, match="not an image's name"):
        command(tmp_path / "out", image="two words")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_docker_mode_without_an_engine_says_so(tmp_path, monkeypatch):
    from fogran.experiments.run import run

    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    with pytest.raises(FogranError, match="no Docker engine answers"):
        run(load("default"), tmp_path / "out", "docker")
    assert not (tmp_path / "out").exists()
