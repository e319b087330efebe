"""A problem that fogran has never heard of, from one file."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import fogran
from api.stopping import assert_same_run, stopped
from fogran.cli.main import app

GUESSING = Path(__file__).parents[1] / "plugins/guessing.py"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "guessing.toml"
    path.write_text('problem = "guessing"\n[evaluation]\nsnapshots = 150\ncheck_snapshots = 4\n')
    return path


def command(*arguments):
    arguments = [*map(str, arguments), "--plugin", str(GUESSING)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_it_trains_beside_its_baseline_and_resumes_as_processes(file, tmp_path):
    table = command("run", file, "--out", tmp_path / "run")
    assert "right, %" in table and "always-zero" in table
    run = fogran.load_run(tmp_path / "run")
    assert run.scores()["learner"]["right"].mean() == 1
    assert run.scores()["always-zero"]["right"].mean() == pytest.approx(1 / 3, abs=0.1)
    assert json.loads(command("eval", run.path, "--json"))["right_mean"] == 1
    baseline = fogran.evaluate("always-zero", file).measures["right"]
    assert baseline.tolist() == run.scores()["always-zero"]["right"].tolist()

    broken = stopped(tmp_path / "broken", run.scenario, 7)
    assert_same_run(fogran.resume(broken, mode="processes"), run)


def test_it_is_swept_and_reported(file, tmp_path):
    out = tmp_path / "sweep"
    grid = {"players": [1, 3]}
    results = fogran.sweep(file, out=out, grid=grid, seeds=2, workers=1, plugins=GUESSING)
    assert [group.runs[0].scenario.players for group in results] == [1, 3]
    assert "right" in results.table_path.read_text()
    page = fogran.report(out, out=tmp_path / "report").read_text()
    assert "right, %" in page and "always-zero" in page
