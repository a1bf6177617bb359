"""A group of sinks, each on a thread of this process."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pkgutil import resolve_name
from typing import Protocol

from underfoot.errors import UnderfootError
from underfoot.outputs.base import Losses, Output, Pace, RunInfo, Sink
from underfoot.report import Report
from underfoot.vehicle.state import Reading

from .worker import SinkWorker

log = logging.getLogger(__name__)

Tell = Callable[[Reading], None]  # hands what the vehicle said to the loop


class Delivery(Protocol):
    """What the loop hands its reports to. `send` and `close` raise what a sink has failed with."""

    def send(self, report: Report) -> None: ...

    def request(self) -> None:
        """Asks the outputs that keep the last frames to save them."""

    def close(self) -> None: ...


class SinkThreads:
    def __init__(self) -> None:
        self.workers: list[SinkWorker] = []
        self.on_request: list[Callable[[], None]] = []

    @property
    def failure(self) -> Exception | None:
        return next((worker.failure for worker in self.workers if worker.failure), None)

    def send(self, report: Report) -> None:
        if self.failure:
            raise self.failure
        for worker in self.workers:
            worker.send(report)

    def send_from_here(self, reports: Sequence[Report]) -> None:
        """Like `send` for each, but this thread writes to the urgent sinks itself, before any other thread wakes."""
        if self.failure:
            raise self.failure
        for worker in sorted(self.workers, key=lambda worker: not worker.pace.urgent):
            if worker.pace.urgent:
                worker.write_here(reports)
            else:
                for report in reports:
                    worker.send(report)

    def request(self) -> None:
        for ask in self.on_request:
            ask()

    def close(self) -> None:
        """They close side by side, so that stalled sinks share one deadline."""
        for worker in self.workers:
            worker.finish()
        for worker in self.workers:
            worker.join()
        if self.failure:
            raise self.failure


def open_outputs(outputs: Sequence[Output], run: RunInfo, tell: Tell) -> SinkThreads:
    threads = SinkThreads()
    with ExitStack() as if_one_fails:
        if_one_fails.callback(threads.close)
        for output in outputs:
            try:
                make = resolve_name(output.sink)
                sink = make(run, tell) if output.tells else make(run)
            except (UnderfootError, OSError) as error:
                if not (run.resumed and run.live):
                    raise
                log.warning("%s (labelling goes on)", error)  # a robot that is driving needs the others
                run.losses.errors[output.name] = str(error)
                continue
            forgiving = run.service_folder is not None
            threads.workers.append(
                SinkWorker(output.name, sink, pace=output.pace, live=run.live, losses=run.losses, forgiving=forgiving)
            )
            if output.takes_requests:
                threads.on_request.append(sink.request)
        if_one_fails.pop_all()
    return threads


def start_users_sinks(sinks: Sequence[Sink], *, live: bool, losses: Losses) -> SinkThreads:
    threads = SinkThreads()
    for sink in sinks:
        name = type(sink).__name__
        threads.workers.append(SinkWorker(name, _Copying(sink), pace=Pace(), live=live, losses=losses, forgiving=False))
    return threads


class _Copying:
    """A user's sink gets reports of its own, which it may draw on."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink

    def write(self, report: Report) -> None:
        self._sink.write(report.copy())

    def close(self) -> None:
        self._sink.close()
