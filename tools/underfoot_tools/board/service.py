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
        self._loop = loop
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._ready = False
        self._last: Report | None = None
        self._told_at = 0.0
        self._labelled_by_then = 0
        self._logged_status = ""
        self._logged_at = -LOG_S
        loop.pulse = self._pulse

    def follow(self, reports: Iterable[Report]) -> None:
        with self._socket:
            for report in reports:
                is_first = self._last is None
                is_first_ok = report.status == "ok" and self._loop.summary.statuses["ok"] == 1
                self._last = report
                if is_first or is_first_ok:
                    self._tell()
            self._notify("STOPPING=1")

    def _pulse(self) -> None:
        """Only the frame loop calls this, and only once it is warm; if it hangs, so does the watchdog's food."""
        if not self._ready or time.monotonic() - self._told_at >= STATUS_S:
            self._tell()

    def _tell(self) -> None:
        now = time.monotonic()
        status = self._status()
        lines = [f"STATUS={status}", "WATCHDOG=1"]
        if not self._ready:
            lines.append("READY=1")
        self._notify(*lines)
        self._ready = True
        self._told_at = now
        self._labelled_by_then = self._loop.summary.models.total()
        if self._last and self._last.status != self._logged_status and now - self._logged_at >= LOG_S:
            log.info("%s", status)
            self._logged_status = self._last.status
            self._logged_at = now

    def _status(self) -> str:
        last = self._last
        if last is None:
            return f"stale: waiting for {self._loop.source.name}"
        summary = self._loop.summary
        rate = (summary.models.total() - self._labelled_by_then) / max(time.monotonic() - self._told_at, STATUS_S)
        parts = [last.reason or f"{rate:.0f} frames/s", f"p99 {summary.percentile_ms(99):.1f} ms"]
        parts += [Path(last.model or self._loop.labeler.model.name).name, f"{summary.statuses['ok']} ok so far"]
        parts += [f"{name} not written ({error[:200]})" for name, error in summary.sink_errors.copy().items()]
        return " ".join(f"{last.status}: {', '.join(parts)}".split())  # a line break would start another command

    def _notify(self, *lines: str) -> None:
        if self._address:
            with suppress(OSError):
                address = "\0" + self._address[1:] if self._address.startswith("@") else self._address
                self._socket.sendto("\n".join(lines).encode(errors="replace"), address)
