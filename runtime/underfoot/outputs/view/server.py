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
from typing import NamedTuple

from aiohttp import web

from underfoot.config.sections import ViewConfig
from underfoot.errors import ConfigError, OutputError, UnderfootError
from underfoot.images.labelme import guessed_shapes, write_for_labelling
from underfoot.outputs.base import RunInfo
from underfoot.report import SILENT_PERIODS, Report
from underfoot.system.claims import new_stamped
from underfoot.system.names import printable
from underfoot.system.realtime import give_way

from .snapshot import snapshot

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
WATCHED_S = 0.5  # after a request
SAVE_S = 0.3
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class _Drawn(NamedTuple):
    at: float
    report: Report
    text: str


class View:
    def __init__(self, run: RunInfo) -> None:
        settings = run.settings.view
        self._socket = _listening(settings)
        self._run = run
        self._token = settings.token
        self._folder = (run.service_folder or Path()) / settings.folder
        self._report: Report | None = None
        self._times: deque[float | None] = deque(maxlen=300)
        self._drawn: _Drawn | None = None
        self._asked_at = -WATCHED_S
        self._saved_at = -SAVE_S
        self._events = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="underfoot-view", daemon=True)
        self._thread.start()

    def write(self, report: Report) -> None:
        self._report = report
        self._times.append(report.times_ms.get("total"))
        # Drawing just after a result keeps clear of the next frame, which drawing on request would often meet.
        now = time.monotonic()
        if self._drawn and now - self._drawn.at >= DRAW_S and now - self._asked_at < WATCHED_S:
            self._drawn = self._draw(report, now)

    def close(self) -> None:
        self._events.call_soon_threadsafe(self._stop)
        self._thread.join(0.4)

    def _stop(self) -> None:
        self._stopped.set()

    def _serve(self) -> None:
        give_way()
        self._stopped = asyncio.Event()
        self._events.run_until_complete(self._answer_requests())
        self._events.close()

    async def _answer_requests(self) -> None:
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
        if request.path not in PAGES and not self._is_our_page(request):
            raise web.HTTPForbidden(text="The token is wrong. Open the whole address that was printed.")
        response = await handler(request)
        response.headers.update(HEADERS)
        return response

    def _is_our_page(self, request: web.Request) -> bool:
        # A page of another origin cannot send this header without asking first, and it is never answered.
        given = request.headers.get("X-Underfoot-Token")
        origin = request.headers.get("Origin", "").partition("://")[2]
        if given is None or origin not in ("", request.host):
            return False
        return self._token is None or hmac.compare_digest(given.encode(errors="replace"), self._token.encode())

    async def _page(self, request: web.Request) -> web.Response:
        name, content_type = PAGES[request.path]
        return web.Response(body=(files(__package__) / name).read_bytes(), content_type=content_type, charset="utf-8")

    async def _state(self, request: web.Request) -> web.Response:
        if self._report is None:
            raise web.HTTPServiceUnavailable(text="Waiting for the first frame.")
        now = time.monotonic()
        self._asked_at = now
        if not self._drawn or (self._drawn.report is not self._report and now - self._drawn.at >= 2 * DRAW_S):
            self._drawn = self._draw(self._report, now)
        report = self._drawn.report
        idle_s = now - report.captured - report.age_ms / 1000
        if idle_s > 1 + SILENT_PERIODS / self._run.fps:
            raise web.HTTPServiceUnavailable(text=f"The loop has given nothing for {idle_s:.0f} s.")
        return web.Response(text=self._drawn.text, content_type="application/json")

    def _draw(self, report: Report, now: float) -> _Drawn:
        state = snapshot(report, self._run.classes)
        state["times"] = [None if spent is None else round(spent, 2) for spent in self._times.copy()]
        state["skipped"] = dict(self._run.losses.skipped)
        return _Drawn(now, report, json.dumps(state))

    async def _save(self, request: web.Request) -> web.Response:
        report = self._report
        if report is None or report.pixels is None:
            raise web.HTTPConflict(text="There is no frame to save.")
        if time.monotonic() - self._saved_at < SAVE_S:
            raise web.HTTPTooManyRequests(text="One moment.")
        self._saved_at = time.monotonic()
        height, width = report.pixels.shape[:2]
        shapes = guessed_shapes(report.labels, [entry.name for entry in self._run.classes], (width, height))
        try:
            with new_stamped(self._folder, "frame", ".png") as path:
                await asyncio.to_thread(write_for_labelling, path, report.pixels, report.span, shapes)
        except (UnderfootError, OSError) as error:
            raise web.HTTPInsufficientStorage(text=printable(f"Not saved: {error}")) from None
        return web.Response(text=printable(f"Saved {path}"))


def _listening(settings: ViewConfig) -> socket.socket:
    if settings.host not in LOOPBACK and not settings.token:
        raise ConfigError(f"a view on {settings.host} needs view.token, of 12 letters or more; or use 127.0.0.1")
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise OutputError(
            f"cannot serve the view on {settings.host}:{settings.port} ({error.strerror}); set another view.port"
        ) from None
