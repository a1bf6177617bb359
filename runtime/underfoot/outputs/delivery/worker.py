"""A thread for one sink, so that it can hold up neither the loop nor another sink."""

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence

from underfoot.errors import OutputError, UnderfootError
from underfoot.frames import file_backlog
from underfoot.outputs.base import Losses, Pace, Sink
from underfoot.report import Report
from underfoot.system.realtime import give_way

log = logging.getLogger(__name__)

FILE_DEADLINE_S = 120.0
HEAD_START_S = 0.002  # for the loop's own caller and for an urgent sink, which would otherwise wait for the interpreter


class SinkWorker:
    """In a live run, a sink that falls behind misses its oldest reports. In a run over files, the sender waits."""

    def __init__(self, name: str, sink: Sink, *, pace: Pace, live: bool, losses: Losses, forgiving: bool) -> None:
        """If it is `forgiving`, a write that fails is counted, and the next is tried."""
        self.name = name
        self.sink = sink
        self.pace = pace
        self.failure: Exception | None = None
        self.writing_since: float | None = None
        self._live = live
        self._losses = losses
        self._forgiving = forgiving
        self._waiting: deque[Report] = deque()
        self._changed = threading.Condition()
        self._patience_s = pace.closing_s if live else FILE_DEADLINE_S
        self._finished_at: float | None = None
        self._thread = threading.Thread(target=self._work, name=f"underfoot-{name}", daemon=True)
        self._thread.start()

    def send(self, report: Report) -> None:
        with self._changed:
            if not self._live:
                self._wait_for_room(file_backlog(report.labels.shape))
            elif len(self._waiting) >= self.pace.backlog:
                self._waiting.popleft()
                self._losses.skipped[self.name] += 1
            self._waiting.append(report)
            self._changed.notify()

    def write_here(self, reports: Sequence[Report]) -> None:
        """Writes on the caller's thread, in place of `send`. These reports have been waiting together."""
        wanted = reports[-self.pace.backlog :] if self._live else reports
        for report in wanted:
            self._write(report)
        if len(wanted) < len(reports):
            self._losses.skipped[self.name] += len(reports) - len(wanted)

    def finish(self) -> None:
        """It takes no more reports. Half of its patience is for those waiting, and half for closing."""
        with self._changed:
            self._finished_at = time.monotonic()
            self._changed.notify()

    def join(self) -> None:
        assert self._finished_at is not None
        self._thread.join(self._finished_at + self._patience_s - time.monotonic())

    def _wait_for_room(self, backlog: int) -> None:
        if not self._changed.wait_for(lambda: self.failure or len(self._waiting) < backlog, FILE_DEADLINE_S):
            self.failure = OutputError(f"{self.name} has taken no frame for {FILE_DEADLINE_S:.0f} s; check the disk")

    def _work(self) -> None:
        if not self.pace.urgent:
            give_way()
        try:
            try:
                while self._write_next():
                    pass
            finally:
                self.sink.close()
        except Exception as error:
            with self._changed:
                self.failure = error
                self._changed.notify()

    def _write_next(self) -> bool:
        """False once there are no more."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._finished_at is not None)
            if self._finished_at is not None and time.monotonic() > self._finished_at + self._patience_s / 2:
                self._losses.skipped.update(self.name for _ in self._waiting)
                return False
            if not self._waiting:
                return False
            report = self._waiting.popleft()
            keeps_up = not self._waiting
            self._changed.notify()
        if self._live and keeps_up and not self.pace.urgent:
            time.sleep(HEAD_START_S)
        self._write(report)
        return True

    def _write(self, report: Report) -> None:
        self.writing_since = time.monotonic()
        try:
            self.sink.write(report)
        except (UnderfootError, OSError) as error:
            if not self._forgiving:
                raise
            if self.name not in self._losses.errors:
                log.warning("%s (labelling goes on)", error)
            self._losses.errors[self.name] = str(error)
            self._losses.skipped[self.name] += 1
        else:
            self._losses.errors.pop(self.name, None)
        finally:
            self.writing_since = None
