"""A UE's REST interface."""

import numpy as np
from fastapi import APIRouter, HTTPException

from fogran.problems.subchannels.agents.heads import action_name
from fogran.problems.subchannels.agents.schedules import epsilon
from fogran.problems.subchannels.cell import feature_names
from fogran.rest.answers import FapView, ModelView, Observation, QValues
from fogran.runtime.hosting import Hosted
from fogran.ue.agent import UeAgent


def routes(hosted: Hosted) -> APIRouter:
    router = APIRouter()

    @router.get("/node")
    def overview() -> FapView:
        with hosted.agent(UeAgent) as ue:
            updates = ue.learner.optimiser.steps
            return FapView(
                name=hosted.node.name,
                index=ue.index,
                steps=updates * ue.scenario.train.lanes,
                updates=updates,
                loss=ue.loss,
                exploration=epsilon(ue.scenario, hosted.node.tick),
            )

    @router.get("/model")
    def model() -> ModelView:
        with hosted.agent(UeAgent) as ue:
            return ModelView(
                algorithm=ue.scenario.train.algorithm,
                layers=ue.learner.network.widths,
                parameters=len(ue.learner.network.parameters),
                updates=ue.learner.optimiser.steps,
                actions=ue.learner.head.names,
                features=feature_names(ue.scenario),
                observation=None if ue.observation is None else ue.observation.tolist(),
            )

    @router.post("/q-values")
    def q_values(given: Observation) -> QValues:
        """Of every action or, with the `ranked` head, of the best for each count in use."""
        with hosted.agent(UeAgent) as ue:
            if len(given.observation) != ue.scenario.features:
                counts = f"{ue.scenario.features} values, not {len(given.observation)}"
                raise HTTPException(422, f"an observation has {counts}; GET model names them")
            actions, values = ue.learner.q_values(np.array(given.observation, np.float32))
        names = [action_name(action) for action in actions]
        return QValues(actions=names, q_values=values.tolist(), best=names[int(values.argmax())])

    return router
