"""Reading a source beside the loop, so that no wait on it is without a deadline."""

import logging
import queue
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace

import numpy as np

from underfoot.errors import SensorError, UnderfootError
from underfoot.frames import file_backlog
from underfoot.sources import Frame, Source
from underfoot.system.realtime import give_way, unpinner

from .freezing import FreezeDetector

log = logging.getLogger(__name__)

SILENCE_S = 0.5  # before a sensor counts as lost
BACK_OFF_S = (0.05, 0.1, 0.2, 0.4, 0.5)
MOST_HUNG_READERS = 500
FILE_DEADLINE_S = 120.0
CLOSING_S = 0.3
FROZEN = "the sensor repeats its frames"


@dataclass(frozen=True, slots=True)
class Arrival:
    frame: Frame
    time: float  # on the source's clock

    @property
    def captured(self) -> float:
        return self.time if self.frame.time is None else self.frame.time


class FileCapture:
    """Reads a little ahead, and drops nothing."""

    def __init__(self, source: Source) -> None:
        self.ended = False
        self.trouble = ""
        self._source = source
        self._ready: queue.Queue[Frame | Exception | None] = queue.Queue(1)
        self._last = time.monotonic()
        self._reader = threading.Thread(target=self._read, name="underfoot-capture", daemon=True)
        self._reader.start()

    def next(self, timeout: float) -> Arrival | None:
        try:
            item = self._ready.get(timeout=timeout)
        except queue.Empty:
            if time.monotonic() - self._last > FILE_DEADLINE_S:
                raise UnderfootError(
                    f"{self._source.name}: no frame for {FILE_DEADLINE_S:.0f} s; check the disk"
                ) from None
            return None
        if isinstance(item, Exception):
            raise item
        if item is None:
            self.ended = True
            return None
        self._last = time.monotonic()
        return Arrival(item, self._source.clock.now())

    def close(self) -> None:
        self.ended = True
        with suppress(queue.Empty):
            self._ready.get_nowait()
        self._reader.join(CLOSING_S)

    def _read(self) -> None:
        give_way()
        try:
            with closing(self._source.frames()) as frames:
                for frame in frames:
                    if isinstance(frame.pixels, np.ndarray):
                        self._ready.maxsize = file_backlog(frame.pixels.shape)
                    if not self._offer(frame):
                        return
            self._offer(None)
        except Exception as error:
            self._offer(error)

    def _offer(self, item: Frame | Exception | None) -> bool:
        while not self.ended:
            with suppress(queue.Full):
                self._ready.put(item, timeout=0.1)
                return True
        return False


class LiveCapture:
    """Keeps only the newest frame, and reopens a sensor that fails, freezes or falls silent.

    A driver call cannot be interrupted, so a reader that hangs is left behind and another takes over.
    """

    def __init__(self, source: Source, wait_for_sensor: bool) -> None:
        self.ended = False
        self.trouble = ""  # why frames have stopped, if that is known
        self._source = source
        self._clock = source.clock
        self._freezes = FreezeDetector(source)
        self._unpin = unpinner()
        self._patient = wait_for_sensor
        self._changed = threading.Condition()
        self._newest: Arrival | None = None
        self._previous: Frame | None = None
        self._fatal: Exception | None = None
        self._finished = False
        self._failures = 0
        self._readers: list[threading.Thread] = []
        self._current: threading.Thread | None = None
        self._reopen_at = 0.0

    def next(self, timeout: float) -> Arrival | None:
        deadline = self._clock.now() + timeout
        with self._changed:
            while self._newest is None:
                now = self._clock.now()
                if self._fatal:
                    raise self._fatal
                if now >= self._reopen_at and not self._finished:
                    self._reopen(now)
                if self._finished or now >= deadline:
                    self.ended = self._finished
                    return None
                self._clock.wait(self._changed, min(deadline, self._reopen_at) - now)
            arrival = self._newest
            self._newest = None
            return arrival

    def close(self) -> None:
        with self._changed:
            reader = self._current
            self._current = None
        if reader:
            reader.join(CLOSING_S)

    def _reopen(self, now: float) -> None:
        if self._current:
            trouble = self.trouble or "the sensor is silent"
            self._lost(SensorError(f"{self._source.name}: {trouble}; check its cable and power"))
            return
        self._readers = [reader for reader in self._readers if reader.is_alive()]
        if len(self._readers) >= MOST_HUNG_READERS:
            raise UnderfootError(
                f"{self._source.name}: {MOST_HUNG_READERS} reads hang in its driver; restart to free them"
            )
        self._current = threading.Thread(target=self._read, name="underfoot-capture", daemon=True)
        self._readers.append(self._current)
        self._reopen_at = now + self._source.opening_s + self._source.pause_s
        self._current.start()

    def _lost(self, error: SensorError) -> None:
        if self._previous is None and not self._patient:
            self._fatal = error
        elif not self._failures:
            log.warning("%s (trying again)", error)
        if self.trouble != FROZEN:  # or each reopening would pass a stuck ring as fresh again
            self._freezes.reopened()
        self.trouble = self.trouble or str(error)
        self._current = None
        self._reopen_at = self._clock.now() + BACK_OFF_S[min(self._failures, len(BACK_OFF_S) - 1)]
        self._failures += 1

    def _read(self) -> None:
        self._unpin()
        failure = None
        try:
            self._read_until_replaced()
        except Exception as error:
            failure = error
        with self._changed:
            if self._current is threading.current_thread():
                if isinstance(failure, SensorError):
                    self._lost(failure)
                else:
                    self._fatal = failure
                    self._finished = True
                self._changed.notify()

    def _read_until_replaced(self) -> None:
        offset = None  # keeps numbers rising when a reopened sensor counts from its start
        with closing(self._source.frames()) as frames:
            for frame in frames:
                arrived = self._clock.now()
                with self._changed:
                    if self._current is not threading.current_thread():
                        return
                    if offset is None:
                        next_number = self._previous.number + 1 if self._previous else 0
                        offset = next_number - frame.number
                    if self._freezes.repeats(frame, arrived):
                        self.trouble = FROZEN
                        offset -= 1
                    else:
                        self._deliver(Arrival(replace(frame, number=frame.number + offset), arrived))

    def _deliver(self, arrival: Arrival) -> None:
        self._newest = arrival
        self._previous = arrival.frame
        self._failures = 0
        self.trouble = ""
        self._reopen_at = arrival.time + max(SILENCE_S, 4 / self._source.fps) + self._source.pause_s
        self._changed.notify()


Capture = FileCapture | LiveCapture


def capture_of(source: Source, *, wait_for_sensor: bool) -> Capture:
    return LiveCapture(source, wait_for_sensor) if source.live else FileCapture(source)
