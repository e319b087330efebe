"""`fogran cache-replay`."""

from pathlib import Path
from typing import Annotated

import typer

from fogran.cli.options import Json, Plugins, loaded


def cache_replay(
    trace: Annotated[Path, typer.Argument(help="File of requests, one to a row.")],
    size: Annotated[int, typer.Option(min=1, max=10**9, help="Files that the cache holds.")],
    policy: Annotated[
        str, typer.Option(help="lru, lfu, fifo, rr, popular, random or a plug-in.")
    ] = "lru",
    column: Annotated[
        str | None, typer.Option(help="The column of file ids: its name, or its number from 1.")
    ] = None,
    count_column: Annotated[
        str | None, typer.Option(help="The column that says how many requests a row stands for.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed for policies that draw.")] = 0,
    as_json: Json = False,
    plugins: Plugins = None,
) -> None:
    """Replay a request trace through one cold cache, and count the hits."""
    import json

    import numpy as np

    from fogran.model.caches import CacheSetup, ranking, replay
    from fogran.plugins import lookup
    from fogran.scenario.readers.files import read_trace
    from fogran.streams import stream

    loaded(plugins)
    make = lookup("cache", policy)
    ids, counts = (int(c) if c and c.isdecimal() else c for c in (column, count_column))
    requests = read_trace(str(trace), ids, count_column=counts, ids_only=True)
    setup = CacheSetup(size, ranking(np.bincount(requests.rows)), stream(seed, "cache-replay"))
    hits = replay(make(setup), requests.rows)
    count, files = len(requests.rows), len(requests.labels)
    for note in requests.notes:
        typer.echo(note, err=True)
    if as_json:
        figures = {"requests": count, "files": files, "hits": hits, "hit_share": hits / count}
        typer.echo(json.dumps({"policy": policy, "size": size} | figures))
    else:
        typer.echo(
            f"{policy}, size {size:,}: {hits:,} hits in {count:,} requests "
            f"for {files:,} files ({hits / count:.2%})"
        )
