"""Each role's node and REST app, put together."""

import os
import secrets
from typing import TYPE_CHECKING

from fastapi import FastAPI

from fogran.rest.access import Access
from fogran.rest.app import service_app
from fogran.wire.frames import OWN_PROGRAM
from fogran.wire.generated.wire_pb2 import Hello

if TYPE_CHECKING:
    from fogran.emulator.run import Run
    from fogran.runtime.hosted import Hosted


def hosted_node(
    name: str, access: Access, host: str = "", inbox_port: int = 0, rest_port: int = 0
) -> "Hosted":
    from fogran.runtime.hosted import (
        Hosted,  # loads torch, which the cloud and the console go without
    )
    from fogran.runtime.node import Node

    hello = Hello(
        testbed=access.testbed,
        incarnation=secrets.randbits(63),
        pid=os.getpid(),
        host=host,
        inbox_port=inbox_port,
        rest_port=rest_port,
        program=OWN_PROGRAM,
    )
    return Hosted(Node(name, hello, encrypted=access.keys is not None))


def node_app(hosted: "Hosted", access: Access) -> FastAPI:
    from fogran.fap.app import routes

    return service_app(hosted.node.name, access, routes(hosted), hosted.samples)


def emulator_app(run: "Run", access: Access) -> FastAPI:
    from fogran.emulator.app import routes
    from fogran.emulator.metrics import samples

    return service_app("emulator", access, routes(run), lambda: samples(run.live))
