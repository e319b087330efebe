"""What the closing table and the report say of a run: no rival left out, no figure out of range."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fogran
from drawing import drawn
from fogran.cli.display import show_results
from fogran.columns import NOT_NEGATIVE, SHARE, Column
from fogran.experiments.groups import Group
from fogran.experiments.report import Series, curve, dots, lines
from fogran.experiments.report.compare import comparison
from fogran.experiments.report.gather import gather
from fogran.problems.association.snapshots.source import SnapshotSource
from fogran.statistics import estimate
from fogran.storage.folder import RunFolder
from support import TINY, tiny

OLD_RUN = Path(__file__).parents[1] / "data/format-2/association/finished"
OTHER_PROBLEM = Path(__file__).with_name("other_problem.py")
EVENTS = [
    {"kind": "down", "node": "fap-1", "tick": 12, "until": 24},
    {"kind": "link", "source": 0, "target": 2, "up": False, "tick": 30},
    {"kind": "cloud-outage", "tick": 10_000},
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = {"network.ues": 14, "evaluation.snapshots": 40, "evaluation.optimum_snapshots": 2}
    return fogran.run(
        "default", TINY | settings | {"events": EVENTS}, out=tmp_path_factory.mktemp("run")
    )


def printed(run, capsys):
    show_results(run)
    return " ".join(capsys.readouterr().out.split())


def report_of(run):
    document = comparison(gather([run.path]))
    paragraphs = " ".join(part for part in document.parts if isinstance(part, str))
    return paragraphs, {table.name: table for table in document.tables}


def test_the_learner_is_compared_with_the_planner(run, capsys):
    served = {name: each["served"] for name, each in run.scores().items()}
    assert served["planner"].mean() > served["lookahead"].mean()
    gain = Column("").text(estimate(served["learner"] - served["planner"]))
    assert f"less the best untrained rule, planner: {gain}" in printed(run, capsys)
    assert report_of(run)[1]["paired"].rows[0]["against"] == "baseline: planner"


def test_a_run_that_never_met_the_planner_claims_no_lead_over_the_best(capsys):
    old = RunFolder(OLD_RUN)
    for text in printed(old, capsys), report_of(old)[0]:
        assert "planner, was not scored" in text
        assert "less the best" not in text


def test_a_share_of_the_optimum_comes_with_its_warning(run, capsys):
    tables = report_of(run)[1]
    for text in printed(run, capsys), tables["results"].caption, tables["paired"].caption:
        assert "not a score that voters can reach" in text


def test_scripted_faults_are_named_unless_they_came_after_training(run, capsys):
    paragraphs, tables = report_of(run)
    assert "Faults or changes" in paragraphs
    assert [cells[1:5] for cells in tables["events"].cells] == [
        ["fap-1 down", "scripted", "48", "96"],
        ["link 0–2 cut", "scripted", "120", "–"],
    ]
    assert "fap-1 down at step 48" in printed(run, capsys)


def test_request_hits_count_every_ue_whatever_the_policy():
    scenario = tiny({"content.cache_size": 1, "evaluation.snapshots": 20})
    given = SnapshotSource(scenario).evaluation(20)
    expected = [
        np.mean([holds[np.argmax(np.linalg.norm(channel[:, ue], axis=1)), ue] for ue in range(6)])
        for holds, channel in zip(given.holds, given.channel, strict=True)
    ]
    picky, central = (fogran.evaluate(name, scenario) for name in ("cache-greedy", "optimal"))
    assert np.nanmean(picky.measures["cache_hit_share"]) == 1 > np.mean(expected)
    for result in picky, central:
        assert result.measures["request_hit_share"] == pytest.approx(expected)


def test_an_interval_stops_at_its_measures_bounds():
    wide = {"mean": 0.75, "ci95": 1.0}
    assert Column("", factor=100, decimals=0, bounds=SHARE).text(wide) == "75 (0 to 100)"
    assert Column("", bounds=NOT_NEGATIVE).difference.text(wide) == "0.75 ± 1.00"
    for points in (3, 30):  # bars, and a band
        series = Series("", range(points), [wide] * points, SHARE)
        axes = drawn(lines("", "", [series], "", "", factor=100))
        assert axes.dataLim.intervaly.tolist() == [0, 100]
    assert drawn(dots("", "", {"a": wide}, "", bounds=SHARE)).dataLim.intervalx.tolist() == [0, 1]


def test_a_curve_of_ues_served_is_bounded_by_the_ues_and_the_antennas(run):
    assert curve(Group("", [run]), "served").bounds == (0, 12)


def test_a_plug_in_problem_gets_a_closing_table_and_a_report(tmp_path):
    def fogran_command(*arguments):
        command = [sys.executable, "-m", "fogran", *arguments, "--plugin", str(OTHER_PROBLEM)]
        return subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300)

    (tmp_path / "s.toml").write_text(
        'problem = "worst-off"\n[network]\nues = 2\nsubchannels = 2\n'
        '[train]\nalgorithm = "iql"\nsteps = 64\nlanes = 16\n'
        "[evaluation]\nsnapshots = 20\ncheck_snapshots = 4\noptimum_snapshots = 0\n"
    )
    closing = fogran_command("run", "s.toml", "--out", "run")
    fogran_command("report", "run")
    lowest = json.loads((tmp_path / "run/summary.json").read_text())["policies"]["learner"]
    shown = f"{lowest['min_rate_bps']['mean'] / 1e3:,.0f}"
    for text in closing, (tmp_path / "report/tables/results.md").read_text():
        assert "worst, kb/s" in text and shown in text
    assert "matched (central)" in closing
