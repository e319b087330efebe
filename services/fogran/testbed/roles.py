"""Each role's node and REST app, put together."""

import os
import secrets
from importlib import import_module
from typing import TYPE_CHECKING

from fastapi import FastAPI

from fogran.errors import InputError
from fogran.rest.access import Access
from fogran.rest.app import service_app
from fogran.runtime.hosting import Hosted
from fogran.runtime.node import Node
from fogran.wire.generated.wire_pb2 import Hello

if TYPE_CHECKING:
    from fogran.emulator.run import Run

# Each of these packages has `agent.py` with the class, and `app.py` with `routes(hosted)`.
AGENTS = {"fap": "FapAgent", "ue": "UeAgent", "station": "StationAgent"}


def role_of(name: str) -> str:
    role = name.partition("-")[0]
    if role not in AGENTS:
        raise InputError(f"a learning node is named fap-N, ue-N or station, not {name!r}")
    return role


def hosted_node(
    name: str, access: Access, host: str = "", inbox_port: int = 0, rest_port: int = 0
) -> Hosted:
    role = role_of(name)
    hello = Hello(
        testbed=access.testbed,
        incarnation=secrets.randbits(63),
        pid=os.getpid(),
        host=host,
        inbox_port=inbox_port,
        rest_port=rest_port,
    )
    agent = getattr(import_module(f"fogran.{role}.agent"), AGENTS[role])
    return Hosted(Node(name, agent, hello, encrypted=access.keys is not None))


def node_app(hosted: Hosted, access: Access) -> FastAPI:
    name = hosted.node.name
    router = import_module(f"fogran.{role_of(name)}.app").routes(hosted)
    return service_app(name, access, router, hosted.samples)


def emulator_app(run: "Run", access: Access) -> FastAPI:
    from fogran.emulator.app import routes
    from fogran.emulator.metrics import samples

    return service_app("emulator", access, routes(run), lambda: samples(run.live))
