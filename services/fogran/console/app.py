"""The console's REST interface: the whole testbed behind one port."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Path, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from fogran.console.feed import REFRESH_S, Feed
from fogran.console.page import add_page
from fogran.console.upstream import Upstream
from fogran.rest import answers
from fogran.rest.access import Access
from fogran.rest.app import service_app
from fogran.scenario.backhaul import ExchangeChange, LinkChange

Fap = Annotated[int, Path(ge=0, description="The FAP's index.")]
Ue = Annotated[int, Path(ge=0, description="The UE's index.")]
Learner = Annotated[str, Path(pattern=r"^([a-z]+-\d+|station|hub)$", description="A node's name.")]


def console_app(access: Access, emulator_url: str) -> FastAPI:
    upstream, router = Upstream(access, emulator_url), APIRouter()
    feed = Feed(upstream)
    router.include_router(_run_routes(upstream), tags=["run"])
    router.include_router(_feed_routes(feed), tags=["watching"])
    router.include_router(_fap_routes(upstream), tags=["FAPs"])
    router.include_router(_ue_routes(upstream), tags=["UEs and station"])
    router.include_router(_control_routes(upstream, feed), tags=["controls"])
    app = service_app("console", access, router)
    add_page(app)
    return app


def _run_routes(upstream: Upstream) -> APIRouter:
    router = APIRouter()

    @router.get("/status")
    async def status() -> answers.Status:
        """The run's state and clock, its nodes, and its links as they stand."""
        return await upstream.status()

    @router.get("/overhead", response_model=answers.Overhead)
    async def overhead() -> Response:
        """The ledger: learning traffic in all, then by kind, then by directed link and kind."""
        return await upstream.relay("emulator", "/overhead")

    @router.get("/history", response_model=answers.History)
    async def history() -> Response:
        """Curves since the start of the run, with its events."""
        return await upstream.relay("emulator", "/history")

    @router.get("/world", response_model=answers.WorldView)
    async def world() -> Response:
        """Where everything is, and who served whom in lane 0's latest episode."""
        return await upstream.relay("emulator", "/world")

    @router.get("/scenario", response_model=dict[str, Any])
    async def scenario() -> Response:
        """Every setting of the run."""
        return await upstream.relay("emulator", "/scenario")

    @router.get("/summary", response_model=dict[str, Any])
    async def summary() -> Response:
        """summary.json, once training has finished."""
        return await upstream.relay("emulator", "/summary")

    @router.get("/download", response_class=Response)
    async def download() -> Response:
        """The run folder as a zip file, without its checkpoints."""
        return await upstream.relay("emulator", "/download")

    return router


def _feed_routes(feed: Feed) -> APIRouter:
    router = APIRouter()

    @router.get("/glance", response_model=answers.Glance)
    async def glance() -> Response:
        """All that the dashboard draws. Viewers share one answer for `refresh_s`."""
        return Response(await feed.glance(), media_type="application/json")

    @router.get("/glance/{node}", response_model=answers.NodeGlance)
    async def node_glance(node: Learner) -> Response:
        """All that one learning node shows. Viewers share one answer for two seconds."""
        return Response(await feed.node(node), media_type="application/json")

    @router.get("/events", response_class=StreamingResponse)
    async def events(rounds: Annotated[int | None, Query(ge=1)] = None) -> StreamingResponse:
        """Server-sent events: `status`, `overhead` and `world` once a second, `rounds` times."""

        async def stream() -> AsyncIterator[bytes]:
            sent = 0
            while True:
                yield await feed.events()
                if (sent := sent + 1) == rounds:
                    return
                await asyncio.sleep(REFRESH_S)

        return StreamingResponse(
            stream(), media_type="text/event-stream", headers={"Cache-Control": "no-store"}
        )

    return router


