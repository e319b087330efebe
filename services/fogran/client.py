"""A typed client for the console's REST API."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import monotonic, sleep
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
import numpy as np
from pydantic import TypeAdapter

from fogran.errors import FogranError
from fogran.rest import answers
from fogran.storage.files import writing

Answer = TypeVar("Answer")
Update = answers.Status | answers.Overhead | answers.WorldView
_EVENTS: dict[str, type[Update]] = {
    "status": answers.Status,
    "overhead": answers.Overhead,
    "world": answers.WorldView,
}
_POLL_S = 0.25


class ApiError(FogranError):
    """The console refused a call, or did not answer; then `status_code` is None."""

    def __init__(self, message: str, status_code: int | None = None) -> None:
        super().__init__(message)
        self.status_code = status_code


class Client:
    """Watches and steers one testbed. A `node` is a FAP's index, or a name such as `ue-2`."""

    def __init__(
        self, url: str = "http://127.0.0.1:8000", token: str | None = None, timeout_s: float = 60
    ) -> None:
        self.url = url.rstrip("/")
        headers = {"authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1", headers=headers, timeout=timeout_s, trust_env=False
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def status(self) -> answers.Status:
        return self._get(answers.Status, "status")

    def overhead(self) -> answers.Overhead:
        return self._get(answers.Overhead, "overhead")

    def history(self) -> answers.History:
        return self._get(answers.History, "history")

    def world(self) -> answers.WorldView:
        return self._get(answers.WorldView, "world")

    def glance(self) -> answers.Glance:
        return self._get(answers.Glance, "glance")

    def scenario(self) -> dict[str, Any]:
        return self._get(dict[str, Any], "scenario")

    def summary(self) -> dict[str, Any]:
        return self._get(dict[str, Any], "summary")

    def download(self, path: str | Path) -> Path:
        """Save the run folder, less its checkpoints, as a zip file."""
        path, content = Path(path), self._call("GET", "download")
        with writing(path):
            path.write_bytes(content)
        return path

    def events(self, rounds: int | None = None) -> Iterator[Update]:
        """The status, the overhead and the world, once a second."""
        with self._answer("GET", "events", params={"rounds": rounds} if rounds else {}) as response:
            name = ""
            # Not iter_lines, which also ends a line at characters that a label may hold.
            pending = b""
            for chunk in response.iter_bytes():
                *lines, pending = (pending + chunk).split(b"\n")
                for field, _, value in (line.partition(b": ") for line in lines):
                    if field == b"event":
                        name = value.decode()
                    elif field == b"data":
                        yield _EVENTS[name].model_validate_json(value)

    def wait_until_trained(self, timeout_s: float = 3600) -> dict[str, Any]:
        """The summary, once there is one. Waits also for a console that is still starting."""
        deadline_s = monotonic() + timeout_s
        while True:
            try:
                status = self.status()
            except ApiError as error:
                if error.status_code or monotonic() > deadline_s:
                    raise
            else:
                if status.state in ("serving", "finished"):
                    return self.summary()
                if status.state in ("failed", "stopped"):
                    raise ApiError(status.error or f"the run has {status.state}")
                if monotonic() > deadline_s:
                    raise ApiError(f"the run is still {status.state} after {timeout_s:g} s")
            sleep(_POLL_S)

    def nodes(self) -> list[answers.FapView]:
        """Every agent, and then the hub."""
        return self._get(list[answers.FapView], "nodes")

    def faps(self) -> list[answers.FapView]:
        return self._get(list[answers.FapView], "faps")

    def ues(self) -> list[answers.FapView]:
        return self._get(list[answers.FapView], "ues")

    def node(self, node: int | str) -> answers.FapView:
        return self._get(answers.FapView, _path(node))

    def view(self, node: int | str) -> dict[str, np.ndarray]:
        """What the agent was last given to act on: lane 0's arrays, without the axis of lanes."""
        arrays = self._get(answers.NodeView, f"{_path(node)}/view").arrays
        return {name: array.numpy() for name, array in arrays.items()}

    def modules(self, node: int | str) -> list[answers.ModuleView]:
        return self._get(list[answers.ModuleView], f"{_path(node)}/modules")

    def topics(self, node: int | str) -> list[answers.Topic]:
        return self._get(list[answers.Topic], f"{_path(node)}/topics")

    def curves(self, node: int | str) -> answers.Series:
        return self._get(answers.Series, f"{_path(node)}/curves")

    def cache(self, node: int | str) -> answers.CacheView:
        return self._get(answers.CacheView, f"{_path(node)}/cache")

    def cached_file(self, node: int | str, file: int) -> bytes:
        return self._call("GET", f"{_path(node)}/cache/{file}")

    def replay(self, node: int | str, samples: int = 3) -> answers.ReplayView:
        return self._get(answers.ReplayView, f"{_path(node)}/replay", samples=samples)

    def model(self, node: int | str) -> answers.ModelView:
        return self._get(answers.ModelView, f"{_path(node)}/model")

    def q_values(self, node: int | str, observation: Sequence[float]) -> answers.QValues:
        body = {"observation": [float(value) for value in observation]}
        return answers.QValues.model_validate_json(
            self._call("POST", f"{_path(node)}/q-values", json=body)
        )

    def pause(self) -> int:
        """Like every control, gives the first tick that it affects."""
        return self._control("pause")

    def resume(self) -> int:
        return self._control("resume")

    def step(self) -> int:
        return self._control("step")

    def pace(self, ticks_per_s: float) -> int:
        """0 lifts the limit."""
        return self._control("pace", ticks_per_s=ticks_per_s)

    def change_link(self, source: int | str, target: int | str, **values: float | bool) -> int:
        """An end is an agent's index or "hub". `values` are such as `up=False`, `rate_bps=1e6`."""
        return self._control("links", source=source, target=target, **values)

    def change_exchange(self, **values: str | float) -> int:
        """`values` are fields of `ExchangeChange`, such as `strategy="td-error"`."""
        return self._control("exchange", **values)

    def _get(self, answer: type[Answer], path: str, **params: int) -> Answer:
        return TypeAdapter(answer).validate_json(self._call("GET", path, params=params))

    def _control(self, path: str, **body: Any) -> int:
        return answers.Applied.model_validate_json(self._call("POST", path, json=body or {})).tick

    def _call(self, method: str, path: str, **options: Any) -> bytes:
        with self._answer(method, path, **options) as response:
            return response.read()

    @contextmanager
    def _answer(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    response.read()
                    raise ApiError(_reason(response), response.status_code)
                yield response
        except httpx.HTTPError as error:
            raise ApiError(f"the console at {self.url} does not answer: {error}") from error


def _path(node: int | str) -> str:
    return f"nodes/{quote(node, safe='')}" if isinstance(node, str) else f"faps/{node}"


def _reason(response: httpx.Response) -> str:
    if response.headers.get("content-type") != "application/json":
        return f"{response.url} answered {response.status_code} {response.reason_phrase}"
    detail = response.json().get("detail", response.reason_phrase)
    if isinstance(detail, list):
        return "; ".join(f"{'.'.join(each['loc'][1:])}: {each['msg']}" for each in detail)
    return str(detail)
