import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fogran.cli.main import app

ROOT = Path(__file__).parents[2]
SHORT = ["--set", "train.steps=1280", "--set", "train.lanes=16", "--set", "evaluation.snapshots=20"]


def blocks(language):
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # leave pytest's handlers in place
    return tmp_path


def test_the_commands_run_and_print_what_the_page_shows(checkout):
    seen = [(checkout / "examples" / name).read_text() for name in ("sites.csv", "backhaul.gml")]
    for command in "".join(blocks("sh")).splitlines():
        _, *arguments = shlex.split(command)
        result = CliRunner().invoke(app, arguments + SHORT * (arguments[0] == "run"))
        assert result.exit_code == 0, (command, result.output, result.exception)
        seen.append(result.output)
    everything = " ".join(" ".join(seen).split())
    for line in "".join(blocks("text")).splitlines():
        assert line.strip() in everything
    assert blocks("toml")[0] in (checkout / "examples" / "campus.toml").read_text()
    assert "campus" in (checkout / "runs/campus-report/report.html").read_text(encoding="utf-8")
