"""Answers that all viewers share, so that a hundred pages cost the run no more than one."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from fastapi import HTTPException

from fogran.console.upstream import Upstream, as_reported
from fogran.rest.answers import Status

REFRESH_S = 1.0
FULL_SPEED_REFRESH_S = 2.0  # while the run wants every core
# The work behind an answer grows with its size, so a large network is refreshed less often.
_FULL_SPEED_BYTES_PER_S = 100_000
_SHOWN_VALUES = 48  # of each array in a view

Built = tuple[bytes, float]  # an answer, and the seconds for which it is kept


@dataclass
class _Kept:
    making: asyncio.Task[Built]
    asked_s: float

    @property
    def fresh(self) -> bool:
        if not self.making.done():
            return True
        failed = self.making.cancelled() or self.making.exception()
        return not failed and time.monotonic() - self.asked_s < self.making.result()[1]


class Feed:
    """Nothing is fetched until a viewer asks, and no viewer is ever waited for."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._kept: dict[str, _Kept] = {}

    def forget(self) -> None:
        """After a control, so that its effect shows at once."""
        self._kept.clear()

    async def glance(self) -> bytes:
        """`answers.Glance`, as JSON."""

        async def make() -> Built:
            status, figures = await self._upstream.status(), b"null"
            if status.nodes[0].alive:
                with suppress(HTTPException):
                    figures = await self._upstream.read("emulator", "/figures")
            parts = {"status": status.model_dump_json().encode(), "figures": figures}
            refresh_s = _refresh_s(status, sum(map(len, parts.values())))
            return _object(parts | {"refresh_s": b"%.2f" % refresh_s}), refresh_s

        return await self._shared("glance", make)

    async def node(self, name: str) -> bytes:
        """`answers.NodeGlance`, as JSON."""

        async def make() -> Built:
            upstream, node = self._upstream, await self._upstream.node(name)
            parts = {"node": as_reported(node).model_dump_json().encode()}
            for part in ("topics", "curves"):
                parts[part] = await upstream.read("emulator", f"/nodes/{name}/{part}")
            if node.alive and node.url:
                parts |= await self._own_parts(name)
            else:
                state = "serves no REST API" if node.alive else "is down"
                parts["trouble"] = json.dumps(f"{name} {state}").encode()
            return _object(parts), FULL_SPEED_REFRESH_S

        return await self._shared(f"node {name}", make)

    async def events(self) -> bytes:
        """One round of server-sent events."""

        async def make() -> Built:
            parts = {"status": (await self._upstream.status()).model_dump_json().encode()}
            with suppress(HTTPException):
                for name in ("overhead", "world"):
                    parts[name] = await self._upstream.read("emulator", f"/{name}")
            lines = (b"event: %s\ndata: %s\n\n" % (key.encode(), parts[key]) for key in parts)
            return b"".join(lines), REFRESH_S

        return await self._shared("events", make)

    async def _own_parts(self, name: str) -> dict[str, bytes]:
        parts = {}
        for path in ("node", f"view?most={_SHOWN_VALUES}", "modules", "model", "cache", "replay"):
            try:
                parts[path.partition("?")[0]] = await self._upstream.read(name, f"/{path}")
            except HTTPException as error:
                if error.status_code != 404:  # which only says that it has no such part
                    parts["trouble"] = json.dumps(str(error.detail)).encode()
                if error.status_code == 503:
                    break
        return parts

    async def _shared(self, key: str, make: Callable[[], Awaitable[Built]]) -> bytes:
        self._kept = {name: kept for name, kept in self._kept.items() if kept.fresh}
        if key not in self._kept:
            self._kept[key] = _Kept(asyncio.ensure_future(make()), time.monotonic())
        # Shielded, so that a viewer who leaves does not take the answer from the others.
        return (await asyncio.shield(self._kept[key].making))[0]


def _refresh_s(status: Status, size_bytes: int) -> float:
    at_its_pace = 0 < status.pace_hz * 0.9 <= status.ticks_per_s
    if status.state != "training" or status.paused or at_its_pace:
        return REFRESH_S
    return max(FULL_SPEED_REFRESH_S, size_bytes / _FULL_SPEED_BYTES_PER_S)


def _object(members: dict[str, bytes]) -> bytes:
    """A JSON object of values that are JSON already, and need not be parsed here."""
    return b"{%s}" % b",".join(b'"%s":%s' % (key.encode(), members[key]) for key in members)
