"""A paper's figures from a sweep, read back from what is drawn."""

import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import fogran
from drawing import drawn, lines_of
from fogran.errors import InputError
from fogran.experiments.groups import Group
from fogran.experiments.report import Chart, Column, Document, Series, Table, lines
from fogran.experiments.report.compare import comparison
from fogran.experiments.report.fonts import families_for
from fogran.experiments.report.gather import gather
from fogran.experiments.sweep import Plan, Sweeper
from fogran.problems.association.policies.baselines import BASELINES
from fogran.storage.folder import RunFolder
from support import TINY

SIZES = [1, 3]
PLAN = Plan(
    settings=TINY
    | {
        "evaluation.snapshots": 20,
        "events": [{"kind": "down", "node": "fap-1", "tick": 12, "until": 24}],
    },
    variants={
        "alone": {"exchange.strategy": "none"},
        "whole": {},
        "packed": {"exchange.codec": "float32+zstd"},  # learns as `whole` does, for fewer bytes
    },
    grid={"content.cache_size": SIZES},
    seeds=2,
)
AWKWARD = ["=1+1", r"_a$\frac$ 5% {b} & # ~^", "[1] *", "東京 Москва Hà Nội ą", "W" * 90, "ε=0.1"]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    with Sweeper(tmp_path_factory.mktemp("sweep"), workers=1) as sweeper:
        return sweeper.run(PLAN)


@pytest.fixture(scope="module")
def document(sweep):
    return comparison(gather([sweep.folder]), ["delay_s"])


def parts(document, kind, name):
    return [part for part in document.parts if isinstance(part, kind) and part.name == name]


def mean(group, policy, measure):
    return np.mean([np.nanmean(run.scores()[policy][measure]) for run in group.runs])


def edited(group, **summary):
    """The group, as if its runs' summaries had said this too."""
    runs = [RunFolder(run.path) for run in group.runs]
    for run in runs:
        run.summary.update(summary)
    return Group(group.label, runs)


@pytest.mark.parametrize(("measure", "factor"), [("served", 1), ("delay_s", 1e3)])
def test_a_measure_is_drawn_against_a_setting_with_the_baselines(sweep, document, measure, factor):
    (chart,) = parts(document, Chart, f"{measure}-against-content.cache_size")
    points = lines_of(chart)
    for label, policy in ("alone", "learner"), ("planner", "planner"), ("max-snr", "max-snr"):
        groups = [sweep[f"alone, content.cache_size={size}"] for size in SIZES]
        expected = [factor * mean(group, policy, measure) for group in groups]
        assert points[label] == pytest.approx(np.transpose([SIZES, expected]))


def test_runs_that_differ_in_one_setting_need_no_grid(sweep):
    paths = [
        run.path
        for group in sweep
        if group.point[next(iter(PLAN.grid))] == 1
        for run in group.runs
        if group.variant != "alone"
    ]
    (chart,) = parts(comparison(gather(paths)), Chart, "served-against-exchange.codec")
    assert [label.get_text() for label in drawn(chart).get_xticklabels()] == [
        "float32",
        "float32+zstd",
    ]
    with pytest.raises(InputError, match=r"no measure 'delay'.*delay_s"):
        comparison(gather(paths), ["delay"])


def test_each_world_has_its_own_frontier(sweep, document):
    charts = parts(document, Chart, "served-against-bytes")
    for size, chart in zip(SIZES, charts, strict=True):
        points, alone, packed = (
            lines_of(chart),
            *(sweep[f"{name}, content.cache_size={size}"] for name in ("alone", "packed")),
        )
        cost = np.mean([run.summary["exchange"]["wire_bytes_per_step"] for run in packed.runs])
        expected = [
            (0, mean(alone, "learner", "served")),
            (cost, mean(packed, "learner", "served")),
        ]
        gains = expected[1][1] > expected[0][1]
        assert points["frontier"] == pytest.approx(np.array(expected[: 1 + gains]))
        (level,) = (line[0, 1] for label, line in points.items() if label.endswith("untrained"))
        assert level == pytest.approx(max(mean(alone, rule, "served") for rule in BASELINES))


def test_a_central_learner_is_marked_and_kept_off_the_frontier(sweep):
    alone, whole = (sweep[f"{name}, content.cache_size=1"] for name in ("alone", "whole"))
    scored = {"wire_bytes_per_step": 70, "traffic": {"loads": {"wire_bytes": 8400}}}
    groups = [edited(alone, central=["learner"]), edited(whole, evaluation=scored)]
    tables = {table.name: table for table in comparison(groups).tables}
    assert [row["variant"] for row in tables["frontier-of-bytes"].rows] == [whole.label]
    for name in "results", "overhead", "paired", "runs", "measures":
        assert any("(central)" in cell for row in tables[name].cells for cell in row), name
    assert tables["results"].cells[1][-1] == "70.0"
    assert tables["evaluation-traffic"].rows[1]["loads_bytes"]["mean"] == 8400


