"""Problems that the dashboard has never heard of."""

import re
from pathlib import Path

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

import fogran.console
from dashboard.reading import MARKUP, card, rows, tile, visit, visit_all
from fogran.client import Client
from fogran.scenario.load import load
from support import kept_plugins, online

PLUGINS = (Path(__file__).with_name("guessing.py"),)


@pytest.fixture
def testbed(request, tmp_path):
    problem, mode = request.param
    (tmp_path / "toy.toml").write_text(f'problem = "{problem}"')
    with (
        kept_plugins(PLUGINS),
        online(tmp_path / "run", load(tmp_path / "toy.toml"), mode, PLUGINS) as testbed,
    ):
        testbed.until(lambda: testbed.get("status")["state"] == "serving")
        yield testbed


@pytest.mark.parametrize("testbed", [("guessing", "inproc")], indirect=True)
def test_a_problem_with_no_view_gets_a_working_page(page, testbed):
    visit_all(page)
    page.get_by_role("button", name="Cut link").click()  # it goes one way only
    expect(page.get_by_role("button", name="Restore link")).to_be_visible()
    visit(page, "overview")
    expect(tile(page, "Right calls, %")).to_have_text("75.0")
    visit(page, "network")
    assert ["motto", f'"{MARKUP}"'] in rows(card(page, "Latest episode"))
    page.get_by_role("link", name="player-1", exact=True).click()
    expect(card(page, "View")).to_contain_text("∞-1j NaN-∞j 0+0.5j")
    expect(page.get_by_role("alert")).to_be_empty()
    with Client(testbed.testbed.url) as client:
        odd = client.view("player-1")["odd"]
    np.testing.assert_array_equal(odd.view(float), [np.inf, -1, np.nan, -np.inf, 0, 0.5])


@pytest.mark.parametrize("testbed", [("drawn", "processes")], indirect=True)
def test_a_plug_ins_view_reaches_the_page_through_the_console(page, testbed):
    page.goto("/")
    expect(page.locator(".motto")).to_have_text(MARKUP)
    expect(page.locator(".motto")).to_have_css("color", "rgb(1, 2, 3)")
    visit(page, "network")
    expect(page.get_by_role("alert")).to_have_text("The problem's own view failed. network: a slip")
    expect(card(page, "Latest episode")).to_be_visible()
    for name in ("notes.txt", "..%2Fguessing.py"):
        answer = httpx.get(f"{testbed.testbed.url}/problem/{name}", trust_env=False)
        assert answer.status_code == 404


def test_the_console_names_no_problem():
    folder = Path(fogran.console.__file__).parent
    files = [each for each in folder.rglob("*") if each.suffix in (".py", ".js", ".css")]
    naming = re.compile("association|subchannel", re.IGNORECASE)
    assert files and not [each.name for each in files if naming.search(each.read_text("utf-8"))]
