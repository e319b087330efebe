"""The study of what a byte buys: the command with a user's agent, and the verdict's logic."""

import csv
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from fogran.cli.main import app
from fogran.columns import Column
from fogran.experiments.reproduce._links import crossing
from fogran.experiments.reproduce._trades import DEFAULT, EVERYTHING, SILENT, Method
from fogran.experiments.reproduce._verdict import verdict
from fogran.experiments.reproduce.overhead import BUILT_IN, QUICK, RING, THREE, _plans
from fogran.experiments.sweep import Results
from fogran.problems.association.agents.built_in import AGENTS
from fogran.runtime.problem import team_of
from support import kept_plugins

PLUGIN = """
import numpy as np
import fogran

@fogran.register("agent", "chatty")
class Chatty(fogran.Agent):
    def act(self, view):
        self.send(self.neighbours, "loads", {"load": view.load})
        return view.trial.feasible & (view.margin > 1)
"""


def reproduce(*arguments):
    return CliRunner().invoke(app, ["reproduce", *map(str, arguments)])


def rows_of(path, key):
    with path.open(newline="") as file:
        return {row[key]: row for row in csv.DictReader(file)}


def test_a_users_agent_is_compared_with_every_built_in_method(tmp_path):
    (plugin := tmp_path / "chatty.py").write_text(PLUGIN)
    yours = "--plugin", plugin, "--variant", "mine: train.algorithm=chatty"
    with kept_plugins():
        result = reproduce("overhead", "--quick", "--workers", 1, "--out", tmp_path, *yours)
    assert result.exit_code == 0, result.output
    assert "The default serves" in result.output and "no clear lead over planner" in result.output
    study = tmp_path / "overhead"
    rows = rows_of(study / "tables/three-methods.csv", "method")
    assert list(rows) == ["mine", *QUICK.methods]
    assert AGENTS.keys() - {"ma-ddqn"} <= rows.keys()
    for chart in "bytes", "decision-bytes":
        assert "mine" in (study / f"figures/three-served-against-{chart}.svg").read_text()

    def having(key):
        return {name for name, row in rows.items() if float(row[key])}

    assert having("decision_bytes") == {"shared-csi", "mine"}
    assert rows.keys() - having("once_bytes") == {SILENT, "ippo", "shared-csi", "planner"}
    for family in "DQN", "mixed DQN", "PPO":
        (updates,) = {row["updates"] for row in rows.values() if row["family"] == family}
        assert float(updates) > 0

    sweeps = {sweep.name: sweep.groups for sweep in Results.all_in(tmp_path)}
    summaries = {
        group.variant: group.runs[0].summary
        for name in ("overhead-three", "overhead-three-rules")
        for group in sweeps[name]
    }
    assert not any(summary["plugins"] for summary in summaries.values())
    scored = summaries["shared-csi"]["evaluation"]
    overtaken = next(
        row
        for row in csv.DictReader((study / "tables/three-overtaking.csv").read_text().splitlines())
        if (row["talker"], row["learner"]) == ("shared-csi", "fedavg")
    )
    spent = float(overtaken["decisions"]) * scored["wire_bytes"] / scored["steps"]
    assert spent == pytest.approx(summaries["fedavg"]["exchange"]["wire_bytes"])
    late = rows_of(study / "tables/delay_s.csv", "backhaul.delay_s")["0.02"]
    assert late["shared-csi_mean"] == late["planner_mean"]


@pytest.mark.parametrize("fog", [THREE, RING])
def test_at_full_size_every_row_can_run_and_the_learners_take_the_same_steps(fog):
    steps = {
        learns: {team_of(row.scenario(0)).prepared().train.steps for row in plan.rows()}
        for plan, learns in _plans(fog, BUILT_IN, "")
    }
    episode_steps = 64 * fog.settings.get("network.ues", 20)
    assert steps == {True: {20 * episode_steps}, False: {episode_steps}}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["overhead", "--variant", "mine: network.faps=2"], "cannot set network.faps"),
        (["overhead", "--variant", "mine: train.steps=9"], "cannot set train.steps"),
        (["overhead", "--variant", "fedavg: train.algorithm=fedavg"], "another name"),
        (["overhead", "--variant", "mine: train.algorithm=fedavgg"], "unknown algorithm"),
        (["overhead", "--plugin", __file__], "needs a row"),
        (["fran", "--variant", "mine: train.algorithm=fedavg"], "only the study overhead"),
    ],
)
def test_an_unfair_or_unknown_row_is_refused_before_any_run(arguments, cause, tmp_path):
    result = reproduce(*arguments, "--out", tmp_path)
    assert result.exit_code and cause in f"{result.output}{result.exception}"
    assert not list(tmp_path.iterdir())


@dataclass
class Finished:
    """As much of a run as a method's figures are read from."""

    summary: dict


def method(name, served, once_bytes, decision_bytes=0, family="DQN"):
    exchange = {"wire_bytes": once_bytes, "usable_tuples_sent_if_all": 1000}
    runs = [Finished({"seed": seed, "exchange": exchange}) for seed in range(len(served))]
    made = Method(name, runs, family=family, learns=len(served) > 1)
    common = {"decision_bytes_per_step": decision_bytes, "updates": 10}
    vars(made).update(figures=[common | {"served": each} for each in served], values_per_tuple=750)
    return made


def verdict_with(*others):
    methods = [
        method(SILENT, [7.0, 7.1, 7.3], 0),
        method(EVERYTHING, [8.0, 8.2, 8.2], 900_000),
        method(DEFAULT, [8.0, 8.1, 8.2], 60_000),
        *others,
    ]
    return " ".join(verdict({each.label: each for each in methods}))


def test_the_verdict_names_what_beats_the_default_and_only_that():
    alone = verdict_with()
    assert "No method clearly serves more" in alone and "not the best" not in alone
    assert "3.0 MB" in alone and alone.endswith(f"is {DEFAULT} (60 kB once, or 1/50 of that).")
    said = verdict_with(
        method("winner", [8.5, 8.6, 8.71], 10_000, family="PPO"),
        method("lucky", [9.5, 7.6, 8.2], 20_000),
        method("talker", [9.1], 5000, decision_bytes=30, family="rule"),
    )
    assert (
        "not the best choice. More UEs for fewer bytes: winner (a lead of 0.50 ± 0.01 UEs" in said
    )
    assert "do better: talker (a lead of 1.00 ± 0.25 UEs, for 30.0 bytes a decision" in said
    assert "after 2,000 decisions" in said and "cannot tell their UEs apart: lucky" in said
    assert "is winner (10 kB once, or 1/300 of that). In the DQN family it is lucky" in said


@pytest.mark.parametrize(
    ("means", "words"),
    [
        ([1, 1, 0.5], "still ahead of iddqn at a loss of 20 %"),
        ([1, 0.05, -0.05], "from a loss of 10 %, and is not clearly below it at 20 %"),
        ([0, 1, -1], "from a loss of 20 %, and is below it from 20 %"),
    ],
)
def test_a_crossing_is_where_the_lead_ends_for_good(means, words):
    leads = {at / 10: {"mean": mean, "ci95": 0.1} for at, mean in enumerate(means)}
    assert words in crossing(Column("backhaul.loss", "loss, %", 100, 0), SILENT, leads)
