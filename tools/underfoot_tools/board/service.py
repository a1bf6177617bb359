"""The loop as systemd runs it: readiness, the watchdog and a line of status."""

import logging
import os
import socket
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from underfoot import Loop, Report

log = logging.getLogger(__name__)

STATUS_S = 1.0
LOG_S = 10.0  # between lines about the status, however often it changes


class Supervised:
    def __init__(self, loop: Loop) -> None:
        self._loop, self._address = loop, os.environ.get("NOTIFY_SOCKET", "")
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._ready, self._told_at, self._logged_at, self._counted = False, 0.0, -LOG_S, 0
        self._last: Report | None = None
        self._logged = ""
        loop.pulse = self._pulse

    def follow(self, reports: Iterable[Report]) -> None:
        with self._socket:
            for report in reports:
                first = not self._last or (report.status == "ok" and not self._loop.summary.statuses["ok"] - 1)
                self._last = report
                if first:
                    self._tell()
            self._notify("STOPPING=1")

    def _pulse(self) -> None:
        """Only the frame loop calls this, and only once it is warm; if it hangs, so does the watchdog's food."""
        if not self._ready or time.monotonic() - self._told_at >= STATUS_S:
            self._tell()

    def _tell(self) -> None:
        now, status = time.monotonic(), self._status()
        self._notify(f"STATUS={status}", "WATCHDOG=1", *["READY=1"] * (not self._ready))
        self._ready, self._told_at, self._counted = True, now, self._loop.summary.models.total()
        if self._last and self._last.status != self._logged and now - self._logged_at >= LOG_S:
            log.info("%s", status)
            self._logged, self._logged_at = self._last.status, now

    def _status(self) -> str:
        last, summary = self._last, self._loop.summary
        if last is None:
            return f"stale: waiting for {self._loop.source.name}"
        rate = (summary.models.total() - self._counted) / max(time.monotonic() - self._told_at, STATUS_S)
        parts = [last.reason or f"{rate:.0f} frames/s", f"p99 {summary.percentile_ms(99):.1f} ms"]
        parts += [Path(last.model or self._loop.labeler.model.name).name, f"{summary.statuses['ok']} ok so far"]
        parts += [f"{name} not written" for name in summary.sink_errors.copy()]
        return " ".join(f"{last.status}: {', '.join(parts)}".split())  # a line break would start another command

    def _notify(self, *lines: str) -> None:
        if self._address:
            with suppress(OSError):
                address = "\0" + self._address[1:] if self._address.startswith("@") else self._address
                self._socket.sendto("\n".join(lines).encode(errors="replace"), address)
