import hashlib
import io
import json
import os
import zipfile

import httpx
import psutil
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.checks import not_a_server_error

from fogran.experiments.run import run
from fogran.scenario.load import load
from support import assert_balanced, online, tiny


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with online(tmp_path_factory.mktemp("run"), tiny({"content.cache_size": 2})) as testbed:
        testbed.until(lambda: testbed.get("status")["state"] == "serving")
        yield testbed


def has_torch(process):
    return any("libtorch" in each.path for each in process.memory_maps())


def urls(live):
    nodes = {node["name"]: node["url"] for node in live.get("status")["nodes"]}
    return nodes | {"console": live.testbed.url, "emulator": live.testbed.emulator_url}


def test_a_finished_testbed_stays_alive_and_leaves_its_results_alone(live):
    def files():
        return {path: path.read_bytes() for path in live.folder.path.rglob("*") if path.is_file()}

    before, sent, updates = (
        files(),
        live.get("overhead")["tuples_sent"],
        live.get("faps/0")["updates"],
    )
    live.post("links", source=0, target=2, delay_s=0.001)
    live.until_ticks(13)
    assert live.get("status")["pace_hz"] == 20
    assert live.get("overhead")["tuples_sent"] > sent and live.get("faps/0")["updates"] > updates
    assert live.get("overhead")["tuples_sent_per_s"] > 0
    assert files() == before and live.get("summary") == live.folder.summary


def test_each_service_is_a_process_on_loopback(live):
    nodes = {node["name"]: node for node in live.get("status")["nodes"]}
    assert {name: node["pid"] for name, node in nodes.items()} == live.testbed.pids()
    for name, node in nodes.items():
        process = psutil.Process(node["pid"])
        assert node["alive"] and {each.laddr.ip for each in process.net_connections()} == {
            "127.0.0.1"
        }
        if name in ("cloud", "console"):
            assert not has_torch(process)
        else:  # forked from a server that has it loaded, and so sharing its memory
            assert has_torch(process.parent()) and process.ppid() != os.getpid()
        for path in ("healthz", "docs"):
            httpx.get(f"{urls(live)[name]}/{path}", trust_env=False).raise_for_status()
        text = httpx.get(f"{urls(live)[name]}/metrics", trust_env=False).text
        assert "fogran_info" in [family.name for family in text_string_to_metric_families(text)]


def test_agents_can_be_inspected(live):
    live.post("pause")
    assert [fap["name"] for fap in live.get("faps")] == ["fap-0", "fap-1", "fap-2"]
    replay, model, cache = (live.get(f"faps/1/{part}") for part in ("replay", "model", "cache"))
    assert set(replay["received"]) == {"fap-0", "fap-2"}
    assert replay["own"] + sum(replay["received"].values()) == replay["size"]
    assert len(cache["files"]) == cache["capacity"] == 2
    for file in cache["files"]:
        cached = live.http.get(f"faps/1/cache/{file['file']}").content
        origin = f"{urls(live)['cloud']}/api/v1/files/{file['file']}?size_bytes=15625"
        assert cached == httpx.get(origin, trust_env=False).content
        assert hashlib.sha256(cached).hexdigest() == file["sha256"]
    answers = [
        live.post(f"faps/{fap}/q-values", observation=model["observation"]) for fap in (0, 1, 1)
    ]
    assert answers[0]["q_values"] != answers[1]["q_values"] == answers[2]["q_values"]
    step = live.get("status")["step"]
    assert live.post("step") == {"tick": step}
    live.until(lambda: live.get("status")["step"] == step + 1)
    overhead = live.get("overhead")
    assert overhead["step"] == step + 1 and overhead["paper"]["tuples_per_step"] == 6
    for link in [overhead, *overhead["links"]]:
        assert_balanced(link)
    live.post("resume")


def test_events_stream_and_the_run_downloads(live):
    lines = live.http.get("events", params={"rounds": 1}).text.splitlines()
    assert lines[0] == "event: status" and json.loads(lines[1].removeprefix("data: "))["step"] > 0
    archive = zipfile.ZipFile(io.BytesIO(live.http.get("download").content))
    assert json.loads(archive.read("summary.json")) == live.folder.summary


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("faps/9/cache", None, 404, "no fap-9"),
        ("faps/0/q-values", '{"observation": [1]}', 422, "not 1"),
        ("faps/0/q-values", '{"observation": [NaN]}', 422, "finite"),
        ("links", '{"source": 0, "target": 7, "up": false}', 422, "no link from fap-0 to fap-7"),
        ("exchange", '{"strategy": "randon"}', 422, "did you mean 'random'"),
        ("pace", " " * (2**20 + 1), 413, "limited"),
    ],
    ids=range(6),
)
def test_bad_requests_are_explained(live, path, body, status, words):
    json_type = {"content-type": "application/json"}
    response = live.http.request("POST" if body else "GET", path, content=body, headers=json_type)
    assert response.status_code == status and words in response.text


@pytest.mark.parametrize("name", ["console", "emulator", "fap-0", "cloud"])
def test_schemathesis_finds_no_server_error(live, name):
    schema = schemathesis.openapi.from_url(f"{urls(live)[name]}/openapi.json")
    # The event stream has no end, and this run has no UEs and no station.
    finite = schema.exclude(path_regex="^/api/v1/(events|ues/|station)")
    operations = [each.ok() for each in finite.get_all_operations()]
    assert len(operations) >= 4
    for operation in operations:
        for mode in schemathesis.GenerationMode:
            if mode != schemathesis.GenerationMode.POSITIVE and not (
                operation.body or operation.query
            ):
                continue

            @settings(
                max_examples=8,
                derandomize=True,
                deadline=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(operation.as_strategy(generation_mode=mode))
            def check(case):
                case.call_and_validate(checks=[not_a_server_error])

            check()
        if operation.path.endswith("/pace"):
            live.post("pace", ticks_per_s=20)


def test_live_changes_replay_to_the_same_digest(tmp_path):
    with online(
        tmp_path / "live", tiny({"train.steps": 4 * 300, "runtime.pace_hz": 10}), "inproc"
    ) as live:
        cut = live.post("links", source=0, target=1, up=False)["tick"]
        live.until_ticks(3)
        live.post("exchange", strategy="random", codec="int8")
        assert live.get("status")["exchange"]["strategy"] == "random"
        live.post("pace", ticks_per_s=0)
        live.until(lambda: live.folder.finished)
    summary = live.folder.summary
    assert summary["events"][0]["event"]["tick"] == cut and not summary["damaged"]
    replayed, plain = (
        run(load(live.folder.path / name, {"runtime.pace_hz": 0}), tmp_path / name).summary[
            "digest"
        ]
        for name in ("replay.toml", "scenario.toml")
    )
    assert replayed == summary["digest"] != plain
