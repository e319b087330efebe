"""What the dashboard needs to know of a problem and of a finished run, as REST answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fogran.rest.answers import Cost, Measure, ProblemView
from fogran.runtime.curves import finite
from fogran.runtime.problem import Problem
from fogran.runtime.team import Team
from fogran.wire.ledger import TESTBED_TOPICS


def view_files(problem: Problem) -> dict[str, Path]:
    """The files of its dashboard view, by name. No other file is ever served."""
    paths = sorted(problem.dashboard.glob("*")) if problem.dashboard else ()
    return {path.name: path for path in paths if path.suffix in (".js", ".css")}


def problem_view(team: Team) -> ProblemView:
    board = team.problem.scoreboard.bounded_by(team.scenario)
    return ProblemView(
        measures=[
            Measure(
                key=column.key,
                heading=column.title,
                factor=column.factor,
                decimals=column.decimals,
                least=finite(column.bounds[0]),
                most=finite(column.bounds[1]),
            )
            for column in board.columns.values()
        ],
        central=sorted({*board.central, *team.problem.central(team.scenario)}),
        searches=["optimal", *board.policy_notes],
        strongest_rule=board.strongest_rule,
        policy_notes=dict(board.policy_notes),
        optimum_note=board.optimum_note,
        files=list(view_files(team.problem)),
    )


def costs(summary: Mapping[str, Any]) -> dict[str, Cost]:
    """Of training and of the final evaluation. A run from 0.2.0 counted only the first."""
    return {
        name: Cost(
            steps=part["steps"],
            topics={
                topic: traffic["wire_bytes"]
                for topic, traffic in part["traffic"].items()
                if topic not in TESTBED_TOPICS
            },
        )
        for name, part in (("training", summary), ("evaluation", summary.get("evaluation")))
        if part and "traffic" in part
    }
