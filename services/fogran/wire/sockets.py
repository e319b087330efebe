"""ZeroMQ sockets: ROUTERs that listen and DEALERs that connect, under CURVE when there are keys."""

import socket

import zmq
from zmq.auth.thread import ThreadAuthenticator

from fogran.wire.frames import MAX_CONTROL_BYTES
from fogran.wire.keys import Keys

# libzmq may skip authentication in an empty domain, and pyzmq does not take "*" as a wildcard.
_DOMAIN = "fogran"


class Sockets:
    def __init__(self, keys: Keys | None) -> None:
        self._keys = keys
        self._context = zmq.Context()
        self._context.setsockopt(zmq.LINGER, 0)  # the barrier has acknowledged all that matters
        self._authenticator = None
        if keys:
            # Without a ZAP handler, CURVE would let in any client that knows the public key.
            self._authenticator = ThreadAuthenticator(self._context)
            self._authenticator.start()
            self._authenticator.configure_curve_callback(_DOMAIN, _OnlyKey(keys.curve_public))

    def router(self, listener: socket.socket, max_bytes: int) -> zmq.Socket:
        """Serve on a TCP socket that is already listening."""
        router = self._context.socket(zmq.ROUTER)
        router.maxmsgsize = max_bytes
        router.router_mandatory = router.router_handover = 1
        if self._keys:
            router.curve_secretkey, router.curve_server = self._keys.curve_secret, True
            router.zap_domain = _DOMAIN.encode()
        listener.setblocking(False)
        router.use_fd = listener.dup().detach()  # Windows' sockets are no files, so no os.dup
        router.bind("tcp://{}:{}".format(*listener.getsockname()))
        return router

    def dealer(self, host: str, port: int, identity: bytes, immediate: bool) -> zmq.Socket:
        """Raises OSError for an unknown host. With `immediate`, sending fails while unconnected."""
        # Resolved here, since one slow look-up inside libzmq stalls every socket of the context.
        address = socket.gethostbyname(host)
        dealer = self._context.socket(zmq.DEALER)
        dealer.routing_id, dealer.immediate = identity, immediate
        dealer.maxmsgsize = MAX_CONTROL_BYTES
        dealer.sndhwm = 0  # the barrier bounds the queue, and a round's parcels must all fit in it
        if self._keys:
            dealer.curve_secretkey = self._keys.curve_secret
            dealer.curve_publickey = dealer.curve_serverkey = self._keys.curve_public
        dealer.connect(f"tcp://{address}:{port}")
        return dealer

    def close(self) -> None:
        if self._authenticator:
            self._authenticator.stop()
        self._context.destroy(linger=0)


class _OnlyKey:
    def __init__(self, public_key: bytes) -> None:
        self._public_key = public_key

    def callback(self, domain: str, key: bytes) -> bool:
        return key == self._public_key
