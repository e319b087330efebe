"""The FastAPI app that every service starts from, and uvicorn beside the main thread."""

import os
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from fogran import __version__
from fogran.rest.access import Access
from fogran.rest.guard import Guard

API = "/api/v1"
Samples = Callable[[], Iterable[Metric]]


def service_app(name: str, access: Access, router: APIRouter, samples: Samples = tuple) -> FastAPI:
    """`router` goes under /api/v1, and `samples` into /metrics."""
    app = FastAPIOffline(title=f"fogran {name}", version=__version__, redoc_url=None)
    app.add_middleware(Guard, access=access)
    app.include_router(router, prefix=API)
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_ServiceCollector(name, samples))

    @app.get("/healthz")
    async def healthz() -> dict[str, str | int]:
        return {"status": "ok", "node": name, "pid": os.getpid()}

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.exception_handler(RequestValidationError)
    def explain(request: Request, error: RequestValidationError) -> JSONResponse:
        # The default echoes the input, and fails on one that JSON cannot hold, such as NaN.
        faults = [
            {
                "loc": [ascii(part).strip("'") for part in each["loc"]],
                "msg": each["msg"],
                "type": each["type"],
            }
            for each in error.errors()[:10]
        ]
        return JSONResponse({"detail": faults}, 422)

    return app


@contextmanager
def serving(app: FastAPI, listener: socket.socket) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_keep_alive=75,  # well past httpx's 5 s, so it never reuses a closing connection
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = server.force_exit = True
        thread.join(2)


class _ServiceCollector(Collector):
    def __init__(self, name: str, samples: Samples) -> None:
        self._name, self._samples = name, samples

    def collect(self) -> Iterator[Metric]:
        info = GaugeMetricFamily(
            "fogran_info", "The service's name and release.", labels=["node", "version"]
        )
        info.add_metric([self._name, __version__], 1)
        yield info
        yield from self._samples()
