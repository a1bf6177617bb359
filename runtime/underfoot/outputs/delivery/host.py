"""The outputs' process, from within."""

import logging
import os
import queue
import signal
import threading
import time
from collections import Counter
from contextlib import nullcontext, suppress
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from pkgutil import resolve_name

import cv2

from underfoot.errors import OutputError, UnderfootError
from underfoot.outputs.base import Losses, Output, RunInfo
from underfoot.outputs.registry import OUTPUTS
from underfoot.report import Report
from underfoot.system.memory import tune_allocator
from underfoot.system.realtime import give_way, quick_switching
from underfoot.vehicle.state import Reading

from .protocol import HEARTBEAT_S, PARCEL, Opening, Order, Progress
from .shared_memory import Parcel, Unpacker
from .threads import SinkThreads, open_outputs
from .worker import HEAD_START_S

log = logging.getLogger(__name__)

URGENT_HUNG_S = 2.0
MOST_PARCELS = 64  # at one reading


def main(parcels: str, answers: str, memory: str, *names: str) -> None:
    """Its arguments are the three descriptors that it was given, and the outputs' names."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # it ends after the loop does, with all that it was sent written
    cv2.setNumThreads(1)  # each output has a thread already
    tune_allocator()
    outputs = [output for output in OUTPUTS if output.name in names]
    for output in outputs:
        resolve_name(output.sink)  # its libraries load while the loop loads its own
    host = Host(int(parcels), Connection(int(answers), readable=False), Unpacker(int(memory)))
    with quick_switching if any(output.commands for output in outputs) else nullcontext():
        host.serve(outputs)
    os._exit(0)  # without waiting for any sink that has stalled


class Host:
    def __init__(self, parcels: int, answers: Connection, unpacker: Unpacker) -> None:
        self._parcels = parcels
        self._answers = answers
        self._unpacker = unpacker
        self._threads = SinkThreads()
        self._losses = Losses()
        self._taken = 0
        self._has_news = threading.Event()
        self._answering = threading.Lock()
        self._readings: queue.SimpleQueue[Reading] = queue.SimpleQueue()
        self._records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        logging.getLogger().addHandler(QueueHandler(self._records))
        logging.getLogger("underfoot").setLevel(logging.INFO)

    def serve(self, outputs: list[Output]) -> None:
        failure = None
        try:
            try:
                self._serve(outputs)
            finally:
                self._threads.close()
        except Exception as error:
            failure = error
        self._answer(failure, closed=True)

    def _serve(self, outputs: list[Output]) -> None:
        """Until it is told to close, or the loop's process is gone."""
        while waiting := os.read(self._parcels, MOST_PARCELS * PARCEL.size):
            messages = [self._unpacker.unpack(Parcel(*fields)) for fields in PARCEL.iter_unpack(waiting)]
            self._threads.send_from_here([message for message in messages if isinstance(message, Report)])
            for message in messages:
                if isinstance(message, Opening):
                    self._open(outputs, message.run)
                elif message is Order.REQUEST:
                    self._threads.request()
                elif message is Order.CLOSE:
                    return
            self._taken += len(messages)
            self._has_news.set()

    def _open(self, outputs: list[Output], run: RunInfo) -> None:
        self._losses = run.losses
        self._threads = open_outputs(outputs, run, self._tell)
        threading.Thread(target=self._beat, args=[run.live], daemon=True).start()
        if not run.live:  # no subscriber is waiting
            give_way()

    def _tell(self, reading: Reading) -> None:
        self._readings.put(reading)
        self._has_news.set()

    def _beat(self, live: bool) -> None:
        while True:
            self._has_news.wait(HEARTBEAT_S)
            time.sleep(HEAD_START_S)  # a subscriber goes first, and one answer may cover several parcels
            self._has_news.clear()
            hung = self._hung_urgent_sink() if live else None
            if hung:
                log.warning("%s has hung.", hung)
            self._answer(self._threads.failure)
            if hung:
                os._exit(1)  # only a new process gets rid of its thread

    def _hung_urgent_sink(self) -> str | None:
        """Any other sink may be waiting for a disk, which a restart would not mend."""
        for worker in self._threads.workers:
            since = worker.writing_since
            if worker.pace.urgent and since is not None and time.monotonic() - since > URGENT_HUNG_S:
                return worker.name
        return None

    def _answer(self, failure: Exception | None, *, closed: bool = False) -> None:
        with self._answering, suppress(ConnectionError):
            records = [self._records.get() for _ in range(self._records.qsize())]
            progress = Progress(
                taken=self._taken,
                released=self._unpacker.released(),
                losses=Losses(Counter(self._losses.skipped), dict(self._losses.errors)),
                logged=[(record.name, record.levelno, record.getMessage()) for record in records],
                readings=[self._readings.get() for _ in range(self._readings.qsize())],
                failure=_portable(failure) if failure else None,
                closed=closed,
            )
            self._answers.send(progress)


def _portable(error: Exception) -> Exception:
    """Not every library's errors can be pickled."""
    return error if isinstance(error, UnderfootError | OSError) else OutputError(f"an output failed: {error!r}")
