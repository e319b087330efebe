"""The console's REST interface: the whole testbed behind one port."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from fogran.console.feed import REFRESH_S, Feed
from fogran.console.nodes import NodeName, node_routes
from fogran.console.page import add_page
from fogran.console.upstream import Upstream
from fogran.rest import answers
from fogran.rest.access import Access
from fogran.rest.app import service_app
from fogran.scenario.backhaul import ExchangeChange, LinkChange


def console_app(access: Access, emulator_url: str) -> FastAPI:
    upstream, router = Upstream(access, emulator_url), APIRouter()
    feed = Feed(upstream)
    router.include_router(_run_routes(upstream), tags=["run"])
    router.include_router(_feed_routes(feed), tags=["watching"])
    router.include_router(_control_routes(upstream, feed), tags=["controls"])
    router.include_router(node_routes(upstream))
    app = service_app("console", access, router)
    add_page(app, upstream)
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
    async def node_glance(node: NodeName) -> Response:
        """All that one agent or hub shows. Viewers share one answer for two seconds."""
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
