import hashlib
import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from fogran.client import ApiError, Client
from fogran.console import feed
from fogran.emulator.live import Live
from fogran.rest.answers import Overhead, Status, WorldView
from fogran.testbed import launcher
from support import ENDLESS, online, tiny

MANUAL = (Path(__file__).parents[2] / "docs" / "rest.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def testbed(tmp_path_factory):
    with online(tmp_path_factory.mktemp("client") / "run", tiny(), "inproc") as testbed:
        yield testbed


@pytest.fixture
def client(testbed):
    with Client(testbed.testbed.url) as client:
        client.wait_until_trained(120)
        client.pause()
        yield client


def test_the_client_reads_the_run(client, testbed, tmp_path):
    assert client.summary() == testbed.folder.summary
    assert client.scenario()["network"]["ues"] == len(client.world().episode["ues"]) == 6
    assert client.history().episodes["served"][:10] == pytest.approx(
        [row["served"] for row in testbed.folder.metrics()]
    )
    assert [type(each) for each in client.events(rounds=1)] == [Status, Overhead, WorldView]
    with zipfile.ZipFile(client.download(tmp_path / "run.zip")) as archive:
        assert archive.read("summary.json") == (testbed.folder.path / "summary.json").read_bytes()


def test_the_client_reads_an_agent(client):
    assert [fap.name for fap in client.faps()] == ["fap-0", "fap-1", "fap-2"]
    assert client.ues() == []
    assert client.node(1) == client.node("fap-1") == client.faps()[1]
    cached = client.cache(1).files[0]
    assert hashlib.sha256(client.cached_file(1, cached.file)).hexdigest() == cached.sha256
    replay = client.replay(1, samples=2)
    assert replay.size == replay.own + sum(replay.received.values()) and len(replay.samples) == 2
    answer = client.q_values(1, client.model(1).observation)
    assert answer.q_values[answer.actions.index(answer.best)] == max(answer.q_values)


def test_a_stopped_clock_has_no_rates_and_current_totals(client):
    tick = client.step()
    overhead = client.overhead()
    assert overhead.step in (tick, tick + 1) and overhead.wire_bytes > 0
    assert client.status().ticks_per_s == 0
    assert {each.wire_bytes_per_s for each in (overhead, *overhead.links)} == {0}


@pytest.mark.parametrize(
    ("call", "status_code", "message"),
    [
        (lambda client: client.cache(7), 404, "no fap-7"),
        (lambda client: client.model("station"), 404, "no station"),
        (lambda client: client.q_values(0, [1.0]), 422, "values, not 1"),
        (lambda client: client.change_link(0, 1, loss=2), 422, "loss: Input should be less"),
        (lambda client: client.change_exchange(strategy="nome"), 422, "did you mean 'none'"),
    ],
)
def test_a_refusal_names_its_cause(client, call, status_code, message):
    with pytest.raises(ApiError, match=message) as raised:
        call(client)
    assert raised.value.status_code == status_code


def test_many_viewers_cost_the_emulator_one_answer(client, monkeypatch):
    asked, history = [], Live.history
    monkeypatch.setattr(Live, "history", lambda live: asked.append(1) or history(live))
    monkeypatch.setattr(feed, "REFRESH_S", 600)
    with ThreadPoolExecutor(8) as viewers:
        glances = list(viewers.map(lambda _: client.glance(), range(24)))
    assert len(asked) == 1 and all(each == glances[0] for each in glances)
    client.pace(17)
    assert client.glance().status.pace_hz == 17


def test_the_manual_lists_every_path_and_its_example_runs(client, tmp_path, monkeypatch):
    paths = httpx.get(f"{client.url}/openapi.json", trust_env=False).json()["paths"]
    served = {
        f"{method.upper()} {path.removeprefix('/api/v1/')}"
        for path, methods in paths.items()
        for method in methods
    }
    for short in ("faps/{j}", "ues/{i}", "station"):
        aliases = {call.replace("nodes/{node}", short) for call in served if "nodes/" in call}
        assert aliases <= served and f"`{short}`" in MANUAL
        served -= aliases
    assert set(re.findall(r"^\| `((?:GET|POST) \S+)`", MANUAL, re.MULTILINE)) == served
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"^```python\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)
    exec(example.replace("http://127.0.0.1:8000", client.url), {})
    assert client.status().exchange.strategy == "td-error"
    for path, body in re.findall(r"^curl .*/api/v1/(\S+) .*-d '(.*)'$", MANUAL, re.MULTILINE):
        headers = {"content-type": "application/json"}
        url = f"{client.url}/api/v1/{path}"
        httpx.post(url, content=body, headers=headers, trust_env=False).raise_for_status()


def test_the_client_does_not_load_torch():
    code = "import sys, fogran.client; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_the_curves_outlive_a_resume(tmp_path):
    with online(tmp_path / "run", tiny(ENDLESS), "inproc") as first:
        first.until(lambda: len(first.get("history")["overhead"].get("tick", ())) >= 2)
        first.post("pause")
        before = first.get("history")
    with pytest.raises(ApiError, match="does not answer"), Client(first.testbed.url) as gone:
        gone.status()
    second = launcher.testbed_for("inproc", launcher.Launch(first.folder, 0, stay=True))
    try:
        second.start()
        with Client(second.url) as client:
            statuses = (each for each in client.events(60) if isinstance(each, Status))
            assert any(status.state == "training" for status in statuses)
            after = client.history()
    finally:
        second.stop()
    ticks = len(before["overhead"]["tick"])
    assert {key: after.overhead[key][:ticks] for key in before["overhead"]} == before["overhead"]
    served = before["episodes"]["served"]
    assert after.episodes["served"][: len(served)] == pytest.approx(served)
    assert [mark.text for mark in after.marks] == ["pause", "resumed"]
