"""The station's REST interface."""

from fastapi import APIRouter

from fogran.rest.answers import FapView, ModelView
from fogran.runtime.hosting import Hosted
from fogran.station.agent import StationAgent


def routes(hosted: Hosted) -> APIRouter:
    router = APIRouter()

    @router.get("/node")
    def overview() -> FapView:
        with hosted.agent(StationAgent) as station:
            updates = station.trainer.optimiser.steps
            steps = updates * station.scenario.train.lanes
            return FapView(
                name=hosted.node.name, index=0, steps=steps, updates=updates, loss=station.loss
            )

    @router.get("/model")
    def model() -> ModelView:
        """`layers` has the width of each layer of each of its networks. VDN has none."""
        with hosted.agent(StationAgent) as station:
            weights = station.weights().values()
            return ModelView(
                algorithm=station.scenario.train.algorithm,
                layers=[len(tensor) for tensor in weights if tensor.ndim == 2],
                parameters=sum(tensor.size for tensor in weights),
                updates=station.trainer.optimiser.steps,
                actions=[],
                features=[],
                observation=None,
            )

    return router