def test_distributions_agree_with_every_ues_own_values(sweep):
    group = sweep["alone, content.cache_size=1"]
    document = comparison([group])
    played = fogran.evaluate(rule := group.standings[0].baselines[0], group.runs[0].scenario).arrays
    served = played["association"].any(axis=1)
    for key, values in (
        ("ue_rate_bps", played["rate_bps"] * 1e-6),
        ("ue_delay_s", np.where(served, played["delay_s"] * 1e3, np.inf)),
    ):
        points = lines_of(*parts(document, Chart, f"distribution-{key}"))
        x, percent = points[rule].T
        for level in 1, 7, 12, 20, 1000:
            assert percent[x <= level][-1] == pytest.approx(
                100 * (values <= level).mean(), abs=0.11
            )
    reached = points[group.label][-1, 1]
    assert reached == pytest.approx(100 * mean(group, "learner", "served") / 6, abs=0.11)


def test_curves_show_events_and_agents_own_columns(sweep, document):
    axes = drawn(*parts(document, Chart, "training-served"))
    assert [(text.get_text(), text.xy[0]) for text in axes.texts] == [("fap-1 down", 48)]
    assert [(span.get_x(), span.get_width()) for span in axes.patches] == [(48, 48)]
    group = replace(sweep.groups[0])
    for rows in group.metrics:
        for row in rows:
            row["mean load"] = row["step"] / 2
    (points,) = lines_of(*parts(comparison([group]), Chart, "training-mean load")).values()
    assert points[:, 1] == pytest.approx(points[:, 0] / 2)


def test_a_table_holds_every_measure_of_every_policy(sweep, document):
    (table,) = parts(document, Table, "measures")
    policies = sweep.groups[0].runs[0].summary["policies"]
    shown = {column.key for column in table.columns if not column.csv_only}
    assert shown >= policies["learner"].keys()
    planners = [row["power_w"]["mean"] for row in table.rows if row["policy"] == "planner"]
    assert planners == pytest.approx(
        [mean(group, "planner", "power_w") for group in sweep.groups[:2]]
    )


def test_a_character_without_a_font_is_announced(tmp_path, caplog):
    # Matplotlib's own STIX fonts have the first, and hardly any font has the second, of Tangut.
    families, missing = families_for("aの\U00017000")
    assert len(families) > 1 and missing == {"\U00017000"}
    chart = lines("../a/b", "C", [Series("の\U00017000", [1], [1])], "x", "y")
    table = Table("t", "T", [Column("name")], [{"name": "é東"}])
    page = Document("D", [chart, table]).write(tmp_path).read_text()
    for text in page, caplog.text:
        assert "No installed font has \U00017000," in text
        assert "pdfLaTeX has no font for 東," in text
    assert families[1].replace(" ", "").encode() in (tmp_path / "figures/a-b.pdf").read_bytes()


def test_the_latex_compiles_and_fits_the_page(document, tmp_path):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("FOGRAN_TESTS") == "all" else pytest.skip)("needs pdflatex")
    letters = [chr(point) for point in (*range(0xA1, 0x180), *range(0x3B1, 0x3CA))]
    names = AWKWARD + ["".join(letters[start : start + 5]) for start in range(0, len(letters), 5)]
    columns = [Column("name"), *(Column("x", name) for name in AWKWARD * 2)]
    rows = [{"name": name, "x": {"mean": -1234.5, "ci95": 10}} for name in names]
    chart = parts(document, Chart, "served-against-content.cache_size")[0]
    awkward = Table("a b", AWKWARD[1], columns, rows, AWKWARD[3])
    Document(AWKWARD[1], [*document.tables, awkward, chart, AWKWARD[3]]).write(tmp_path)
    compiled = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "report.tex"],
        cwd=tmp_path,
        env=os.environ | {"TEXMFVAR": str(tmp_path / "fonts")},
        capture_output=True,
        timeout=300,
    )
    log = (tmp_path / "report.log").read_text(errors="replace")
    faults = ("! ", "Overfull", "Float too large", "Missing character")
    assert [line for line in log.splitlines() if any(fault in line for fault in faults)] == []
    assert compiled.returncode == 0
