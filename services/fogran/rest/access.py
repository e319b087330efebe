"""Where a service listens, and who may talk to it."""

import ipaddress
import os
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from fogran.errors import InputError
from fogran.wire.keys import Keys

LOOPBACK = "127.0.0.1"
TESTBED_HEADER = "x-fogran-testbed"


@dataclass(frozen=True)
class Access:
    testbed: str = "fogran"
    bind: str = LOOPBACK
    keys: Keys | None = None
    private_network: bool = False
    allowed_hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not (is_loopback(self.bind) or self.keys or self.private_network):
            raise InputError(
                f"binding to {self.bind} opens the testbed to the network: pass --keys DIR "
                "(`fogran keys DIR` makes them), or --private-network if only the testbed is on it"
            )
        if not (self.testbed.isascii() and self.testbed.isprintable() and self.testbed.strip()):
            raise InputError(f"a testbed's id is printable ASCII, which {self.testbed!r} is not")

    def listen(self, port: int = 0) -> socket.socket:
        """A listening TCP socket; port 0 takes any free one."""
        try:
            listener = socket.create_server((self.bind, port), backlog=1024)
        except (OSError, OverflowError) as error:
            number = getattr(error, "errno", None) or 0
            reason = os.strerror(number).lower() if number > 0 else error
            raise InputError(f"cannot listen on port {port} of {self.bind}: {reason}") from error
        # Accepted sockets inherit this. asyncio sets it only on sockets that it made itself.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def headers(self, node: str) -> dict[str, str]:
        """For a request to another service of this testbed."""
        headers = {"host": node, TESTBED_HEADER: self.testbed}
        return headers | ({"authorization": f"Bearer {self.keys.token}"} if self.keys else {})


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_and_port(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit(url if "//" in url else f"//{url}")
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f"{url!r} needs a host and a port, as in tcp://emulator:5555")


def url_of(listener: socket.socket) -> str:
    return "http://{}:{}".format(*listener.getsockname())
