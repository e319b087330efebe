"""The files that a finished run leaves."""

from typing import Any

from fogran import __version__
from fogran.arrays import Scores
from fogran.emulator.records import Records
from fogran.emulator.scoring import Scoring
from fogran.errors import FogranError
from fogran.plugins.needs import provenance
from fogran.runtime.problem import World
from fogran.runtime.schedule import Schedule
from fogran.runtime.team import EXTERNAL
from fogran.scenario.events import ExchangeEvent, replayed
from fogran.statistics import estimates, in_blocks
from fogran.storage.folder import RunFolder
from fogran.wire.overhead import Figures, overhead


def finish(
    folder: RunFolder, schedule: Schedule, world: World, scoring: Scoring, records: Records
) -> Scores:
    """Evaluate the trained policy, and write the results."""
    scenario, team, logbook = schedule.scenario, schedule.team, schedule.logbook
    weights = schedule.weights()
    _require_updates(schedule)
    scores, distributions, scored_traffic = scoring.evaluate()
    steps = schedule.tick * scenario.train.lanes
    traffic = overhead(schedule.transit.accounts(), schedule.tick * scenario.runtime.tick_s, steps)
    links, kinds = traffic.pop("links"), traffic.pop("kinds")
    happenings = schedule.timeline.happenings
    dependence = in_blocks(scenario.dependence(), scored_traffic["snapshots_sharing_luck"])
    summary: dict[str, Any] = {
        "scenario": scenario.name,
        "problem": scenario.problem,
        "algorithm": team.label(schedule.roster.outsiders),
        "outside_agents": schedule.roster.outsiders,
        "seed": scenario.seed,
        "release": __version__,
        "digest": schedule.digest(weights),
        "steps": steps,
        "ticks": schedule.tick,
        "train_wall_s": records.train_wall_s,
        "resumed_from_step": records.resumed_from_step,
        "damaged": any(each.origin == "real" for each in happenings),
        "events": [each.model_dump(mode="json", exclude_none=True) for each in happenings],
        "notes": [*world.notes, *_caveats(schedule)],
        **world.summary(scores, records.checks),
        "updates": min(logbook.updates[name] for name in team.agent_names),
        "updates_by_agent": logbook.updates,
        "plugins": provenance(scenario),
        "central": [name for name in team.problem.central(scenario) if name in scores],
        "exchange": traffic
        | {
            "usable_tuples_sent_if_all": logbook.usable_tuples,
            "paper": world.layout().get("paper"),
        },
        "traffic": kinds,
        "evaluation": scored_traffic,
        "policies": estimates(scores, dependence),
    }
    records.flush(durably=True)
    records.write_checks()
    folder.write_table("ledger.csv", [_flat(link) for link in links])
    replay = scenario.model_copy(update={"events": replayed(happenings)})
    folder.write_scenario("replay.toml", replay)
    folder.write_distributions(distributions)
    folder.write_results(weights, scores, summary)
    records.sealed = True
    return scores


def _require_updates(schedule: Schedule) -> None:
    """Faults, or a plug-in's own schedule, can still keep a learner from ever learning."""
    team, updates = schedule.team, schedule.logbook.updates
    excused = {*schedule.down, *schedule.roster.outsiders}
    playing = (name for name in team.agent_names if name not in excused)
    learners = (name for name in playing if team.classes[team.algorithms[name]].must_update)
    if idle := [name for name in learners if not updates[name]]:
        steps = schedule.tick * schedule.scenario.train.lanes
        raise FogranError(
            f"{', '.join(idle)} made no update in {steps:,} steps, and an untrained "
            "model is not scored; raise train.steps, or shorten the faults in `events`"
        )


def _caveats(schedule: Schedule) -> list[str]:
    notes = [
        f"{name} was down at the end, so every policy is scored without it."
        for name in sorted(schedule.down)
    ]
    notes += [
        f"{name} was played by the outside program {program!r}, and not by the scenario's "
        f"{schedule.team.algorithms[name]!r}."
        for name, program in schedule.roster.outsiders.items()
        if schedule.team.algorithms[name] != EXTERNAL
    ]
    if late := sum(event.tick >= schedule.tick for event in schedule.scenario.events):
        notes.append(
            f"{late} scripted event(s) come after training's {schedule.tick:,} ticks, "
            "and play no part in these results."
        )
    switches = (each.event for each in schedule.timeline.happenings)
    start = schedule.scenario.exchange_settings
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
