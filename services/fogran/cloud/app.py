"""The cloud's REST interface. It keeps no state, so a restarted cloud is as good as the old one."""

from typing import Annotated

from fastapi import APIRouter, Body, FastAPI, HTTPException, Path, Query, Response
from prometheus_client import Counter
from pydantic import Field

from fogran.model.contents import MAX_FETCH_BYTES, MAX_FETCH_FILES, content
from fogran.rest.access import Access
from fogran.rest.app import service_app
from fogran.scenario.section import Section


class WantedFile(Section):
    file: int = Field(ge=0, lt=2**32)
    size_bytes: int = Field(ge=1, le=MAX_FETCH_BYTES)


def cloud_app(access: Access) -> FastAPI:
    router = APIRouter()
    files_served = Counter("fogran_cloud_files", "Files served.", registry=None)
    bytes_served = Counter("fogran_cloud_bytes", "Bytes of files served.", registry=None)

    @router.post("/files", response_class=Response)
    async def files(
        wanted: Annotated[list[WantedFile], Body(max_length=MAX_FETCH_FILES)],
    ) -> Response:
        """The bytes of these files, one after another."""
        size_bytes = sum(each.size_bytes for each in wanted)
        if size_bytes > MAX_FETCH_BYTES:
            raise HTTPException(413, f"one request may ask for {MAX_FETCH_BYTES:,} bytes at most")
        files_served.inc(len(wanted))
        bytes_served.inc(size_bytes)
        joined = b"".join(content(each.file, each.size_bytes) for each in wanted)
        return Response(joined, media_type="application/octet-stream")

    @router.get("/files/{file}", response_class=Response)
    async def one_file(
        file: Annotated[int, Path(ge=0, lt=2**32)],
        size_bytes: Annotated[int, Query(ge=1, le=MAX_FETCH_BYTES)],
    ) -> Response:
        """The bytes of one file."""
        return await files([WantedFile(file=file, size_bytes=size_bytes)])

    return service_app(
        "cloud", access, router, lambda: [*files_served.collect(), *bytes_served.collect()]
    )
