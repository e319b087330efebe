"""What exchanging experience costs on the backhaul, and what it buys."""

from collections.abc import Iterator, Sequence

from fogran.experiments.groups import COLUMNS, OVER_SEEDS, Group
from fogran.experiments.report import Chart, Column, Document, Series, Table, lines
from fogran.experiments.reproduce._recipes import PLENTIFUL, QUICK, SCARCE, exchange
from fogran.experiments.reproduce._trades import mean, scarce_trades, trade_rows, trade_table
from fogran.experiments.sweep import Plan, Sweeper
from fogran.experiments.sweep.plan import Settings
from fogran.experiments.tables import Cell

Parts = Iterator[str | Chart | Table]
SMALLEST = "int8+zstd"
MAIN = {
    "none": exchange("none"),
    "all, float32": exchange("all"),
    f"all, {SMALLEST}": exchange("all", SMALLEST),
}
SELECTIVE = {
    f"td-error {fraction:g}, {SMALLEST}": exchange("td-error", SMALLEST, fraction=fraction)
    for fraction in (0.25, 0.1)
}
OTHERS = {
    f"random 0.25, {SMALLEST}": exchange("random", SMALLEST, fraction=0.25),
    f"budget 20 kb/s, {SMALLEST}": exchange("budget", SMALLEST, budget_bps=20e3),
    **{f"weights, {codec}": exchange("weights", codec) for codec in (SMALLEST, "float32")},
    **{
        f"all, {codec}": exchange("all", codec)
        for codec in ("float32+zstd", "float16", "float16+zstd", "int8")
    },
}
CHECKS: Settings = {"evaluation.every_steps": 1280, "evaluation.check_snapshots": 200}
# Votes by a coin: the same files move whatever is exchanged.
COIN_VOTES: Settings = {
    "train.epsilon": [1, 1],
    "evaluation.snapshots": 2,
}


def reproduce(sweeper: Sweeper, quick: bool) -> Document:
    studies = scarce, scarce_with_fits, plentiful, scaling, impairments, queueing
    parts = [part for study in studies for part in study(sweeper, quick)]
    warning = ["These are quick runs, which are far too short to show anything."] * quick
    return Document("Experience exchange: its cost and its gain", [*warning, *parts])


def scarce(sweeper: Sweeper, quick: bool) -> Parts:
    sets = (MAIN | SELECTIVE, 10), (OTHERS, 3)
    yield from scarce_trades(_groups(sweeper, "scarce", _scarce(quick), sets, quick))


def scarce_with_fits(sweeper: Sweeper, quick: bool) -> Parts:
    settings = {key: value for key, value in _scarce(quick).items() if key != "train.fit_steps"}
    alone, float32, _ = MAIN.items()
    _, default = SELECTIVE.items()
    groups = _groups(sweeper, "fitted", settings, [(dict([alone, float32, default]), 10)], quick)
    yield trade_table("fitted", "Scarce experience, with early fits", groups, trade_rows(groups))


def plentiful(sweeper: Sweeper, quick: bool) -> Parts:
    alone, float32, smallest = MAIN.items()
    _, default = SELECTIVE.items()
    sets = (dict([alone, smallest]), 10), (dict([default]), 5), (dict([float32]), 3)
    groups = _groups(sweeper, "plentiful", _scarce(quick) if quick else PLENTIFUL, sets, quick)
    yield trade_table("plentiful", "Plentiful experience", groups, trade_rows(groups))


def scaling(sweeper: Sweeper, quick: bool) -> Parts:
    sizes = [2, 4] if quick else [2, 3, 4, 6, 8, 12, 16]
    plan = Plan(
        name="scaling",
        settings=(QUICK if quick else {"train.steps": 2560, "train.lanes": 64})
        | COIN_VOTES
        | exchange("all", SMALLEST),
        variants={shape: {"backhaul.topology": shape} for shape in ("mesh", "ring")},
        grid={"network.faps": sizes},
        seeds=1,
    )
    groups = {(group.variant, group.point["network.faps"]): group for group in sweeper.run(plan)}
    measured = [(shape, unit) for unit in ("tuples", "wire_bytes") for shape in plan.variants]
    rows = [
        {"faps": faps}
        | {
            f"paper_{key}": value
            for key, value in groups["mesh", faps].runs[0].summary["exchange"]["paper"].items()
        }
        | {
            f"{shape}_{unit}": mean(groups[shape, faps], f"{unit}_per_step")
            for shape, unit in measured
        }
        for faps in sizes
    ]
    names = {
        "paper_tuples_per_step": "J(J−1)",
        "mesh_tuples": "tuples, mesh",
        "ring_tuples": "tuples, ring",
        "paper_bytes_per_step": "bytes, the paper's reference",
        "mesh_wire_bytes": "wire bytes, mesh",
        "ring_wire_bytes": "wire bytes, ring",
    }
    caption = f"For each step, counted by the ledger; strategy all, codec {SMALLEST}."
    columns = [Column(key, name, decimals=0) for key, name in ({"faps": "FAPs, J"} | names).items()]
    yield Table("scaling", "Traffic against the number of FAPs", columns, rows, caption)
    series = [Series(name, sizes, [row[key] for row in rows]) for key, name in names.items()]
    title = "Bytes against the number of FAPs"
    yield lines(
        "bytes-against-faps", title, series[3:], "FAPs", "bytes a step", caption, log_y=True
    )


