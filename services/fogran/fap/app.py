"""The REST interface of a node that hosts an agent: a FAP, a UE or a hub."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response

from fogran.fap.modules import modules_of
from fogran.fap.views import lane_zero
from fogran.problems.association.cache import Cache
from fogran.rest.answers import (
    CacheView,
    FapView,
    ModelView,
    ModuleView,
    NodeView,
    Observation,
    QValues,
    ReplayView,
)
from fogran.runtime.hosted import Hosted
from fogran.runtime.seat import Seat
from fogran.runtime.tensors import layer_widths


def routes(hosted: Hosted) -> APIRouter:
    router, name = APIRouter(), hosted.node.name

    def offered(seat: Seat, method: str, what: str) -> Any:
        if not hasattr(seat.agent, method):
            raise HTTPException(404, f"{name} runs {seat.algorithm!r}, which has no {what}")
        return getattr(seat.agent, method)

    def cache_of(seat: Seat) -> Cache:
        if not isinstance(seat.store, Cache):
            raise HTTPException(404, f"{name} has no cache")
        return seat.store

    @router.get("/node")
    def overview() -> FapView:
        with hosted.seat() as seat:
            return FapView(
                name=name,
                index=0 if name == seat.context.hub else seat.context.index,
                steps=seat.steps,
                updates=seat.agent.updates,
                loss=seat.latest.get("loss"),
                exploration=seat.latest.get("exploration"),
            )

    @router.get("/view")
    def view(most: Annotated[int | None, Query(ge=0, le=10**9)] = None) -> NodeView:
        with hosted.seat() as seat:
            context = seat.context
            laneless = context.team.problem.laneless
            return NodeView(arrays=lane_zero(seat.view, context.lanes, laneless, most))

    @router.get("/modules")
    def modules() -> list[ModuleView]:
        with hosted.seat() as seat:
            return modules_of(seat.agent)

    @router.get("/cache")
    def cache() -> CacheView:
        with hosted.seat() as seat:
            described, content = cache_of(seat).describe(), seat.context.scenario.content
            return CacheView(capacity=content.cache_size, policy=content.policy, **described)

    @router.get("/cache/{file}", response_class=Response)
    def cached_file(file: int) -> Response:
        """The cached bytes themselves."""
        with hosted.seat() as seat:
            content = cache_of(seat).content(file)
        if content is None:
            raise HTTPException(404, f"{name} does not hold file {file}")
        return Response(content, media_type="application/octet-stream")

    @router.get("/replay")
    def replay(samples: Annotated[int, Query(ge=0, le=1000)] = 3) -> ReplayView:
        with hosted.seat() as seat:
            summary = offered(seat, "replay_summary", "replay buffer")(samples)
            nodes = seat.context.team.names
        received = {nodes[source]: count for source, count in summary["by_source"].items()}
        return ReplayView(
            size=summary["size"],
            capacity=summary["capacity"],
            own=received.pop(name, 0),
            received=received,
            samples=[each | {"source": nodes[each["source"]]} for each in summary["samples"]],
        )

    @router.get("/model")
    def model() -> ModelView:
        with hosted.seat() as seat:
            agent: Any = seat.agent
            modules = list(agent.held_modules().values())
            flat = hasattr(agent, "input_names")
            seen = agent.observation_of(seat.view)[0] if flat and seat.view is not None else None
            usual = {
                "layers": layer_widths(modules[0]) if modules else [],
                "parameters": sum(each.size for each in agent.weights().values()),
                "actions": [],
            }
            return ModelView(
                algorithm=seat.algorithm,
                updates=agent.updates,
                features=agent.input_names() if flat else [],
                observation=None if seen is None else seen.tolist(),
                **(usual | agent.describe()),
            )

    @router.post("/q-values")
    def q_values(given: Observation) -> QValues:
        with hosted.seat() as seat:
            count = len(offered(seat, "input_names", "flat observation")())
            if len(given.observation) != count:
                counts = f"{count} values, not {len(given.observation)}"
                raise HTTPException(422, f"an observation has {counts}; GET model names them")
            observation = np.array(given.observation, np.float32)
            actions, values, has_choice = offered(seat, "values_of", "Q-values")(observation)
        best = actions[int(values.argmax())]
        return QValues(actions=actions, q_values=values.tolist(), best=best, has_choice=has_choice)

    return router
