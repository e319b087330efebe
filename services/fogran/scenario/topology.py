"""Which FAPs are linked, and how good each link is."""

from dataclasses import dataclass
from itertools import chain, combinations, islice
from pathlib import Path

from fogran.errors import InputError, suggestion
from fogran.scenario.backhaul import TOPOLOGIES, BackhaulSettings, Link, LinkQuality, Links
from fogran.scenario.readers.text import counted, some


@dataclass(frozen=True)
class Topology:
    faps: int  # fewer than asked for if the graph has fewer nodes
    rates_bps: dict[tuple[int, int], float | None]  # one direction of each link; None if not given
    labels: list[str] | None
    notes: list[str]


def backhaul_links(settings: BackhaulSettings, faps: int) -> Links:
    """Both directions of every link, in (source, target) order, with `backhaul.links` applied."""
    topology = load_topology(settings, faps)
    if topology.faps < faps:
        raise InputError(
            f"{settings.topology} has {counted(topology.faps, 'node')} for {faps} FAPs"
        )
    usual = Link(**settings.model_dump(include=set(LinkQuality.model_fields)))
    links: Links = {}
    for (one, other), rate in topology.rates_bps.items():
        link = usual.model_copy(update={"rate_bps": rate}) if rate else usual
        links[one, other] = links[other, one] = link
    for change in settings.links:
        try:
            links = change.applied(links)
        except ValueError as error:
            raise InputError(f"backhaul.links: {error}") from None
    return dict(sorted(links.items()))


def load_topology(settings: BackhaulSettings, faps: int | None) -> Topology:
    """`faps` of None takes every node of a graph file."""
    if settings.topology in TOPOLOGIES:
        assert faps is not None
        return Topology(faps, dict.fromkeys(_pairs(settings, faps)), None, [])
    path = Path(settings.topology)
    if not path.suffix and not path.exists():
        raise InputError(f"unknown topology {path.name!r}; {suggestion(path.name, TOPOLOGIES)}")
    return _from_graph(path, faps)


def _pairs(settings: BackhaulSettings, faps: int) -> list[tuple[int, int]]:
    match settings.topology:
        case "mesh":
            return list(combinations(range(faps), 2))
        case "line":
            return [(fap, fap + 1) for fap in range(faps - 1)]
        case "star":
            return [(0, fap) for fap in range(1, faps)]
    reach = min(settings.ring_neighbours, faps) // 2
    return [(fap, (fap + step) % faps) for fap in range(faps) for step in range(1, reach + 1)]


def _from_graph(path: Path, faps: int | None) -> Topology:
    import networkx as nx

    from fogran.scenario.readers.graph import read_graph

    file = read_graph(str(path))
    whole = file.graph
    # Breadth first from the best-linked node, so that a part of the graph is still connected.
    components = sorted(nx.connected_components(whole), key=len, reverse=True)
    hubs = (max(sorted(component), key=whole.degree) for component in components)
    layers = chain.from_iterable(nx.bfs_layers(whole, hub) for hub in hubs)
    taken = sorted(islice(chain.from_iterable(map(sorted, layers)), faps))
    graph = nx.relabel_nodes(whole.subgraph(taken), {node: fap for fap, node in enumerate(taken)})
    labels = [graph.nodes[fap]["label"] for fap in range(len(taken))]
    rates = {(one, other): rate for one, other, rate in graph.edges(data="rate_bps")}

    which = "each node is a FAP"
    if len(taken) < len(whole):
        which = f"took the {len(taken)} of {len(whole):,} nodes nearest to the best-linked one"
    listed = some([f"fap-{fap} is {label}" for fap, label in enumerate(labels)], 12)
    stated = sum(rate is not None for rate in rates.values())
    notes = [
        f"{which}, in file order: {listed}",
        "it gives links only; the FAPs stand on the radio layout, whatever its coordinates",
        f"{counted(len(rates), 'link')}, {stated:,} with a speed; others get backhaul.rate_bps",
    ]
    if file.unread:
        notes.append(f"left {some(file.unread)} of links unread; a speed is named `rate_bps`")
    if file.parallel or file.loops:
        notes.append(
            f"merged {counted(file.parallel, 'parallel link')}, keeping the fastest, "
            f"and left out {counted(file.loops, 'loop')}"
        )
    if (pieces := nx.number_connected_components(graph)) > 1:
        notes.append(f"{pieces} separate components, which share neither files nor experience")
    return Topology(len(taken), rates, labels, [f"{path.name}: {note}." for note in notes])
