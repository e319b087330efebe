"""The console's calls to the other services."""

import os
import time
from typing import Any

import httpx
from fastapi import HTTPException, Response

from fogran.rest.access import Access
from fogran.rest.answers import FapView, NodeStatus, Status
from fogran.rest.app import API

_QUICK = httpx.Timeout(3.0, connect=1.0)
_PATIENT = httpx.Timeout(45.0, connect=1.0)  # a control waits for the end of a tick
_ADDRESSES_KEPT_S = 1.0


def as_reported(node: NodeStatus) -> FapView:
    """What the emulator knows of a node, for one that cannot be asked."""
    return FapView(name=node.name, index=node.index or 0, alive=node.alive, updates=node.updates)


class Upstream:
    def __init__(self, access: Access, emulator_url: str) -> None:
        self._access = access
        self._urls = {"emulator": emulator_url}
        self._heard_s = -_ADDRESSES_KEPT_S
        self._http = httpx.AsyncClient(trust_env=False)
        self._known = Status(
            state="starting",
            **dict.fromkeys(("step", "planned_ticks", "lanes", "pace_hz", "ticks_per_s"), 0),
            **dict.fromkeys(("scenario", "problem", "run"), ""),
            paused=False,
            nodes=[NodeStatus(name="emulator", alive=False)],
            waiting_for=["emulator"],
            damaged=False,
            error=None,
            exchange=None,
            links=[],
            latest={},
        )

    async def status(self) -> Status:
        """The emulator's status, or the last one known, with the cloud and the console added."""
        try:
            status = await self._emulator_status()
        except HTTPException as error:
            status = self._known.model_copy(deep=True, update={"ticks_per_s": 0.0})
            status.nodes[0].alive = False
            if status.run or error.status_code != 503:
                status.state, status.error = "unreachable", error.detail
        for node in status.nodes:
            if node.name == "cloud" and node.alive:
                try:
                    health = await self._request("cloud", "GET", "/healthz", timeout=_QUICK)
                    node.pid = health.json()["pid"]
                except HTTPException:
                    node.alive = False
        status.nodes.append(NodeStatus(name="console", alive=True, pid=os.getpid()))
        return status

    async def node(self, name: str) -> NodeStatus:
        """An agent or the hub."""
        if time.monotonic() - self._heard_s > _ADDRESSES_KEPT_S:
            await self._emulator_status()
        for node in self._known.nodes:
            if node.name == name and node.role != "service":
                return node
        raise HTTPException(404, f"this run has no {name[:80]} among its agents and hub")

    async def brief(self, node: NodeStatus) -> FapView:
        if not node.url:
            return as_reported(node)
        return FapView.model_validate_json(bytes((await self.ask(node, "/node")).body))

    async def ask(
        self, node: NodeStatus, path: str, method: str = "GET", **options: Any
    ) -> Response:
        if node.alive and not node.url:
            raise HTTPException(404, f"{node.name} serves no REST API")
        return await self.relay(node.name, path, method, **options)

    async def relay(self, node: str, path: str, method: str = "GET", **options: Any) -> Response:
        """The answer of a service's own API, passed on as it is."""
        response = await self._request(node, method, API + path, timeout=_PATIENT, **options)
        kept = {
            name: response.headers[name]
            for name in ("content-type", "content-disposition")
            if name in response.headers
        }
        return Response(response.content, headers=kept)

    async def read(self, node: str, path: str) -> bytes:
        return bytes((await self.relay(node, path)).body)

    async def _emulator_status(self) -> Status:
        response = await self._request("emulator", "GET", f"{API}/status", timeout=_QUICK)
        self._known = Status.model_validate_json(response.content)
        self._heard_s = time.monotonic()
        self._urls = {"emulator": self._urls["emulator"]}
        self._urls |= {node.name: node.url for node in self._known.nodes if node.url}
        return self._known.model_copy(
            update={"nodes": [node.model_copy() for node in self._known.nodes]}
        )

    async def _request(self, node: str, method: str, path: str, **options: Any) -> httpx.Response:
        if node not in self._urls:
            raise HTTPException(503, f"{node} is down")
        try:
            response = await self._http.request(
                method, self._urls[node] + path, headers=self._access.headers(node), **options
            )
        except httpx.HTTPError as error:
            raise HTTPException(503, f"{node} does not answer") from error
        if response.is_error:
            is_json = response.headers.get("content-type") == "application/json"
            raise HTTPException(
                response.status_code, response.json()["detail"] if is_json else response.text
            )
        return response
