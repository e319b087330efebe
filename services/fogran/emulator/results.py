"""The files that a finished run leaves."""

from typing import Any

from fogran import __version__
from fogran.arrays import Scores
from fogran.emulator.records import Records
from fogran.errors import FogranError
from fogran.runtime.schedule import Schedule
from fogran.scenario.events import ExchangeEvent
from fogran.statistics import estimates
from fogran.storage.folder import RunFolder
from fogran.wire.overhead import Figures, overhead


def finish(folder: RunFolder, schedule: Schedule, records: Records) -> Scores:
    """Evaluate the trained policy, and write the results."""
    scenario, problem = schedule.scenario, schedule.problem
    weights = schedule.weights()
    scores = problem.evaluate(weights)
    steps = schedule.tick * scenario.train.lanes
    traffic = overhead(schedule.transit.accounts(), schedule.tick * scenario.runtime.tick_s, steps)
    links, kinds = traffic.pop("links"), traffic.pop("kinds")
    happenings = schedule.timeline.happenings
    summary: dict[str, Any] = {
        "scenario": scenario.name,
        "problem": scenario.problem,
        "seed": scenario.seed,
        "release": __version__,
        "digest": schedule.digest(weights),
        "steps": steps,
        "ticks": schedule.tick,
        "train_wall_s": records.train_wall_s,
        "resumed_from_step": records.resumed_from_step,
        "damaged": any(each.origin == "real" for each in happenings),
        "events": [each.model_dump(mode="json", exclude_none=True) for each in happenings],
        "notes": [*problem.notes, *_caveats(schedule)],
        **problem.summary(scores, records.checks),
        "exchange": traffic | {"paper": problem.layout().get("paper")},
        "traffic": kinds,
        "policies": estimates(scores, scenario.dependence()),
    }
    records.flush(durably=True)
    _require_updates(summary)
    records.write_checks()
    folder.write_table("ledger.csv", [_flat(link) for link in links])
    replay = scenario.model_copy(update={"events": tuple(each.event for each in happenings)})
    folder.write_scenario("replay.toml", replay)
    folder.write_results(weights, scores, summary)
    records.sealed = True
    return scores


def _require_updates(summary: dict[str, Any]) -> None:
    """Faults, or a plug-in's own schedule, can still keep a learner from ever learning."""
    if summary["updates"] == 0:
        idle = [name for name, updates in summary["updates_by_agent"].items() if not updates]
        raise FogranError(
            f"{', '.join(idle)} made no update in {summary['steps']:,} steps, and an untrained "
            "model is not scored; raise train.steps, shorten the faults in `events`, or let a "
            "plug-in's own `learn` count its `updates`"
        )


def _caveats(schedule: Schedule) -> list[str]:
    notes = [
        f"{name} was down at the end, so it is scored with the weights of its last checkpoint."
        for name in sorted(schedule.down)
    ]
    if late := sum(event.tick >= schedule.tick for event in schedule.scenario.events):
        notes.append(
            f"{late} scripted event(s) come after training's {schedule.tick:,} ticks, "
            "and play no part in these results."
        )
    switches = (each.event for each in schedule.timeline.happenings)
    start = schedule.problem.exchange
    if (
        start
        and start.strategy != "weights"
        and any(
            isinstance(event, ExchangeEvent) and event.strategy == "weights" for event in switches
        )
    ):
        notes.append(
            "`weights` was switched on during the run, so it averaged models that began apart. "
            "That sets learning back: judge it by a run that starts with it."
        )
    return notes


def _flat(link: Figures) -> Figures:
    flat: Figures = {}
    for key, value in link.items():
        if isinstance(value, dict):
            flat |= {
                f"{key.removesuffix('_by_cause')}_{cause}": count for cause, count in value.items()
            }
        else:
            flat[key] = value
    return flat
