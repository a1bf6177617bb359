"""The link with an autopilot, both ways."""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from underfoot.control.commanders import commander_for
from underfoot.control.sight import Sight
from underfoot.errors import OutputError
from underfoot.mavlink.link import Link, dialect
from underfoot.report import Report
from underfoot.vehicle.mavlink import STREAMS, Telemetry
from underfoot.vehicle.state import Reading

from .base import RunInfo

log = logging.getLogger(__name__)

BEAT_S = 1.0
SILENT_S = 4.0
ASK_AGAIN_S = 5.0  # a ground station may have changed the rates, or the autopilot may have restarted
LAST_WORD_S = 0.3


class Autopilot:
    """A thread of its own does all the talking, so it goes on when reports stop."""

    def __init__(self, run: RunInfo, tell: Callable[[Reading], None]) -> None:
        self._link = Link(run.settings.mavlink)
        self._telemetry = Telemetry(tell)
        self._sight = Sight()
        self._commander = commander_for(self._link, run.settings, self._sight)
        self._reports: queue.SimpleQueue[Report] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._in_service = run.service_folder is not None
        self._complaint = ""
        self._heard_at = time.monotonic()
        self._beaten_at = -math.inf
        self._asked_at = -math.inf
        self._talker = threading.Thread(target=self._talk, name="underfoot-autopilot", daemon=True)
        self._talker.start()

    def write(self, report: Report) -> None:
        if not self._talker.is_alive():
            raise OutputError(f"the link on {self._link.address} has failed; see what it printed")
        self._reports.put(report)
        if self._complaint and self._in_service:  # which shows it in its status, and goes on
            raise OutputError(self._complaint)

    def close(self) -> None:
        self._closing.set()
        self._talker.join(LAST_WORD_S)

    def _talk(self) -> None:
        with closing(self._link):
            try:
                while not self._closing.is_set():
                    self._take_turn(self._link.receive())
            finally:
                if self._commander:
                    self._commander.hold("it has stopped", time.monotonic())

    def _take_turn(self, messages: list[Any]) -> None:
        while not self._reports.empty():
            report = self._reports.get()
            self._sight.see(report)
            if self._commander:
                self._commander.see(report)
        now = time.monotonic()
        for message in messages:
            self._heard_at = now
            self._telemetry.hear(message, now)
            if self._commander:
                self._commander.hear(message, now)
        if self._commander:
            self._commander.act(now)
        if now - self._beaten_at >= BEAT_S:
            self._beaten_at = now
            self._link.beat(sound=not self._sight.trouble(now, bears_lateness=True))
            self._check(now)
        if self._link.autopilot and now - self._asked_at >= ASK_AGAIN_S:
            self._asked_at = now
            self._ask()

    def _check(self, now: float) -> None:
        complaint = ""
        if now - self._heard_at > SILENT_S:
            complaint = f"no autopilot is heard on {self._link.address}; check the wiring, mavlink.baud and its port"
        elif self._commander:
            complaint = self._commander.complaint()
        if complaint and complaint != self._complaint and not self._in_service:
            log.warning("%s", complaint)
        self._complaint = complaint

    def _ask(self) -> None:
        rates = STREAMS | (self._commander.streams if self._commander else {})
        for message_id, rate in rates.items():
            self._link.command(dialect.MAV_CMD_SET_MESSAGE_INTERVAL, message_id, 1e6 / rate)
        if self._commander:
            self._commander.ask_for_parameters()
