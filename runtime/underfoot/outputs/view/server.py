"""The view's server. The page asks for each picture, so nothing is drawn or sent while nobody watches."""

import asyncio
import hmac
import json
import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web

from underfoot.config.sections import ViewConfig
from underfoot.errors import UnderfootError
from underfoot.images.labelme import guessed_shapes, write_for_labelling
from underfoot.report import Report
from underfoot.system.claims import new_stamped
from underfoot.system.names import printable
from underfoot.system.realtime import give_way

from .snapshot import snapshot

if TYPE_CHECKING:
    from underfoot.loop.loop import Loop

log = logging.getLogger(__name__)

LOOPBACK = ("127.0.0.1", "localhost", "::1")
PAGES = {
    "/": ("page.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
DRAW_S = 0.08  # between two snapshots, however many watch
SAVE_S = 0.3
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class View:
    backlog = 2
    reads_only = True

    def __init__(self, settings: ViewConfig, loop: "Loop", folder: Path) -> None:
        if settings.host not in LOOPBACK and not settings.token:
            raise UnderfootError(f"a view on {settings.host} needs view.token, of 12 letters or more; or use 127.0.0.1")
        try:
            family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
            self._socket = socket.create_server((settings.host, settings.port), family=family)
        except OSError as error:
            raise UnderfootError(
                f"cannot serve the view on {settings.host}:{settings.port} ({error.strerror}); set another view.port"
            ) from None
        self.address = f"http://{f'[{settings.host}]' if ':' in settings.host else settings.host}:{settings.port}/"
        self._token, self._loop, self._folder = settings.token, loop, folder
        self._report: Report | None = None
        self._times: deque[float | None] = deque(maxlen=300)
        self._drawn: tuple[float, Report, str] | None = None
        self._saved_at = -SAVE_S
        self._events = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="underfoot-view", daemon=True)
        self._thread.start()

    def write(self, report: Report) -> None:
        self._report = report
        self._times.append(report.times_ms.get("total"))

    def close(self) -> None:
        self._events.call_soon_threadsafe(self._stop)
        self._thread.join(0.4)

    def _stop(self) -> None:
        self._stopped.set()

    def _serve(self) -> None:
        give_way()
        self._stopped = asyncio.Event()
        self._events.run_until_complete(self._run())
        self._events.close()

    async def _run(self) -> None:
        application = web.Application(middlewares=[self._guard], client_max_size=1024)
        application.add_routes([web.get("/state", self._state), web.post("/save", self._save)])
        application.add_routes(web.get(path, self._page) for path in PAGES)
        quiet = logging.Logger("view", logging.CRITICAL)  # a stranger's bad requests must not fill the journal
        runner = web.AppRunner(application, access_log=None, logger=quiet, keepalive_timeout=10, shutdown_timeout=0.1)
        await runner.setup()
        await web.SockSite(runner, self._socket).start()
        await self._stopped.wait()
        await runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site's name, made to resolve to this machine, would otherwise count as the page's own origin.
        if not self._token and request.url.host not in LOOPBACK:
            raise web.HTTPForbidden(text="Open the view as 127.0.0.1 or localhost.")
        if request.path not in PAGES:
            # A page of another origin cannot send this header without asking first, and it is never answered.
            given = request.headers.get("X-Underfoot-Token")
            own = request.headers.get("Origin", "").partition("://")[2] in ("", request.host)
            if (
                given is None
                or not own
                or not hmac.compare_digest(
                    given.encode(errors="replace"), (self._token or given).encode(errors="replace")
                )
            ):
                raise web.HTTPForbidden(text="The token is wrong. Open the whole address that was printed.")
        response = await handler(request)
        response.headers.update(HEADERS)
        return response

    async def _page(self, request: web.Request) -> web.Response:
        name, kind = PAGES[request.path]
        return web.Response(body=(files(__package__) / name).read_bytes(), content_type=kind, charset="utf-8")

    async def _state(self, request: web.Request) -> web.Response:
        if self._report is None:
            raise web.HTTPServiceUnavailable(text="Waiting for the first frame.")
        now = time.monotonic()
        if not self._drawn or (self._drawn[1] is not self._report and now - self._drawn[0] >= DRAW_S):
            report = self._report
            state = snapshot(report, self._loop.labeler.spec.classes)
            state |= {"times": [spent and round(spent, 2) for spent in self._times.copy()]}
            self._drawn = now, report, json.dumps(state | {"skipped": dict(self._loop.summary.sink_drops)})
        _, report, text = self._drawn
        idle_s = now - report.captured - report.age_ms / 1000
        stopped = idle_s > 1 + 2.5 / self._loop.source.fps
        if stopped:
            raise web.HTTPServiceUnavailable(text=f"The loop has given nothing for {idle_s:.0f} s.")
        return web.Response(text=text, content_type="application/json")

    async def _save(self, request: web.Request) -> web.Response:
        report = self._report
        if report is None or report.pixels is None:
            raise web.HTTPConflict(text="There is no frame to save.")
        if time.monotonic() - self._saved_at < SAVE_S:
            raise web.HTTPTooManyRequests(text="One moment.")
        self._saved_at = time.monotonic()
        shapes = guessed_shapes(report.labels, self._loop.labeler.classes, report.pixels.shape[1::-1])
        try:
            with new_stamped(self._folder, "frame", ".png") as path:
                await asyncio.to_thread(write_for_labelling, path, report.pixels, report.span, shapes)
        except (UnderfootError, OSError) as error:
            raise web.HTTPInsufficientStorage(text=printable(f"Not saved: {error}")) from None
        return web.Response(text=printable(f"Saved {path}"))
