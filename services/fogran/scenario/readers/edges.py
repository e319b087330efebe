"""Graphs that are written one link to a line."""

import math
import re

import networkx as nx

from fogran.scenario.readers.table import TextTable, find_table, key, numbers

SOURCE = ("source", "src", "from", "node1", "nodea")
TARGET = ("target", "dst", "dest", "destination", "to", "node2", "nodeb")
MAX_NODES = 10**6
_NODE = re.compile(r"\w[\w.:-]*")
_NUMBER = re.compile(r"[+-]?[\d.]+([eE][+-]?\d+)?")


def parse_edges(path: str, text: str) -> nx.MultiGraph:
    """Numbered nodes come in the order of their numbers. Raises ValueError for other text."""
    table = find_table(path, text, lambda keys: bool(keys & {*SOURCE} and keys & {*TARGET}))
    listed = _from_table(table) if table else _from_lines(text)
    graph = nx.MultiGraph()
    if all(node.isdecimal() for node in listed):
        graph.add_nodes_from(sorted(listed, key=int))
    graph.update(listed)
    return graph


def _from_table(table: TextTable) -> nx.MultiGraph:
    source, target, rate = (table.column(names) for names in (SOURCE, TARGET, ["ratebps"]))
    assert source is not None and target is not None
    graph = nx.MultiGraph()
    rows = list(table.rows())
    rates = [math.nan] * len(rows)
    if rate is not None:
        column, lines = [cells[rate] for _, cells in rows], [line for line, _ in rows]
        rates = numbers(table, rate, column, lines, "whole").tolist()
    for (line, cells), rate_bps in zip(rows, rates, strict=True):
        if not (cells[source] and cells[target]):
            raise ValueError(f"line {line} lacks one end of its link")
        values: dict[str, object] = {
            name: cell
            for name, cell in zip(table.header, cells, strict=True)
            if key(name) not in ("", "ratebps", *SOURCE, *TARGET)
        }
        if not math.isnan(rate_bps):
            values["rate_bps"] = rate_bps
        graph.add_edges_from([(cells[source], cells[target], None, values)])
    return graph


def _from_lines(text: str) -> nx.MultiGraph:
    """Two nodes, and then numbers or networkx's `{...}`. The first line may count the nodes."""
    rows = []
    for line, content in enumerate(text.splitlines(), start=1):
        plain, brace, values = content.partition("#")[0].partition("{")
        if cells := re.findall(r"[^\s,;]+", plain):
            rows.append((line, cells, brace + values))
    count = 0
    if rows and len(rows[0][1]) == 1 and rows[0][1][0].isdecimal():
        count = int(rows.pop(0)[1][0])
    if not rows:
        raise ValueError("it has no links")
    width = max(len(rows[-1][1]), 2)
    for line, cells, _ in rows:
        if len(cells) != width or not (
            all(map(_NODE.fullmatch, cells[:2])) and all(map(_NUMBER.fullmatch, cells[2:]))
        ):
            raise ValueError(f"line {line} is {' '.join(cells)!r:.60}")
    if 2 < width == len(rows) and all(
        cells[i] in ("0", "0.0") for i, (_, cells, _) in enumerate(rows)
    ):
        raise ValueError("it looks like an adjacency matrix")
    numbered = [all(map(str.isdecimal, cells[:2])) for _, cells, _ in rows]
    if not numbered[0] and any(numbered) and all(numbered[numbered.index(True) :]):
        raise ValueError(
            f"line {rows[0][0]} looks like a heading; head the ends `source` and `target`"
        )
    graph = nx.parse_edgelist(
        (" ".join([*cells, values]) for _, cells, values in rows),
        create_using=nx.MultiGraph,
        data=[(f"column {column + 1}", float) for column in range(2, width)] or True,
    )
    if count and count != len(graph):
        _add_lone_nodes(graph, count)
    return graph


def _add_lone_nodes(graph: nx.MultiGraph, count: int) -> None:
    first = 0 if "0" in graph or str(count) not in graph else 1
    nodes = [str(node) for node in range(first, first + min(count, MAX_NODES))]
    if count > MAX_NODES or not set(graph) <= set(nodes):
        raise ValueError(
            f"its first line counts {count:,} nodes, but its links name {len(graph):,}"
        )
    graph.add_nodes_from(nodes)
