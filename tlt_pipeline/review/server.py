"""The review page's server. It listens on loopback, and answers only its own page."""

import socket
import webbrowser
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tlt_pipeline.data_directory import DataDirectory
from tlt_pipeline.errors import InputError, PipelineError, explain
from tlt_pipeline.results import REPORT
from tlt_pipeline.review.actions import Action, perform
from tlt_pipeline.review.desk import Desk
from tlt_pipeline.review.journal import READ_ONLY, Journal, is_writable
from tlt_pipeline.review.pictures import Masker, Pictures
from tlt_pipeline.review.runner import Runner
from tlt_pipeline.review.view import click_id, photo_view

LISTED = ("path", "plot", "kind", "status", "reason", "width_px", "height_px")
HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Api:
    """Each method answers /api/<its name>, from the query and the body."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._journal, self._runner = desk, Journal(), Runner(desk)
        self._pictures, self._masker, self._turn = Pictures(), Masker(desk.season.settings), RLock()

    def season(self, query: Mapping[str, str], body: bytes) -> dict[str, Any]:
        season = self._desk.season
        with self._turn:
            if "again" in query:
                self._desk.look_for_photos()
            photos = self._desk.photos.values()
        return {
            "name": season.name,
            "read_only": None if is_writable(season.folder) else READ_ONLY.format(season.folder),
            "has_report": (season.results_dir / REPORT).exists(),
            "photos": [
                {name: getattr(p, name) for name in LISTED} | {"date": p.date and str(p.date)} for p in photos
            ],
        }

    def view(self, query: Mapping[str, str], body: bytes) -> dict[str, Any]:
        with self._turn:
            return photo_view(self._desk, self._desk.photo(query["photo"]))

    def tile(self, query: Mapping[str, str], body: bytes) -> Response:
        halvings, column, row = (abs(int(query[name])) for name in "zxy")
        return Response(
            self._pictures.tile(self._file(query), halvings, column, row), media_type="image/jpeg"
        )

    def prepare(self, query: Mapping[str, str], body: bytes) -> dict[str, Any]:
        with self._turn:
            photo = self._desk.photo(query["photo"])
            radius_px, clicks = self._desk.last_run.radius_px(photo), self._points(photo, "berry")
        self._masker.prepare(self._pictures.pixels(self._file(query)), clicks, radius_px)
        return {}

    def mask(self, query: Mapping[str, str], body: bytes) -> dict[str, Any]:
        with self._turn:
            photo = self._desk.photo(query["photo"])
            clicks = [
                click for click in self._desk.clicks_of_plot(photo) if click_id(click) == query["click"]
            ]
            if not (clicks and clicks[0].point):
                return {"outline": None}
            track, others = clicks[0].track, self._points(photo, "berry")
            points = self._points(photo, "berry", track) if track else np.array([clicks[0].point])
            background = self._points(photo, "background", track, None)
        blob = self._masker.mask(self._pictures.pixels(self._file(query)), points, background, others)
        return {"outline": blob.outline.round(1).tolist(), "is_berry": blob.score > 0}

    def edit(self, query: Mapping[str, str], body: bytes) -> dict[str, Any]:
        action = Action.model_validate_json(body)
        with self._turn:
            return {"track": perform(self._desk, self._journal, action)} | self.view(
                {"photo": action.photo}, b""
            )

    def undo(self, query: Mapping[str, str], body: bytes) -> dict[str, Any]:
        with self._turn:
            return {"path": self._journal.redo() if "redo" in query else self._journal.undo()}

    def run(self, query: Mapping[str, str], body: bytes) -> dict[str, Any]:
        if "until" in query:
            self._runner.start(query["until"])
        return self._runner.state()

    def report(self, query: Mapping[str, str], body: bytes) -> Response:
        return FileResponse(self._desk.season.results_dir / REPORT)

    def _file(self, query: Mapping[str, str]) -> Path:
        with self._turn:
            return self._desk.season.folder / self._desk.photo(query["photo"]).path

    def _points(self, photo: Any, meaning: str, *tracks: str | None) -> Any:
        clicks = (
            click
            for click in self._desk.clicks_of_plot(photo)
            if (click.photo, click.meaning) == (photo.path, meaning)
        )
        return np.reshape(
            [click.point for click in clicks if click.point and (not tracks or click.track in tracks)],
            (-1, 2),
        )


def review_app(desk: Desk) -> Starlette:
    api = Api(desk)
    routes = [
        *(_route(method, "GET") for method in (api.season, api.view, api.tile, api.report)),
        *(_route(method, "POST") for method in (api.prepare, api.mask, api.edit, api.undo, api.run)),
    ]
    # Another site can point a name of its own at this machine.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    page = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return Starlette(
        routes=[*routes, page], middleware=[hosts, Middleware(BaseHTTPMiddleware, dispatch=_own_page_only)]
    )


def _route(method: Callable[[Mapping[str, str], bytes], Any], verb: str) -> Route:
    async def answer(request: Request) -> Response:
        try:
            result = await run_in_threadpool(method, request.query_params, await request.body())
        except (PipelineError, OSError) as error:
            return JSONResponse({"error": explain(error)}, 400)
        except ValidationError as error:
            problem = error.errors()[0]
            return JSONResponse(
                {"error": f"{' '.join(map(str, problem['loc'][:1]))}: {problem['msg']}."}, 400
            )
        return result if isinstance(result, Response) else JSONResponse(result)

    return Route(f"/api/{method.__name__}", answer, methods=[verb])


async def _own_page_only(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """A browser names the site that a request comes from. Others may only link to the page."""
    own = f"http://{request.headers['host']}"
    is_foreign = request.headers.get("origin", own) != own or request.headers.get("sec-fetch-site") in (
        "cross-site",
        "same-site",
    )
    if is_foreign and (request.method, request.url.path) != ("GET", "/"):
        return JSONResponse({"error": "Only the review page may ask this."}, 403)
    response = await answer(request)
    response.headers.update(HEADERS)
    return response


def serve(
    data: DataDirectory, name: str, overrides: Mapping[str, Any], port: int, open_browser: bool
) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        raise InputError(
            f"Port {port} cannot be used. Stop what uses it, or choose another with --port."
        ) from None
    with listener:
        # asyncio sets this only on sockets of its own making. Without it, each answer waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        desk, address = Desk(data, name, overrides), f"http://127.0.0.1:{port}"
        print(
            f"Reviewing {len(desk.photos):,} photos of {name} at {address}. Ctrl+C stops the server.",
            flush=True,
        )
        if not is_writable(desk.season.folder):
            print(f"Warning: {READ_ONLY.format(desk.season.folder)}", flush=True)
        if open_browser:
            webbrowser.open(address)
        uvicorn.Server(uvicorn.Config(review_app(desk), log_level="warning")).run([listener])
