"""The schedule's frames on real sockets: the emulator's end, and each node's loop."""

import logging
import socket
import threading
import time
from typing import TYPE_CHECKING

import zmq

from fogran.rest.access import Access
from fogran.runtime.cloud_client import CloudClient
from fogran.runtime.conditions import Address
from fogran.runtime.problem import Fetch, Fetched
from fogran.runtime.roster import Incoming
from fogran.wire.frames import CLOUD, EMULATOR, MAX_CONTROL_BYTES, MAX_PARCEL_BYTES
from fogran.wire.sockets import Sockets

if TYPE_CHECKING:
    from fogran.runtime.hosted import Hosted
    from fogran.runtime.node import Send

log = logging.getLogger(__name__)

_POLL_MS = 100
_ENVELOPE_BYTES = 1024  # ample for what a frame adds to its payload
_HELLO_EVERY_S = 1.0  # while the emulator is silent, in case it is a new one
_REDIAL_S = 3.0  # without a connection for this long, the emulator's name is looked up again
_QUIET_S, _LINGER_S = 0.5, 6.0  # a node told to stop waits for silence, to help with a checkpoint


class SocketTransport:
    def __init__(self, sockets: Sockets, listener: socket.socket, encrypted: bool) -> None:
        self.encrypted = encrypted
        self._router = sockets.router(listener, MAX_CONTROL_BYTES)
        self._poller = zmq.Poller()
        self._poller.register(self._router, zmq.POLLIN)

    def send(self, route: bytes, data: bytes) -> bool:
        try:
            self._router.send(route, _MORE)
            self._router.send(data, _NOW)
        except zmq.ZMQError as error:
            # A full queue means a stalled node, which is the deadline's business.
            return error.errno != zmq.EHOSTUNREACH
        return True

    def receive(self, timeout_s: float) -> Incoming | None:
        if not self._poller.poll(round(timeout_s * 1000)):
            return None
        route, frame = _take(self._router)
        return Incoming(route, str(frame.get("Peer-Address")), frame.bytes)


class NodeLoop:
    """One DEALER to the emulator, one ROUTER as the inbox, and one DEALER to each peer."""

    def __init__(
        self,
        hosted: "Hosted",
        sockets: Sockets,
        access: Access,
        inbox: socket.socket,
        emulator: tuple[str, int],
    ) -> None:
        self._hosted, self._sockets, self._emulator = hosted, sockets, emulator
        self._identity = f"{hosted.node.name}/{hosted.node.incarnation:016x}".encode()
        self._cloud = CloudClient(access)
        self._inbox = sockets.router(inbox, MAX_PARCEL_BYTES + _ENVELOPE_BYTES)
        self._poller = zmq.Poller()
        self._poller.register(self._inbox, zmq.POLLIN)
        self._control: zmq.Socket | None = None
        self._peers: dict[str, tuple[Address, zmq.Socket]] = {}
        self._heard_s = self._greeted_s = self._connected_s = -float("inf")
        self._failed_dials = 0

    def run(self, stopping: threading.Event) -> None:
        leave_at_s = float("inf")
        while (now_s := time.monotonic()) < leave_at_s:
            if stopping.is_set():
                leave_at_s = min(leave_at_s, now_s + _LINGER_S)
                if now_s - self._heard_s > _QUIET_S:
                    return
            if now_s - max(self._heard_s, self._greeted_s) > _HELLO_EVERY_S:
                self._greet(now_s)
            ready = dict(self._poller.poll(_POLL_MS))
            # The inbox first, so that parcels which have come are never given up on.
            if self._inbox in ready:
                self._hosted.handle(_take(self._inbox)[1].bytes, self._send, self._fetch)
            elif self._control and self._control in ready:
                self._hosted.handle(self._control.recv(), self._send, self._fetch)
                self._heard_s = self._connected_s = time.monotonic()

    def _greet(self, now_s: float) -> None:
        if _offer(self._control, self._hosted.node.hello().frame):
            self._greeted_s = self._connected_s = now_s
            self._failed_dials = 0
        elif now_s - self._connected_s > _REDIAL_S:
            self._connected_s = now_s
            self._failed_dials += 1
            if self._failed_dials == 10:
                log.warning("no emulator at %s:%d; check its address and the keys", *self._emulator)
            if self._control:
                self._poller.unregister(self._control)
                self._control.close()
            self._control = self._dial(*self._emulator, immediate=True)
            if self._control:
                self._poller.register(self._control, zmq.POLLIN)

    def _send(self, send: "Send") -> None:
        """A frame that cannot be queued is dropped: the barrier asks for it again if it matters."""
        _offer(self._control if send.target == EMULATOR else self._peer(send.target), send.frame)

    def _peer(self, name: str) -> zmq.Socket | None:
        address = self._hosted.node.addresses.get(name)
        known, dealer = self._peers.get(name, (None, None))
        if address and address is not known:
            if (
                dealer and address != known
            ):  # it was restarted, and what is queued is for its past self
                dealer.close()
                dealer = None
                del self._peers[name]
            if dealer := dealer or self._dial(address.host, address.port, immediate=False):
                self._peers[name] = address, dealer
        return dealer

    def _dial(self, host: str, port: int, immediate: bool) -> zmq.Socket | None:
        try:
            return self._sockets.dealer(host, port, self._identity, immediate)
        except OSError:  # the name of a container that has not started yet
            return None

    def _fetch(self, fetch: Fetch) -> Fetched | None:
        return self._cloud.fetch(self._hosted.node.addresses[CLOUD], fetch.files)


# Plain integers, since combining pyzmq's flag enums costs more than a send.
_NOW, _MORE = int(zmq.NOBLOCK), int(zmq.NOBLOCK | zmq.SNDMORE)


def _offer(dealer: zmq.Socket | None, frame: bytes) -> bool:
    if dealer is None:
        return False
    try:
        dealer.send(frame, _NOW)
    except zmq.Again:
        return False
    return True


def _take(router: zmq.Socket) -> tuple[bytes, zmq.Frame]:
    """The route and the last frame of the next message."""
    route, frame = router.recv(), router.recv(copy=False)
    while frame.more:
        frame = router.recv(copy=False)
    return route, frame
