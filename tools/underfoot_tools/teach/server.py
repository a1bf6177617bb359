"""The page's server."""

import asyncio
import json
import secrets
import socket
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from underfoot import UnderfootError
from underfoot.classes import TerrainClass
from underfoot.config.sections import ViewConfig
from underfoot.outputs.view.guard import Handler, guarded_application, server_socket
from underfoot.system.names import printable

from .sitting import Sitting

LARGEST_REQUEST = 8 << 20  # bytes, for all of one frame's shapes
Body = TypeVar("Body")


class _Shapes(msgspec.Struct):
    shapes: list[dict[str, Any]]
    version: str


class _Class(msgspec.Struct):
    old_name: str | None
    entry: TerrainClass


def listening(host: str, port: int) -> socket.socket:
    try:
        return server_socket(host, port)
    except OSError as error:
        raise UnderfootError(f"cannot serve on {host}:{port} ({error.strerror}); check --host and --port") from None


def serve(sitting: Sitting, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Answer the page until a signal ends it. `announce` hears its address."""
    host, port = listener.getsockname()[:2]
    token = secrets.token_urlsafe(12)  # the page writes files, so other users of this machine need it too
    application = guarded_application(__package__, token, largest_request=LARGEST_REQUEST)
    application.middlewares.append(_refusals)
    with ThreadPoolExecutor(1) as painting, ThreadPoolExecutor(1) as judging:
        application.add_routes(_routes(sitting, painting, judging))
        announce(ViewConfig(host=host, port=port, token=token).address)
        web.run_app(application, sock=listener, print=None, access_log=None, shutdown_timeout=1)


def _routes(sitting: Sitting, painting: Executor, judging: Executor) -> web.RouteTableDef:
    """Judging has a thread of its own, so that no stroke waits for it."""
    routes = web.RouteTableDef()

    async def answer(work: Callable[..., Any], *arguments: Any, on: Executor = painting) -> web.Response:
        return web.Response(text=json.dumps(await asyncio.wrap_future(on.submit(work, *arguments))))

    def index_in(request: web.Request) -> int:
        index = int(request.match_info["index"])
        if index >= len(sitting.names):
            raise web.HTTPNotFound(text="There is no such frame.")
        return index

    @routes.get("/outline")
    async def outline(request: web.Request) -> web.Response:
        return await answer(sitting.outline)

    @routes.get("/frames/{index:[0-9]{1,6}}")
    async def frame(request: web.Request) -> web.Response:
        return await answer(sitting.frame, index_in(request))

    @routes.put("/frames/{index:[0-9]{1,6}}")
    async def put_shapes(request: web.Request) -> web.Response:
        body = await _body(request, _Shapes)
        return await answer(sitting.put_shapes, index_in(request), body.shapes, body.version)

    @routes.put("/classes")
    async def put_class(request: web.Request) -> web.Response:
        body = await _body(request, _Class)
        return await answer(sitting.put_class, body.old_name, body.entry)

    @routes.get("/findings")
    async def findings(request: web.Request) -> web.Response:
        return await answer(await asyncio.wrap_future(painting.submit(sitting.findings)), on=judging)

    @routes.post("/model")
    async def write_model(request: web.Request) -> web.Response:
        return await answer(sitting.write_model)

    return routes


async def _body(request: web.Request, kind: type[Body]) -> Body:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise web.HTTPBadRequest(text=f"That cannot be kept: {error}") from None


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except UnderfootError as error:
        raise web.HTTPConflict(text=printable(str(error))) from None
