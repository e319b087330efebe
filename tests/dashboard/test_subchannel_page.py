import pytest
from playwright.sync_api import expect

from dashboard.reading import card, rows, visit, visit_all
from fogran.client import Client
from fogran.scenario.load import load
from support import online

SETTINGS = {
    "network.ues": 4,
    "network.subchannels": 3,
    "train.lanes": 4,
    "train.steps": 80,
    "evaluation.snapshots": 8,
    "evaluation.check_snapshots": 8,
    "evaluation.optimum_snapshots": 2,
    "events": [{"kind": "down", "tick": 20, "node": "ue-3"}],
}


@pytest.fixture(scope="module")
def testbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subchannels") / "run"
    with online(folder, load("qtran-5x5", SETTINGS), "inproc") as testbed:
        testbed.until(lambda: testbed.get("status")["step"] > 20)
        testbed.post("pause")
        yield testbed


def test_the_grid_shows_who_sends_where_and_who_falls_short(page, testbed):
    ues = testbed.get("world")["episode"]["ues"]
    page.goto("/")
    expect(page.locator(".allocation")).to_contain_text("needs 40 Mb/s")
    senders = [sum(column) for column in zip(*(ue["on"] for ue in ues), strict=True)]
    expect(page.locator(".allocation .slot")).to_have_text(
        [
            ("●" if count == 1 else "×") * on
            for ue in ues
            for on, count in zip(ue["on"], senders, strict=True)
        ]
    )
    expect(page.locator(".allocation .short th")).to_have_text(
        [f"ue-{index}" for index, ue in enumerate(ues) if ue["rate_bps"] < 40e6]
    )
    expect(page.get_by_role("alert")).to_have_text("ue-3 is down.")  # scripted, so no damage
    visit_all(page)
    visit(page, "learning")
    named = {"learner": "agents", "matched": "matched (central)", "optimal": "optimal (central)"}
    assert sorted(page.locator(".lead .bars .name").all_inner_texts()) == sorted(
        named.get(name, name) for name in testbed.folder.summary["policies"]
    )
    assert "optimal" in page.locator(".lead canvas").get_attribute("aria-label")
    expect(page.get_by_text("The optimum covers only")).to_be_visible()
    assert testbed.get("glance")["figures"]["results_damaged"] is False


def test_the_console_passes_on_the_ues_and_the_station(page, testbed):
    with Client(testbed.testbed.url) as client:
        assert [ue.alive for ue in client.ues()] == [True, True, True, False]
        best = client.q_values("ue-1", client.model("ue-1").observation).best
        parameters = client.model("station").parameters
    page.goto("/#agents/ue-1")
    expect(page.locator("#best")).to_have_text(best)
    page.goto("/#network")
    page.get_by_role("link", name="station").click()
    expect(card(page, "Layers")).to_contain_text("mixer")
    assert [row[0] for row in rows(card(page, "Topics"))][:2] == ["features", "gradients"]
    for short, name in (("ues/1", "ue-1"), ("station", "station")):
        for part in ("", "/model"):
            assert testbed.get(short + part) == testbed.get(f"nodes/{name}{part}")
    expect(page.locator(".facts")).to_contain_text(f"Parameters{parameters:,}")
