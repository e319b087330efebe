"""The console's routes for one agent or hub, of any problem."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response

from fogran.console.upstream import Upstream
from fogran.rest import answers

NodeName = Annotated[str, Path(description="Such as `fap-0`, `ue-2`, `hub` or `station`.")]


async def _named(node: NodeName) -> str:
    return node


async def _fap(j: Annotated[int, Path(ge=0, description="The FAP's index.")]) -> str:
    return f"fap-{j}"


async def _ue(i: Annotated[int, Path(ge=0, description="The UE's index.")]) -> str:
    return f"ue-{i}"


async def _station() -> str:
    return "station"


def node_routes(upstream: Upstream) -> APIRouter:
    router = APIRouter()

    async def in_brief(prefix: str) -> list[answers.FapView]:
        async def brief(node: answers.NodeStatus) -> answers.FapView:
            with suppress(HTTPException):
                if node.alive:
                    return await upstream.brief(node)
            return answers.FapView(name=node.name, index=node.index or 0, alive=False)

        nodes = (node for node in (await upstream.status()).nodes if node.role != "service")
        return await asyncio.gather(*(brief(n) for n in nodes if n.name.startswith(prefix)))

    @router.get("/nodes", tags=["nodes"])
    async def nodes() -> list[answers.FapView]:
        """Every agent in brief, and then the hub."""
        return await in_brief("")

    @router.get("/faps", tags=["short forms"])
    async def faps() -> list[answers.FapView]:
        """Every FAP in brief."""
        return await in_brief("fap-")

    @router.get("/ues", tags=["short forms"])
    async def ues() -> list[answers.FapView]:
        """Every UE that learns, in brief."""
        return await in_brief("ue-")

    router.include_router(_one_node(upstream, _named), prefix="/nodes/{node}", tags=["nodes"])
    for prefix, name in (("/faps/{j}", _fap), ("/ues/{i}", _ue), ("/station", _station)):
        router.include_router(_one_node(upstream, name), prefix=prefix, tags=["short forms"])
    return router


def _one_node(upstream: Upstream, name_in_path: Callable[..., object]) -> APIRouter:
    router = APIRouter()

    async def find(name: Annotated[str, Depends(name_in_path)]) -> answers.NodeStatus:
        return await upstream.node(name)

    found = Depends(find)

    @router.get("")
    async def brief(node: answers.NodeStatus = found) -> answers.FapView:
        """The node in brief."""
        return await upstream.brief(node)

    @router.get("/view", response_model=answers.NodeView)
    async def view(
        most: Annotated[int | None, Query(ge=0, le=10**9)] = None, node: answers.NodeStatus = found
    ) -> Response:
        """What it was last given to act on, in lane 0. `most` limits each array's values."""
        return await upstream.ask(node, "/view", params={} if most is None else {"most": most})

    @router.get("/modules", response_model=list[answers.ModuleView])
    async def modules(node: answers.NodeStatus = found) -> Response:
        """Every torch module that it holds, layer by layer."""
        return await upstream.ask(node, "/modules")

    @router.get("/topics", response_model=list[answers.Topic])
    async def topics(node: answers.NodeStatus = found) -> Response:
        """What it has sent and been sent on each topic, from the ledger."""
        return await upstream.relay("emulator", f"/nodes/{node.name}/topics")

    @router.get("/curves", response_model=answers.Series)
    async def curves(node: answers.NodeStatus = found) -> Response:
        """What it has logged, as columns beside `tick`."""
        return await upstream.relay("emulator", f"/nodes/{node.name}/curves")

    @router.get("/model", response_model=answers.ModelView)
    async def model(node: answers.NodeStatus = found) -> Response:
        """Its algorithm and size, and the names of its inputs and actions."""
        return await upstream.ask(node, "/model")

    @router.post("/q-values", response_model=answers.QValues)
    async def q_values(given: answers.Observation, node: answers.NodeStatus = found) -> Response:
        """What its network now makes of an observation."""
        return await upstream.ask(node, "/q-values", "POST", json=given.model_dump())

    @router.get("/replay", response_model=answers.ReplayView)
    async def replay(
        samples: Annotated[int, Query(ge=0, le=1000)] = 3, node: answers.NodeStatus = found
    ) -> Response:
        """Its replay buffer, if it has one: own and received tuples, and the latest few."""
        return await upstream.ask(node, "/replay", params={"samples": samples})

    @router.get("/cache", response_model=answers.CacheView)
    async def cache(node: answers.NodeStatus = found) -> Response:
        """Lane 0's cached files with their hits, if it has a cache."""
        return await upstream.ask(node, "/cache")

    @router.get("/cache/{file}", response_class=Response)
    async def cached_file(file: int, node: answers.NodeStatus = found) -> Response:
        """The cached bytes of one file."""
        return await upstream.ask(node, f"/cache/{file}")

    return router