def _fap_routes(upstream: Upstream) -> APIRouter:
    router = APIRouter()

    @router.get("/faps")
    async def faps() -> list[answers.FapView]:
        """Every FAP in brief."""
        return await _in_brief(upstream, "fap-")

    @router.get("/faps/{j}", response_model=answers.FapView)
    async def one_fap(j: Fap) -> Response:
        """One FAP in brief."""
        return await upstream.relay(f"fap-{j}", "/node")

    @router.get("/faps/{j}/cache", response_model=answers.CacheView)
    async def cache(j: Fap) -> Response:
        """Lane 0's cached files, with their hits."""
        return await upstream.relay(f"fap-{j}", "/cache")

    @router.get("/faps/{j}/cache/{file}", response_class=Response)
    async def cached_file(j: Fap, file: int) -> Response:
        """The cached bytes of one file."""
        return await upstream.relay(f"fap-{j}", f"/cache/{file}")

    @router.get("/faps/{j}/replay", response_model=answers.ReplayView)
    async def replay(j: Fap, samples: Annotated[int, Query(ge=0, le=1000)] = 3) -> Response:
        """The replay buffer: own and received tuples, and the latest few."""
        return await upstream.relay(f"fap-{j}", "/replay", params={"samples": samples})

    @router.get("/faps/{j}/model", response_model=answers.ModelView)
    async def model(j: Fap) -> Response:
        """The network's shape, its inputs and its actions."""
        return await upstream.relay(f"fap-{j}", "/model")

    @router.post("/faps/{j}/q-values", response_model=answers.QValues)
    async def q_values(j: Fap, observation: answers.Observation) -> Response:
        """What the FAP's network now makes of an observation."""
        return await upstream.relay(f"fap-{j}", "/q-values", "POST", json=observation.model_dump())

    return router


def _ue_routes(upstream: Upstream) -> APIRouter:
    router = APIRouter()

    @router.get("/ues")
    async def ues() -> list[answers.FapView]:
        """Every UE that learns, in brief. In the association problem there is none."""
        return await _in_brief(upstream, "ue-")

    @router.get("/ues/{i}", response_model=answers.FapView)
    async def one_ue(i: Ue) -> Response:
        """One UE in brief."""
        return await upstream.relay(f"ue-{i}", "/node")

    @router.get("/ues/{i}/model", response_model=answers.ModelView)
    async def ue_model(i: Ue) -> Response:
        """The network's shape, its inputs and its actions."""
        return await upstream.relay(f"ue-{i}", "/model")

    @router.post("/ues/{i}/q-values", response_model=answers.QValues)
    async def ue_q_values(i: Ue, observation: answers.Observation) -> Response:
        """What the UE's network now makes of an observation."""
        return await upstream.relay(f"ue-{i}", "/q-values", "POST", json=observation.model_dump())

    @router.get("/station", response_model=answers.FapView)
    async def station() -> Response:
        """The base station's trainer in brief."""
        return await upstream.relay("station", "/node")

    @router.get("/station/model", response_model=answers.ModelView)
    async def station_model() -> Response:
        """The shape of the station's networks."""
        return await upstream.relay("station", "/model")

    return router


def _control_routes(upstream: Upstream, feed: Feed) -> APIRouter:
    router = APIRouter()

    async def control(path: str, body: BaseModel | None = None) -> Response:
        answer = await upstream.relay("emulator", path, "POST", json=body and body.model_dump())
        feed.forget()
        return answer

    @router.post("/pause", response_model=answers.Applied)
    async def pause() -> Response:
        """Stop the clock."""
        return await control("/pause")

    @router.post("/resume", response_model=answers.Applied)
    async def resume() -> Response:
        """Start the clock again."""
        return await control("/resume")

    @router.post("/step", response_model=answers.Applied)
    async def step() -> Response:
        """Play one tick, and stay paused."""
        return await control("/step")

    @router.post("/pace", response_model=answers.Applied)
    async def pace(pace: answers.Pace) -> Response:
        """Limit the ticks in each second of wall time. Results do not depend on it."""
        return await control("/pace", pace)

    @router.post("/links", response_model=answers.Applied)
    async def change_link(change: LinkChange) -> Response:
        """Change, cut (`"up": false`) or restore a link. The run records it with its tick."""
        return await control("/links", change)

    @router.post("/exchange", response_model=answers.Applied)
    async def change_exchange(change: ExchangeChange) -> Response:
        """Change the exchange strategy or codec. The run records it with its tick."""
        return await control("/exchange", change)

    return router


async def _in_brief(upstream: Upstream, prefix: str) -> list[answers.FapView]:
    async def brief(index: int, node: answers.NodeStatus) -> answers.FapView:
        with suppress(HTTPException):
            if node.alive:
                return answers.FapView.model_validate_json(await upstream.read(node.name, "/node"))
        return answers.FapView(name=node.name, index=index, alive=False)

    nodes = [node for node in (await upstream.status()).nodes if node.name.startswith(prefix)]
    return await asyncio.gather(*(brief(index, node) for index, node in enumerate(nodes)))
