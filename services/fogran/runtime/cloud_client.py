"""A FAP's fetches from the cloud over HTTP."""

import time
from itertools import accumulate, pairwise

import httpx

from fogran.rest.access import Access
from fogran.rest.app import API
from fogran.runtime.conditions import Address
from fogran.runtime.problem import Fetched

_PAUSES_S = (0.0, 0.05, 0.2)  # before each try
_TIMEOUT_S = 5.0  # of silence at any stage; httpx has no limit on a request as a whole
_REST_S = 1.0  # after a failure the cloud is left alone, so that its outage does not slow the run


class CloudClient:
    def __init__(self, access: Access) -> None:
        self._http = httpx.Client(
            headers=access.headers("cloud"), timeout=_TIMEOUT_S, trust_env=False
        )
        self._resting_until_s = 0.0

    def fetch(self, cloud: Address, files: list[tuple[int, int]]) -> Fetched | None:
        """None if the cloud is down."""
        started_s = time.monotonic()
        if started_s < self._resting_until_s:
            return None
        wanted = [{"file": file, "size_bytes": size} for file, size in files]
        ends = list(accumulate((size for _, size in files), initial=0))
        for pause_s in _PAUSES_S[: 1 if self._resting_until_s else None]:
            time.sleep(pause_s)
            try:
                response = self._http.post(
                    f"http://{cloud.host}:{cloud.port}{API}/files", json=wanted
                )
                response.raise_for_status()
            except httpx.TimeoutException:
                break
            except httpx.HTTPError:
                continue
            self._resting_until_s = 0.0
            contents = [response.content[start:end] for start, end in pairwise(ends)]
            return Fetched(contents, _http_bytes(response))
        self._resting_until_s = time.monotonic() + max(_REST_S, 2 * (time.monotonic() - started_s))
        return None


def _http_bytes(response: httpx.Response) -> int:
    """The request and the response as they stood on the TCP stream."""
    request = response.request
    first_lines = f"POST {request.url.path} HTTP/1.1\r\nHTTP/1.1 200 OK\r\n"
    headers = [*request.headers.raw, *response.headers.raw]
    header_bytes = sum(len(name) + len(b": \r\n") + len(value) for name, value in headers)
    blank_lines = 2 * len(b"\r\n")
    return (
        len(first_lines) + header_bytes + blank_lines + len(request.content) + len(response.content)
    )