def impairments(sweeper: Sweeper, quick: bool) -> Parts:
    seeds, settings = 1 if quick else 3, _scarce(quick)
    (alone,) = sweeper.run(Plan(name="alone", settings=settings | MAIN["none"], seeds=seeds))
    for key, label, values in (
        ("loss", "chance that a message is lost", [0.0, 0.5, 0.8]),
        ("delay_s", "delay of each link, s", [0.0, 0.04, 0.12]),
    ):
        values = values[:2] if quick else values
        plan = Plan(
            name=key,
            settings=settings | exchange("all", SMALLEST),
            grid={f"backhaul.{key}": values},
            seeds=seeds,
        )
        groups = sweeper.run(plan).groups
        name, title = key.removesuffix("_s"), f"Scarce experience against {key.removesuffix('_s')}"
        rows: list[dict[str, Cell]] = [
            {
                key: value,
                "delivered_share": _delivered_share(group),
                "served": group.estimate("served"),
                "gain": group.gain_over(alone, "served"),
            }
            for value, group in zip(values, groups, strict=True)
        ]
        columns = (
            *(Column(key, label), Column("delivered_share", "tuples delivered, %", 100, 0)),
            *(COLUMNS["served"], Column("gain", "gain over none")),
        )
        span_s = groups[0].runs[0].summary["ticks"] * groups[0].runs[0].scenario.runtime.tick_s
        caption = f"Training spans {span_s:g} s of model time. {OVER_SEEDS}"
        yield Table(name, title, columns, rows, caption)
        served = [each.estimate("served") for each in groups]
        series = [Series(f"all, {SMALLEST}", values, served, COLUMNS["served"].bounds)]
        levels = {"none": mean(alone, "served")}
        yield lines(
            f"served-against-{name}", title, series, label, "UEs served", caption, levels=levels
        )


def queueing(sweeper: Sweeper, quick: bool) -> Parts:
    rates_bps = [100e6, 10e6] if quick else [100e6, 30e6, 10e6, 5e6]
    plan = Plan(
        name="queueing",
        settings={"train.steps": 1200 if quick else 8000, "train.lanes": 4}
        | COIN_VOTES
        | {"content.cache_size": 1},
        variants=MAIN,
        grid={"backhaul.rate_bps": rates_bps},
        seeds=1 if quick else 3,
    )
    groups = sweeper.run(plan).groups
    by_variant = {name: [each for each in groups if each.variant == name] for name in MAIN}
    waits = {name: _waits(alike, by_variant["none"]) for name, alike in by_variant.items()}
    yield Table(
        "queueing",
        "How long a UE's file waits in a backhaul queue",
        [
            Column("rate_bps", "link rate, Mb/s", 1e-6, 0),
            Column("none", "without exchange, ms", 1e3),
            *(Column(name, f"added by {name}, ms", 1e3) for name in list(MAIN)[1:]),
        ],
        [
            {"rate_bps": rate_bps} | {name: each[index] for name, each in waits.items()}
            for index, rate_bps in enumerate(rates_bps)
        ],
        "Files fetched from a peer in lane 0, with one file cached at each FAP. Votes are by a "
        f"coin, so the same files move in every column. {OVER_SEEDS}",
    )


def _groups(
    sweeper: Sweeper,
    name: str,
    settings: Settings,
    sets: Sequence[tuple[dict[str, Settings], int]],
    quick: bool,
) -> list[Group]:
    """Each set of variants has its own number of seeds."""
    plans = [
        Plan(name=f"{name}-{seeds}", settings=settings, variants=each, seeds=1 if quick else seeds)
        for each, seeds in sets
    ]
    return [group for plan in plans for group in sweeper.run(plan)]


def _scarce(quick: bool) -> Settings:
    return QUICK | {"evaluation.every_steps": 160} if quick else SCARCE | CHECKS


def _delivered_share(group: Group) -> Cell:
    totals = [run.summary["exchange"] for run in group.runs]
    delivered, sent = (
        sum(each[f"tuples_{end}"] for each in totals) for end in ("delivered", "sent")
    )
    return delivered / sent


def _waits(groups: Sequence[Group], alone: Sequence[Group]) -> list[Cell]:
    """Without exchange, the wait itself; with it, what it adds."""
    return [
        group.estimate("peer_queueing_s")
        if group is base
        else group.gain_over(base, "peer_queueing_s")
        for group, base in zip(groups, alone, strict=True)
    ]
