"""A FAP's REST interface."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response

from fogran.fap.agent import FapAgent
from fogran.rest.answers import CacheView, FapView, ModelView, Observation, QValues, ReplayView
from fogran.runtime.hosting import Hosted


def routes(hosted: Hosted) -> APIRouter:
    router = APIRouter()

    @router.get("/node")
    def overview() -> FapView:
        with hosted.agent(FapAgent) as fap:
            return FapView(
                name=hosted.node.name,
                index=fap.index,
                steps=fap.steps,
                updates=fap.learner.updates,
                loss=fap.loss,
                exploration=fap.learner.exploration(fap.steps),
            )

    @router.get("/cache")
    def cache() -> CacheView:
        with hosted.agent(FapAgent) as fap:
            content = fap.scenario.content
            return CacheView(
                capacity=content.cache_size, policy=content.policy, **fap.cache.describe()
            )

    @router.get("/cache/{file}", response_class=Response)
    def cached_file(file: int) -> Response:
        """The cached bytes themselves."""
        with hosted.agent(FapAgent) as fap:
            content = fap.cache.content(file)
        if content is None:
            raise HTTPException(404, f"{hosted.node.name} does not hold file {file}")
        return Response(content, media_type="application/octet-stream")

    @router.get("/replay")
    def replay(samples: Annotated[int, Query(ge=0, le=1000)] = 3) -> ReplayView:
        with hosted.agent(FapAgent) as fap:
            summary = fap.learner.replay_summary(samples)
        received = {f"fap-{source}": count for source, count in summary["by_source"].items()}
        return ReplayView(
            size=summary["size"],
            capacity=summary["capacity"],
            own=received.pop(hosted.node.name, 0),
            received=received,
            samples=[each | {"source": f"fap-{each['source']}"} for each in summary["samples"]],
        )

    @router.get("/model")
    def model() -> ModelView:
        with hosted.agent(FapAgent) as fap:
            return ModelView(
                algorithm=fap.scenario.train.algorithm,
                updates=fap.learner.updates,
                features=list(fap.features),
                observation=None if fap.observation is None else fap.observation.tolist(),
                **fap.learner.describe(),
            )

    @router.post("/q-values")
    def q_values(given: Observation) -> QValues:
        with hosted.agent(FapAgent) as fap:
            if len(given.observation) != len(fap.features):
                counts = f"{len(fap.features)} values, not {len(given.observation)}"
                raise HTTPException(422, f"an observation has {counts}; GET model names them")
            observation = np.array([given.observation], np.float32)
            values = fap.learner.q_values(observation)[0]
            # A plug-in learner need not have a shortlist.
            has_choice = getattr(fap.learner, "has_choice", lambda _: [True])(observation)[0]
            actions = fap.learner.describe()["actions"]
        return QValues(
            actions=actions,
            q_values=values.tolist(),
            best=actions[int(values.argmax())],
            has_choice=bool(has_choice),
        )

    return router
