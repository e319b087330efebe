"""Backhaul graphs from GML, GraphML, node-link JSON or a list of edges."""

import json
import re
import warnings
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx

from fogran.errors import InputError
from fogran.scenario.readers.edges import parse_edges
from fogran.scenario.readers.table import key
from fogran.scenario.readers.text import read_text

LIMIT_MIB = 16
FORMATS = "GML, GraphML, node-link JSON and edge lists"
_SPEEDS = ("ratebps", "linkspeedraw", "linkspeed", "linkspeedunits")
_PREFIXES = {"": 1.0, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}


@dataclass(frozen=True)
class GraphFile:
    graph: nx.Graph  # nodes 0, 1, ... in file order with a `label`; links with `rate_bps` or None
    parallel: int  # links merged into another between the same nodes
    loops: int  # links from a node to itself, left out
    unread: list[str]  # what links without a rate have instead


def read_graph(path: str) -> GraphFile:
    raw = _parse(path, read_text(path, LIMIT_MIB, FORMATS))
    if not raw:
        raise InputError(f"{path} has no nodes")
    number = {node: index for index, node in enumerate(raw)}
    graph = nx.Graph()
    for node, values in raw.nodes(data=True):
        named = {key(name): value for name, value in values.items()}
        label = str(named.get("label") or named.get("name") or node)
        graph.add_node(number[node], label="".join(filter(str.isprintable, label[:80])).strip())
    loops, unread = nx.number_of_selfloops(raw), set[str]()
    for source, target, values in raw.edges(data=True):
        if source != target:
            ends = number[source], number[target]
            values = raw.graph.get("edge_default", {}) | values
            rate = _rate_bps(values, f"{path}, the link from {source} to {target}")
            if rate is None:
                unread.update(str(name) for name in values if key(name) not in (*_SPEEDS, "id"))
            known = graph.get_edge_data(*ends, default={}).get("rate_bps")
            graph.add_edge(*ends, rate_bps=max(filter(None, (rate, known)), default=None))
    parallel = raw.number_of_edges() - loops - graph.number_of_edges()
    return GraphFile(graph, parallel, loops, sorted(unread))


def _parse(path: str, text: str) -> nx.MultiGraph:
    start = text.lstrip()[0]
    try:
        with warnings.catch_warnings(action="ignore"):  # about ports, untyped keys and defaults
            if start == "<":
                kind = "valid GraphML"
                return _parse_graphml(text.lstrip())
            if start in "{[":
                kind = "valid node-link JSON"
                return _parse_node_link(text)
            if re.search(r"(^|\s)graph\s*\[", text):
                kind = "valid GML"
                return _parse_gml(text)
            kind = "an edge list"
            return parse_edges(path, text)
    except InputError:
        raise
    except (
        *(nx.NetworkXError, ParseError, RecursionError),
        *(ValueError, LookupError, TypeError, AttributeError),  # from networkx, on odd structure
    ) as error:
        cause = " ".join(str(error).split())[:160]
        cause = f"{cause} is missing" if isinstance(error, KeyError) else cause
        raise InputError(f"{path} is not {kind}: {cause}; fogran reads {FORMATS}") from None


def _parse_graphml(text: str) -> nx.MultiGraph:
    if "<!ENTITY" in text:
        raise ValueError("it defines XML entities")
    return nx.parse_graphml(text, force_multigraph=True)


def _parse_gml(text: str) -> nx.MultiGraph:
    # The Zoo's files have parallel links but do not say so, and networkx refuses that.
    text = re.sub(r"(?m)^\s*?multigraph +0\b", "", text)
    text = re.sub(r"(?m)(^|[ \t])graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    # networkx reads 1e9 as the number 1 followed by a key, and needs 1.0e9.
    text = re.sub(r"(?<=[ \t])(\d+)(?=[eE][+-]?\d+\s)", r"\1.0", text)
    return nx.parse_gml(text, label=None)


def _parse_node_link(text: str) -> nx.MultiGraph:
    data = json.loads(text)
    if not isinstance(data, dict) or "nodes" not in data:
        raise ValueError("it has no `nodes`")
    # Releases of networkx, and so their files, differ in which of the two names they use.
    links = data["links"] if "links" in data else data["edges"]
    graph = nx.node_link_graph(data | {"multigraph": True, "links": links, "edges": links})
    if len(graph) != len(data["nodes"]):
        raise ValueError("a link names a node that is not listed, or two nodes share an id")
    return graph


def _rate_bps(values: dict[str, Any], place: str) -> float | None:
    named = {key(name): value for name, value in values.items() if value != ""}
    speed, prefix = named.get("ratebps", named.get("linkspeedraw")), ""
    if speed is None and "linkspeedunits" in named:
        speed, prefix = named.get("linkspeed"), str(named["linkspeedunits"])[0].upper()
    if speed is None:
        return None
    try:
        rate = float(speed) * _PREFIXES[prefix]
    except (ValueError, TypeError, KeyError, OverflowError):
        raise InputError(f"{place}: speed {speed!r:.40} {prefix} is not a number") from None
    if rate and not 1 <= rate <= 1e15:
        raise InputError(f"{place}: speed {rate:g} b/s must be from 1 to 1e15")
    return rate or None  # 0 stands for an unknown speed
