"""How slow or lossy the links must be before `shared-csi` is no better than silence."""

from collections.abc import Mapping, Sequence

from fogran.arrays import LEARNER
from fogran.experiments.evaluate import evaluate
from fogran.experiments.report import Column, Series, Table, lines
from fogran.experiments.report.document import Part
from fogran.experiments.reproduce._trades import PLANNER, SHARED_CSI, SILENT
from fogran.experiments.reproduce._verdict import sign
from fogran.experiments.sweep import Plan, Sweeper
from fogran.experiments.sweep.plan import Settings
from fogran.experiments.tables import Cell
from fogran.statistics import Estimate, estimate
from fogran.storage.folder import RunFolder

SWEPT = {
    Column("backhaul.delay_s", "link delay, ms", 1e3, 0): (0, 1e-3, 3e-3, 6e-3, 0.01, 0.015, 0.02),
    Column("backhaul.loss", "loss, %", 100, 0): (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7),
}
# One message serves all lanes, so few lanes make for many independent losses.
SCORED: Settings = {
    "train.lanes": 4,
    "train.steps": 80,
    "evaluation.snapshots": 320,
    "evaluation.check_snapshots": 2,
}
_CAPTION = (
    f"All are scored on the same snapshots and links, with 95% intervals over snapshots. {SILENT} "
    f"was trained once, on healthy links. {SHARED_CSI} votes as {PLANNER} while it lacks channels."
)


def silent_learner(sweeper: Sweeper) -> RunFolder:
    """With plenty of experience, as the strongest silent rival that learning gives."""
    (group,) = sweeper.run(
        Plan(name="overhead-silent", settings={"train.algorithm": SILENT}, seeds=1)
    )
    return group.runs[0]


def sweep(sweeper: Sweeper, silent: RunFolder, tiny: Settings | None) -> tuple[str, list[Part]]:
    """The verdict, and what it rests on. `tiny` are the settings of quick runs."""
    sentences: list[str] = []
    parts: list[Part] = []
    for swept, every_value in SWEPT.items():
        values = every_value[-1:] if tiny else every_value
        name = swept.key.partition(".")[2]
        plan = Plan(
            name=f"overhead-{name}",
            settings=(tiny or SCORED) | {"train.algorithm": SHARED_CSI},
            grid={swept.key: values},
            seeds=1,
        )
        points = {
            value: _scored(group.runs[0], silent, group.point)
            for value, group in zip(values, sweeper.run(plan), strict=True)
        }
        for rival in SILENT, PLANNER:
            leads = {value: point[f"over_{rival}"] for value, point in points.items()}
            sentences.append(crossing(swept, rival, leads))
        parts += _parts(name, swept, points, drawn=len(values) > 1)
    return f"Slow and lossy links, on 3 FAPs. {' '.join(sentences)}", parts


def crossing(swept: Column, rival: str, leads: Mapping[float, Estimate]) -> str:
    """`leads` are those of `shared-csi`, by rising values of the setting."""
    what, _, unit = swept.title.partition(", ")

    def from_on(*signs: int) -> str | None:
        """The least value from which every lead has one of these signs."""
        last_other = max((at for at, lead in leads.items() if sign(lead) not in signs), default=-1)
        return next((f"{swept.text(at)} {unit}" for at in leads if at > last_other), None)

    level, below, most = from_on(0, -1), from_on(-1), f"{swept.text(max(leads))} {unit}"
    if not level:
        return f"{SHARED_CSI} is still ahead of {rival} at a {what} of {most}."
    end = f"is below it from {below}" if below else f"is not clearly below it at {most}"
    return f"{SHARED_CSI} has no clear lead over {rival} from a {what} of {level}, and {end}."


def _scored(run: RunFolder, silent: RunFolder, links: Settings) -> dict[str, Estimate]:
    scores, dependence = run.scores(), run.dependence()
    ours = scores[LEARNER]["served"]
    rivals = {
        SILENT: evaluate(silent, settings=links, snapshots=len(ours)).measures["served"],
        PLANNER: scores[PLANNER]["served"],
    }
    leads = {f"over_{name}": ours - theirs for name, theirs in rivals.items()}
    figures = {SHARED_CSI: ours} | rivals | leads
    return {key: estimate(values, dependence) for key, values in figures.items()}


def _parts(
    name: str, swept: Column, points: Mapping[float, dict[str, Estimate]], drawn: bool
) -> Sequence[Part]:
    title = f"{SHARED_CSI} against {swept.title.partition(',')[0]}"
    keys = list(next(iter(points.values())))
    columns = [swept, *(Column(key, key.replace("over_", "lead over ")) for key in keys)]
    rows: list[dict[str, Cell]] = [{swept.key: value, **point} for value, point in points.items()]
    x = [value * swept.factor for value in points]
    series = [Series(key, x, [point[key] for point in points.values()]) for key in keys[:3]]
    chart = lines(f"served-against-{name}", title, series, swept.title, "UEs served", _CAPTION)
    return [*[chart] * drawn, Table(name, title, columns, rows, _CAPTION)]
