"""The plug-ins behind a run's figures."""

from typing import Any, get_args

from fogran.plugins.registry import Kind, origins


def provenance(scenario: Any) -> list[dict[str, str]]:
    """For a run's summary: the plug-ins behind its figures, each with its package or file."""
    named, listed = scenario.named_parts(), []
    for kind in get_args(Kind):
        for name, origin in origins(kind).items():
            if (
                kind == "policy"
                or (kind, name) in named
                or (kind, name) == ("problem", scenario.problem)
            ):
                source = origin.file.name if origin.file else str(origin)
                listed.append({"kind": kind, "name": name, "source": source})
    return listed
