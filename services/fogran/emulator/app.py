"""The emulator's REST interface, which the console passes on and documents."""

import io
import zipfile
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from fogran.emulator.presentation import costs, problem_view, view_files
from fogran.emulator.run import Run
from fogran.errors import FogranError
from fogran.rest.answers import (
    Applied,
    Figures,
    History,
    Overhead,
    Pace,
    Series,
    Status,
    Topic,
    WorldView,
)
from fogran.scenario.backhaul import ExchangeChange, LinkChange
from fogran.storage.folder import RunFolder

_CONTROL_DEADLINE_S = 20


def routes(run: Run) -> APIRouter:
    router, live, controls = APIRouter(), run.live, run.controls
    team = run.schedule.team
    problem = problem_view(team)

    def known(node: str) -> str:
        if node not in team.names:
            raise HTTPException(404, f"this run has no {node[:80]}")
        return node

    def applied(control: Callable[..., None], *arguments: Any) -> Applied:
        if live.state in ("finished", "stopped", "failed"):
            raise HTTPException(409, f"the run has {live.state}")
        future = controls.submit(control, *arguments)
        try:
            return Applied(tick=future.result(_CONTROL_DEADLINE_S))
        except TimeoutError:
            if not future.cancel():
                return Applied(tick=future.result(_CONTROL_DEADLINE_S))
            raise HTTPException(409, f"the run is busy {live.state}; nothing was changed") from None
        except FogranError as error:
            raise HTTPException(422, str(error)) from error

    @router.get("/status")
    def status() -> Status:
        return live.status()

    @router.get("/overhead")
    def overhead() -> Overhead:
        return live.overhead()

    @router.get("/history")
    def history() -> History:
        return live.history()

    @router.get("/world")
    def world() -> WorldView:
        return live.world()

    @router.get("/figures")
    def figures() -> Figures:
        summary = run.folder.summary if run.folder.finished else {}
        return Figures(
            problem=problem,
            overhead=live.brief_overhead(),
            history=live.history(),
            world=live.world(),
            policies=summary.get("policies"),
            results_damaged=summary.get("damaged"),
            costs=costs(summary),
        )

    @router.get("/nodes/{node}/topics")
    def topics(node: str) -> list[Topic]:
        return live.topics(known(node))

    @router.get("/nodes/{node}/curves")
    def curves(node: str) -> Series:
        return live.curves(known(node))

    @router.get("/problem/{name}", response_class=Response)
    def view_file(name: str) -> Response:
        """A file of the problem's dashboard view, for the console, which loads no plug-ins."""
        if not (path := view_files(team.problem).get(name)):
            raise HTTPException(404, "the problem's dashboard view has no such file")
        kind = "text/css" if path.suffix == ".css" else "text/javascript"
        return Response(path.read_bytes(), media_type=kind)

    @router.get("/scenario")
    def scenario() -> dict[str, Any]:
        return run.scenario.model_dump(mode="json")

    @router.get("/summary")
    def summary() -> dict[str, Any]:
        if not run.folder.finished:
            raise HTTPException(404, "the run has not finished training")
        return run.folder.summary

    @router.get("/download", response_class=Response)
    def download() -> Response:
        disposition = {"Content-Disposition": 'attachment; filename="fogran-run.zip"'}
        return Response(_zipped(run.folder), media_type="application/zip", headers=disposition)

    @router.post("/pause")
    def pause() -> Applied:
        return applied(controls.pause)

    @router.post("/resume")
    def resume() -> Applied:
        return applied(controls.resume)

    @router.post("/step")
    def step() -> Applied:
        return applied(controls.step)

    @router.post("/pace")
    def pace(pace: Pace) -> Applied:
        return applied(controls.pace, pace.ticks_per_s)

    @router.post("/links")
    def change_link(change: LinkChange) -> Applied:
        return applied(controls.change_link, change)

    @router.post("/exchange")
    def change_exchange(change: ExchangeChange) -> Applied:
        return applied(controls.change_exchange, change)

    return router


def _zipped(folder: RunFolder) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in folder.result_files():
            archive.write(path, path.relative_to(folder.path))
    return packed.getvalue()
