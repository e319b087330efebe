"""The dashboard in Chromium, on a testbed of real processes."""

import math
import re
import signal
import zipfile

import pytest
from playwright.sync_api import expect

from dashboard.reading import MARKUP, card, datasets, rows, shown, tile, visit, visit_all
from support import ENDLESS, online, tiny


@pytest.fixture(scope="module")
def testbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "sites.csv").write_text(f"name,x,y\n{MARKUP},30,0\nb,-15,26\nc,-15,-26\n")
    settings = {"name": MARKUP, "network.sites": str(folder / "sites.csv"), "content.cache_size": 1}
    settings["train.network"] = "mlp"  # whose first input says whether the UE is a candidate
    with online(folder / "run", tiny(ENDLESS, {"runtime.pace_hz": 30}, settings)) as testbed:
        testbed.until(lambda: testbed.get("history")["references"])
        testbed.until(lambda: testbed.get("history")["overhead"])
        yield testbed


@pytest.fixture
def paused(testbed):
    testbed.post("pause")
    yield
    testbed.post("resume")


def test_the_figures_are_those_of_the_rest_api(page, testbed, paused):
    status, overhead = testbed.get("status"), testbed.get("overhead")
    ues = testbed.get("world")["episode"]["ues"]
    page.goto("/")
    expect(page.locator("#tick")).to_have_text(f"{status['step']:,}")
    expect(tile(page, "UEs served")).to_have_text(f"{status['latest']['served']:.2f}")
    assert overhead["wire_bytes_per_step"] == shown(tile(page, "Mean cost of a step").inner_text())
    levels = {
        each["label"]: each["values"][0]
        for each in datasets(page, "Learning")
        if each["role"] == "level"
    }
    assert levels == testbed.get("history")["references"]
    assert "planner" in levels
    best = max(levels.values())
    expect(tile(page, "Against best baseline").locator("..")).to_contain_text(f"'s {best:.2f}")
    hits = tile(page, "Cache hits of all requests").inner_text().removesuffix("%")
    assert float(hits) == pytest.approx(100 * status["latest"]["request_hit_share"], abs=0.06)
    served = [ue for ue in ues if ue["served_by"]]
    expect(page.locator(".map .ue.served")).to_have_count(len(served))
    origins = [pair["source"] == pair["fap"] for ue in served for pair in ue["served_by"]]
    expect(page.locator(".map .serves.local")).to_have_count(sum(origins))
    expect(page.locator(".map .serves")).to_have_count(len(origins))

    visit(page, "network")
    for ue, (_, file, outcome, rate, delay) in zip(ues, rows(card(page, "UEs")), strict=True):
        assert file == ue["file"]
        if ue["served_by"]:
            assert outcome.startswith(f"fap-{ue['served_by'][0]['fap']}, ")
            assert (ue["rate_bps"], ue["delay_s"]) == (shown(rate), shown(delay))
        else:
            assert ue["refusal"].replace("no vote", "no FAP voted") in outcome

    visit(page, "overhead")
    expect(tile(page, "Tuples sent")).to_have_text(f"{overhead['tuples_sent']:,}")
    expect(tile(page, "Exchange now")).to_have_text("0 B/s")
    reference = tile(page, "The paper's reference").inner_text()
    assert overhead["paper"]["bytes_per_step"] == shown(reference)
    totals = {row[0]: shown(row[2]) for row in rows(card(page, "By topic"))}
    assert totals.keys() == overhead["kinds"].keys()
    for name in totals.keys() - {"management"}:  # probes go on during a pause
        assert overhead["kinds"][name]["wire_bytes"] == totals[name]
    assert {
        f"{link['source']} → {link['target']}": (link["wire_bytes"], link["age_s"])
        for link in overhead["links"]
        if link["kind"] == "experience"
    } == {row[0]: (shown(row[2]), shown(row[6])) for row in rows(card(page, "By link"))}


def test_an_agent_shows_itself_and_answers_for_an_edited_observation(page, testbed, paused):
    page.goto("/")
    page.get_by_role("link", name="fap-1, b").click()
    replay, model = testbed.get("faps/1/replay"), testbed.get("faps/1/model")
    expect(card(page, "Model")).to_contain_text(f"Parameters{model['parameters']:,}")
    expect(card(page, "Replay")).to_contain_text(f"fap-1 (own){replay['own']:,} ")
    expect(card(page, "Replay")).to_contain_text(f"fap-2{replay['received']['fap-2']:,} ")
    assert [(int(row[0]), int(row[3])) for row in rows(card(page, "Cache"))] == [
        (file["file"], file["hits"]) for file in testbed.get("faps/1/cache")["files"]
    ]
    inputs = card(page, "Q-values").locator("input")
    inputs.nth(1).fill("25")
    observation = inputs.evaluate_all("inputs => inputs.map(input => input.valueAsNumber)")
    assert observation[2:] == pytest.approx(model["observation"][2:], abs=1e-4)
    values = testbed.post("faps/1/q-values", observation=observation)["q_values"]
    expect(card(page, "Q-values").locator(".number")).to_have_text([f"{q:.3f}" for q in values])
    with page.expect_response("**/glance/fap-1"):
        pass
    expect(inputs.nth(1)).to_have_value("25")
    expect(inputs.nth(1)).to_be_focused()
    for candidate, notes in (("-1", 1), ("1", 0)):
        inputs.first.fill(candidate)
        expect(page.get_by_text("Not a candidate")).to_have_count(notes)


