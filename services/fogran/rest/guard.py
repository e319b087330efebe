"""The checks that every request passes before it reaches a route."""

import base64
import re
import secrets

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fogran.rest.access import TESTBED_HEADER, Access, is_loopback

MAX_BODY_BYTES = 2**20
_TOO_LARGE = f"a request body is limited to {MAX_BODY_BYTES:,} bytes"
_NODE_NAME = re.compile(r"emulator|cloud|console|station|hub|[a-z]+-\d+")


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        if objection := self._objection(scope["path"], Headers(scope=scope)):
            status, detail = objection
            challenge = {"WWW-Authenticate": 'Basic realm="fogran"'} if status == 401 else None
            await JSONResponse({"detail": detail}, status, challenge)(scope, receive, send)
            return
        received_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        await self._app(scope, receive_within_limit, send)

    def _objection(self, path: str, headers: Headers) -> tuple[int, str] | None:
        access, authority = self._access, headers.get("host", "").lower()
        host = re.sub(r":\d*$", "", authority).strip("[]")
        listed = host in (name.lower() for name in access.allowed_hosts)
        if not (is_loopback(host) or _NODE_NAME.fullmatch(host) or listed):
            return 403, f"the host name {host[:80]!r} is not allowed; list it with --allow-host"
        if "origin" in headers and headers["origin"].lower().partition("://")[2] != authority:
            return 403, "pages from other origins may not use this API"
        if headers.get(TESTBED_HEADER, access.testbed) != access.testbed:
            return 409, "this service belongs to another testbed"
        if access.keys and path != "/healthz":
            token = _token(headers.get("authorization", ""))
            if not secrets.compare_digest(token, access.keys.token.encode()):
                return 401, "send the testbed's token, as a Bearer token or as the password"
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, _TOO_LARGE
        return None


def _token(authorization: str) -> bytes:
    """Browsers can ask their user only for Basic credentials, so the password counts too."""
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() != "basic":
        return credentials.encode()
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""
