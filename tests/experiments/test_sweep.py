import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from fogran.cli.main import app
from fogran.errors import InputError
from fogran.experiments.report.compare import comparison
from fogran.experiments.report.gather import gather
from fogran.experiments.sweep import Plan, Sweeper
from fogran.experiments.sweep.sweeper import SweepFailed
from support import TINY

FAULTS = Path(__file__).with_name("faults.py")
# Without fits, which would lead every seed of so small a world to the same votes.
SETTINGS = TINY | {"evaluation.snapshots": 30, "evaluation.every_steps": 120, "train.fit_steps": 0}
PLAN = Plan(settings=SETTINGS, grid={"exchange.strategy": ["none", "all"]}, seeds=3)


@pytest.fixture(scope="module")
def sweeper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAULT_MARKS", str(folder))
        with Sweeper(folder, workers=1, plugins=[FAULTS]) as sweeper:
            yield sweeper


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def digests(group):
    return [run.summary["digest"] for run in group.runs]


def half_width(values):
    return stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)


def served(group):
    """[seeds, snapshots]"""
    return np.array([run.scores()["learner"]["served"] for run in group.runs])


def tables_of(*paths):
    return {table.name: table for table in comparison(gather(paths)).tables}


def test_the_table_has_students_interval_over_seeds(sweeper):
    results = sweeper.run(PLAN)
    for row, group in zip(rows_of(results.table_path), results, strict=True):
        means = served(group).mean(axis=1)
        assert [run.scenario.seed for run in group.runs] == [0, 1, 2]
        assert row["exchange.strategy"] == group.runs[0].scenario.exchange.strategy
        assert float(row["served_mean"]) == pytest.approx(means.mean())
        assert float(row["served_ci95"]) == pytest.approx(half_width(means))
        assert half_width(means) > 0


def test_finished_runs_are_kept_across_plans_and_broken_ones_are_made_again(sweeper):
    group = sweeper.run(PLAN)["exchange.strategy=all"]
    before = digests(group)
    kept, unfinished, half_made = (run.path for run in group.runs)
    written_ns = (kept / "summary.json").stat().st_mtime_ns
    (unfinished / "summary.json").unlink()
    (half_made / "run.json").unlink()
    (again,) = sweeper.run(Plan(name="other", settings=SETTINGS))
    assert digests(again) == before
    assert again.runs[0].path == kept
    assert (kept / "summary.json").stat().st_mtime_ns == written_ns


@pytest.mark.parametrize("name", ["summary.json", "scores.npz", "metrics.csv", "run.json"])
def test_a_damaged_run_is_set_aside_and_made_again(sweeper, name):
    plan = Plan(name="damaged", settings=SETTINGS, seeds=1)
    (group,) = sweeper.run(plan)
    before, path = digests(group), group.runs[0].path
    truncated = (path / name).read_bytes()[:100]
    (path / name).write_bytes(truncated)
    assert digests(sweeper.run(plan).groups[0]) == before
    assert truncated in [each.read_bytes() for each in sweeper.out.glob(f"damaged/*/{name}")]


def test_a_row_that_would_not_learn_is_refused_before_any_run(tmp_path):
    plan = Plan(settings=SETTINGS, grid={"train.lanes": [4, 64]})
    with pytest.raises(InputError, match=r"train.lanes=64: this run would make no update"):
        Sweeper(tmp_path / "out").run(plan)
    assert not (tmp_path / "out").exists()


def test_a_killed_worker_changes_nothing(sweeper):
    plan = Plan(name="killed", settings=SETTINGS | {"exchange.strategy": "dies-once"})
    (group,) = sweeper.run(plan)
    assert (sweeper.out / "died").exists()
    assert digests(group) == digests(sweeper.run(PLAN)["exchange.strategy=all"])


def test_a_failing_run_is_named_and_the_others_finish(sweeper):
    grid = {"exchange.strategy": ["raises", "none"]}
    with pytest.raises(SweepFailed, match=r"(?s)strategy=raises, seed 0.*no luck") as failure:
        sweeper.run(Plan(name="failing", settings=SETTINGS, grid=grid, seeds=1))
    assert [row["seeds"] for row in rows_of(failure.value.results.table_path)] == ["0", "1"]


def test_an_edited_plug_in_does_not_inherit_the_old_runs(sweeper, tmp_path):
    class Counted(Exception):
        pass

    def finished_runs(plugin):
        def stop(name, done, runs):
            raise Counted(done)

        with pytest.raises(Counted) as counted:
            Sweeper(sweeper.out, plugins=[plugin], progress=stop).run(PLAN)
        return counted.value.args[0]

    sweeper.run(PLAN)
    copy = Path(shutil.copy(FAULTS, tmp_path))
    assert finished_runs(copy) == 6
    copy.write_text(FAULTS.read_text() + "# edited")
    assert finished_runs(copy) == 0


def test_the_report_pairs_runs_only_on_the_same_snapshots(sweeper):
    alone, sharing = sweeper.run(PLAN)
    (elsewhere,) = sweeper.run(
        Plan(name="far", settings=SETTINGS | {"evaluation.seed": 1}, seeds=1)
    )
    tables = tables_of(*(run.path for group in (alone, sharing, elsewhere) for run in group.runs))
    assert [row["seeds"] for row in tables["results"].rows] == [3, 3, 1]
    assert tables["settings"].headings == ["variant", "evaluation.seed", "exchange.strategy"]
    (pair,) = (row for row in tables["paired"].rows if not row["against"].startswith("baseline"))
    gains = served(sharing) - served(alone)
    assert gains.any()
    for key, axis in (("over_snapshots", 0), ("over_seeds", 1)):
        assert pair[key]["mean"] == pytest.approx(gains.mean())
        assert pair[key]["ci95"] == pytest.approx(half_width(gains.mean(axis=axis)))


def test_a_copy_of_a_run_is_not_taken_for_another_seed(sweeper, tmp_path):
    run = sweeper.run(PLAN).groups[0].runs[0]
    for name in "ab":
        shutil.copytree(run.path, tmp_path / name)
    assert [(group.label, len(group.runs)) for group in gather([tmp_path])] == [("a", 1), ("b", 1)]
    (tmp_path / "b" / "summary.json").unlink()
    with pytest.raises(InputError, match="has not finished"):
        gather([tmp_path])


def test_the_subchannel_problem_is_swept_and_reported(sweeper, tmp_path):
    settings = {"train.steps": 64, "train.lanes": 16, "evaluation.snapshots": 20}
    settings |= {"train.algorithm": "iql", "evaluation.optimum_snapshots": 0}
    results = sweeper.run(Plan(name="ues", scenario="qtran-5x5", settings=settings, seeds=2))
    (row,), runs = rows_of(results.table_path), results.groups[0].runs
    rates_bps = [run.summary["mean_rate_bps"] for run in runs]
    assert float(row["mean_rate_bps_mean"]) == pytest.approx(np.mean(rates_bps))
    mixed = tables_of(runs[0].path, sweeper.run(PLAN).groups[0].runs[0].path)
    assert {"subchannels-paired", "association-paired"} <= mixed.keys()

    paths = [str(run.path) for run in runs]
    assert CliRunner().invoke(app, ["report", *paths, "--out", str(tmp_path)]).exit_code == 0
    links = re.findall(r'(?:src|href)="([^"]*)"', (tmp_path / "report.html").read_text())
    assert links and all(link.startswith(("data:", "#")) for link in links)
    assert (tmp_path / "figures/training-success.pdf").exists()
    assert (tmp_path / "tables/paired.tex").exists()
