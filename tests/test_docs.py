import re
from pathlib import Path

import pytest
from docs.generate_settings import PAGE, page

import fogran
from fogran.runtime.problem import team_of
from fogran.scenario.load import load
from support import tiny

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_settings_page_is_current_and_explains_every_key():
    assert PAGE.read_text("utf-8") == page(), "run `python docs/generate_settings.py`"
    assert "| None |" not in page()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", path.read_text("utf-8")
    ):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("name", ["backhaul.md", "faults.md", "runs.md"])
def test_the_scenarios_on_a_page_can_start(name, tmp_path):
    (text,) = re.findall(r"(?s)```toml\n(.*?)```", (ROOT / "docs" / name).read_text("utf-8"))
    (tmp_path / "example.toml").write_text(text)
    assert team_of(load(tmp_path / "example.toml")).links


def test_the_agents_page_names_every_member_of_a_view_and_its_code_runs(tmp_path):
    text = (ROOT / "docs/agents.md").read_text("utf-8")
    members = {*dir(fogran.View), *fogran.View.__annotations__} - {"features", "memo"}
    assert not [name for name in members if name[0] != "_" and not re.search(rf"`{name}\b", text)]
    (tmp_path / "page.py").write_text("\n".join(re.findall(r"(?s)```python\n(.*?)```", text)))
    scenario = tiny({"train.algorithm": ["gossip", "asks-the-hub", "gossip"], "train.steps": 24})
    run = fogran.run(scenario, out=tmp_path / "run", plugins=tmp_path / "page.py")
    assert run.summary["traffic"]["answers"]["messages_delivered"]
