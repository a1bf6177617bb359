"""The view's server. The page asks for each picture, so nothing is drawn or sent while nobody watches."""

import asyncio
import json
import logging
import socket
import threading
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from underfoot.config.sections import ViewConfig
from underfoot.errors import ConfigError, OutputError
from underfoot.outputs.base import RunInfo
from underfoot.report import SILENT_PERIODS, Report
from underfoot.system.realtime import give_way

from .guard import LOOPBACK, guarded_application, server_socket
from .saving import Saver
from .snapshot import snapshot, verdict

SIDES = (160, 320, 640)  # of the pictures; the page asks for the largest that its link carries in time
DRAW_S = 0.08  # between two snapshots of one size, however many watch
WATCHED_S = 0.5  # after a request


class _Drawn(NamedTuple):
    at: float
    report: Report
    text: str


class View:
    def __init__(self, run: RunInfo) -> None:
        settings = run.settings.view
        self._socket = _listening(settings)
        self._run = run
        self._saver = Saver((run.service_folder or Path()) / settings.folder, run.classes)
        self._report: Report | None = None
        self._times: deque[float | None] = deque(maxlen=300)
        self._drawn: dict[int, _Drawn] = {}
        self._asked_at = dict.fromkeys(SIDES, -WATCHED_S)
        self._events = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="underfoot-view", daemon=True)
        self._thread.start()

    def write(self, report: Report) -> None:
        self._report = report
        self._times.append(report.times_ms.get("total"))
        # Drawing just after a result keeps clear of the next frame, which drawing on request would often meet.
        now = time.monotonic()
        for side, drawn in self._drawn.copy().items():
            if now - drawn.at >= DRAW_S and now - self._asked_at[side] < WATCHED_S:
                self._draw(report, side)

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
        application = guarded_application(__package__, self._run.settings.view.token, largest_request=1024)
        application.add_routes([web.get("/state", self._state), web.post("/save", self._save)])
        application.router.add_get(f"/pictures/{{side:{'|'.join(map(str, SIDES))}}}", self._pictures)
        quiet = logging.Logger("view", logging.CRITICAL)  # a stranger's bad requests must not fill the journal
        runner = web.AppRunner(application, access_log=None, logger=quiet, keepalive_timeout=10, shutdown_timeout=0.1)
        await runner.setup()
        await web.SockSite(runner, self._socket).start()
        await self._stopped.wait()
        await runner.cleanup()

    async def _state(self, request: web.Request) -> web.Response:
        report = self._latest()
        return web.json_response(verdict(report, self._run) | {"age_ms": round(_age_ms(report))})

    async def _pictures(self, request: web.Request) -> web.Response:
        report = self._latest()
        side = int(request.match_info["side"])
        now = time.monotonic()
        self._asked_at[side] = now
        drawn = self._drawn.get(side)
        if not drawn or (drawn.report is not report and now - drawn.at >= 2 * DRAW_S):
            drawn = self._draw(report, side)
        headers = {"X-Age-Ms": f"{_age_ms(drawn.report):.0f}"}
        return web.Response(text=drawn.text, content_type="application/json", headers=headers)

    async def _save(self, request: web.Request) -> web.Response:
        return await self._saver.save(self._latest())

    def _latest(self) -> Report:
        report = self._report
        if report is None:
            raise web.HTTPServiceUnavailable(text="Waiting for the first frame.")
        idle_s = (_age_ms(report) - report.age_ms) / 1000
        if idle_s > 1 + SILENT_PERIODS / self._run.fps:
            raise web.HTTPServiceUnavailable(text=f"The loop has given nothing for {idle_s:.0f} s.")
        return report

    def _draw(self, report: Report, side: int) -> _Drawn:
        state = snapshot(report, self._run, side)
        state["times"] = [None if spent is None else round(spent, 2) for spent in self._times.copy()]
        drawn = _Drawn(time.monotonic(), report, json.dumps(state, separators=(",", ":")))
        self._drawn[side] = drawn
        return drawn


def _age_ms(report: Report) -> float:
    return 1000 * (time.monotonic() - report.captured)


def _listening(settings: ViewConfig) -> socket.socket:
    if settings.host not in LOOPBACK and not settings.token:
        raise ConfigError(f"a view on {settings.host} needs view.token, of 12 letters or more; or use 127.0.0.1")
    try:
        return server_socket(settings.host, settings.port)
    except OSError as error:
        raise OutputError(
            f"cannot serve the view on {settings.host}:{settings.port} ({error.strerror}); set another view.port"
        ) from None
