"""A thread for each sink, so that none can hold up the loop."""

import logging
import queue
import threading
import time

from underfoot.errors import UnderfootError
from underfoot.loop.summary import Summary
from underfoot.report import Report
from underfoot.system.realtime import give_way

from . import Sink

log = logging.getLogger(__name__)

LIVE_BACKLOG, FILE_BACKLOG = 12, 2
LIVE_CLOSING_S = 0.9
FILE_DEADLINE_S = 120.0
HEAD_START_S = 0.002  # for the loop's own caller and for an urgent sink, which would otherwise wait for the interpreter


class SinkWorker:
    def __init__(self, sink: Sink, live: bool, summary: Summary, forgiving: bool) -> None:
        self._sink, self._live, self._forgiving = sink, live, forgiving
        self._drops, self._errors = summary.sink_drops, summary.sink_errors
        self._name = type(sink).__name__
        self._reports: queue.SimpleQueue[Report | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(getattr(sink, "backlog", LIVE_BACKLOG) if live else FILE_BACKLOG)
        self._patience = LIVE_CLOSING_S if live else FILE_DEADLINE_S
        self._give_up_at = float("inf")
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._write_all, name=f"underfoot-{self._name}", daemon=True)
        self._thread.start()

    def finish(self) -> None:
        """Take no more reports. Half of the time left is for those waiting, and half for closing."""
        self._give_up_at = time.monotonic() + self._patience / 2
        self._reports.put(None)

    def join(self) -> Exception | None:
        self._thread.join(self._give_up_at + self._patience / 2 - time.monotonic())
        return self._error

    def send(self, report: Report) -> None:
        if self._error:
            raise self._error
        if self._room.acquire(timeout=0 if self._live else FILE_DEADLINE_S):
            self._reports.put(report)
        elif self._live:
            self._drops[self._name] += 1
        else:
            raise UnderfootError(f"{self._name} has taken no frame for {FILE_DEADLINE_S:.0f} s; check the disk")

    def _write_all(self) -> None:
        if not (urgent := getattr(self._sink, "urgent", False)):
            give_way()
        try:
            try:
                while report := self._reports.get():
                    if self._live and not urgent and self._reports.empty():
                        time.sleep(HEAD_START_S)
                    if time.monotonic() < self._give_up_at:
                        self._write(report)
                    else:
                        self._drops[self._name] += 1
                    self._room.release()
            finally:
                self._sink.close()
        except Exception as error:
            self._error = error
            self._room.release()

    def _write(self, report: Report) -> None:
        try:
            self._sink.write(report if getattr(self._sink, "reads_only", False) else report.copy())
            self._errors.pop(self._name, None)
        except (UnderfootError, OSError) as error:
            if not self._forgiving:
                raise
            if self._name not in self._errors:
                log.warning("%s (labelling goes on)", error)
            self._errors[self._name] = str(error)
            self._drops[self._name] += 1


def close_all(workers: list[SinkWorker]) -> None:
    """Side by side, so that stalled sinks share one deadline."""
    for worker in workers:
        worker.finish()
    if errors := [error for worker in workers if (error := worker.join())]:
        raise errors[0]