def test_cutting_a_link_stops_its_traffic_and_no_other(page, testbed):
    def carried():
        testbed.until_ticks(13)
        links = testbed.get("overhead")["links"]
        experience = (link for link in links if link["kind"] == "experience")
        return {link["source"][-1] + link["target"][-1]: link["wire_bytes"] for link in experience}

    page.goto("/")
    page.locator('[data-link="0-2"] text').dispatch_event("click")
    expect(page.get_by_role("combobox", name="Link")).to_have_value("0-2")
    page.get_by_role("button", name="Cut link").click()
    expect(page.locator('[data-link="0-2"] .cut')).to_have_count(1)
    before, after = carried(), carried()
    assert {link for link in before if after[link] == before[link]} == {"02", "20"}
    visit(page, "overview")
    expect(card(page, "Learning").get_by_role("img")).to_have_accessible_name(
        re.compile("link 0–2 cut")
    )
    expect(tile(page, "Against best baseline")).to_have_text("–")
    expect(card(page, "Learning")).to_contain_text("lines are for the starting network")
    page.go_back()
    page.get_by_role("button", name="Restore link").click()
    expect(page.get_by_role("button", name="Cut link")).to_be_visible()
    assert carried()["02"] > after["02"]


def test_the_forms_change_just_what_was_edited(page, testbed):
    page.goto("/#controls/1-2")
    page.get_by_label("Delay, ms").fill("2.1")
    page.get_by_label("Rate, Mb/s").fill("0")
    page.get_by_role("button", name="Change link").click()
    expect(page.get_by_role("status")).to_contain_text("Not done: rate_bps")
    assert "422" in page.errors.pop()
    page.get_by_label("Rate, Mb/s").fill("8")
    page.keyboard.press("Enter")
    expect(card(page, "Events")).to_contain_text("link 1–2 8 Mb/s, delay 2.1 ms")
    page.get_by_label("Strategy").select_option("random")
    page.get_by_label("Share sent, %").fill("57")
    page.get_by_role("button", name="Change exchange").click()
    expect(card(page, "Events")).to_contain_text("exchange: random, 57%")
    status = testbed.get("status")
    assert (status["exchange"]["strategy"], status["exchange"]["fraction"]) == ("random", 0.57)
    assert {
        (link["source"], link["target"])
        for link in status["links"]
        if (link["rate_bps"], link["delay_s"]) == (8e6, 0.0021)
    } == {(1, 2), (2, 1)}


def test_the_clock_obeys_the_keyboard(page, testbed):
    page.goto("/")
    expect(page.locator("#state")).to_have_text("training")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#state")).to_have_text("paused")
    tick = testbed.get("status")["step"]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#tick")).to_have_text(f"{tick + 1:,}")
    page.get_by_label("Pace").select_option("20")
    expect(page.get_by_role("status")).to_contain_text("Pace set")
    page.get_by_role("button", name="Resume").press("Space")
    expect(page.locator("#state")).to_have_text("training")
    assert testbed.get("history")["marks"][-4:] == [
        {"tick": tick, "text": "pause"},
        {"tick": tick, "text": "step"},
        {"tick": tick + 1, "text": "pace 20 ticks/s"},
        {"tick": tick + 1, "text": "resume"},
    ]
    with page.expect_download() as download:
        page.get_by_role("link", name="Download run").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert "metrics.csv" in archive.namelist()


def test_a_reload_keeps_the_whole_history(page, testbed, paused):
    history = testbed.get("history")
    assert history["episodes"]["tick"][0] < 20
    page.goto("/")
    for _ in range(2):
        lines = [each for each in datasets(page, "Learning") if each["label"] == "agents"]
        assert lines[-1]["values"] == history["episodes"]["served"]  # after any moving mean
        cost = datasets(page, "Exchange")[0]["values"]
        sent = history["overhead"]["experience_wire_bytes_per_step"]
        assert cost == pytest.approx([each or math.nan for each in sent], nan_ok=True)
        page.reload()


def test_every_view_fits_and_keeps_names_as_text(page):
    page.goto("/")
    expect(page.locator(".scenario")).to_have_text(MARKUP)
    expect(page.get_by_role("link", name=f"fap-0, {MARKUP}")).to_be_visible()
    page.get_by_role("button", name="Use the dark theme").click()
    visit_all(page)
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_the_api_page_needs_no_other_host(page):
    page.goto("/docs")
    expect(page.locator('[data-path="/api/v1/overhead"]')).to_be_visible()


def test_the_page_reports_faults_and_recovers_by_itself(page, testbed):
    page.goto("/")
    alerts = page.get_by_role("alert")
    expect(page.locator("#state")).to_have_text("training")
    expect(alerts).to_be_empty()
    testbed.signal("console", signal.SIGKILL)
    expect(alerts).to_contain_text("The console is down.")
    expect(page.get_by_role("button", name="Pause")).to_be_disabled()
    testbed.signal("fap-1", signal.SIGKILL)
    testbed.testbed.wait(0)
    testbed.until(lambda: testbed.get("status")["damaged"])
    expect(alerts).to_contain_text(re.compile(r"This run is damaged\..*fap-1 down at tick"))
    testbed.signal("emulator", signal.SIGKILL)
    expect(alerts).to_contain_text("The emulator is down.")
    expect(card(page, "Learning").locator("canvas")).to_be_visible()
    page.errors[:] = [error for error in page.errors if "Failed to load resource" not in error]
