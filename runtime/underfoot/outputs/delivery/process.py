"""The outputs in a process of their own, which is restarted if it dies or hangs."""

import logging
import os
import threading
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from underfoot.errors import OutputError
from underfoot.frames import file_backlog
from underfoot.model.result import Result
from underfoot.outputs.base import Output, RunInfo
from underfoot.report import Past, Report

from .child import Child, Lost
from .protocol import Opening, Order, Progress
from .threads import Tell
from .worker import FILE_DEADLINE_S

log = logging.getLogger(__name__)

NAME = "outputs"  # among the losses, for what all of them missed
COMMANDING = "commands"  # the same, for those that can move the vehicle
LIVE_BACKLOG = 8  # reports
OPENING_S = 120.0
LIVE_HUNG_S = 2.0
FILE_HUNG_S = 10.0
BACK_OFF_S = (0.0, 0.5, 1.0, 2.0, 5.0)
SETTLED_S = 60.0  # of life, after which the next restart is at once again
_NO_MAPS = Result(labels=np.empty((0, 0), np.uint8), confidence=np.empty((0, 0), np.uint8), memberships=np.empty(0))


class OutputProcess:
    """In a live run, `send` only copies a report and never waits. A thread of its own does all the watching."""

    def __init__(self, outputs: Sequence[Output], tell: Tell) -> None:
        """The process starts at once, so that it is ready by the time that `open` is called."""
        self._names = [output.name for output in outputs]
        self._needs_pixels = any(output.needs_pixels for output in outputs)
        self._needs_maps = not all(output.commands for output in outputs)
        self._name = NAME if self._needs_maps else COMMANDING
        self._tell = tell
        self._working_folder = os.getcwd()
        self._owner = os.getpid()
        self._child = Child(self._names, self._working_folder)
        self._changed = threading.Condition()  # guards the child and what follows
        self._is_open = False
        self._closing = False
        self._failure: Exception | None = None
        self._watcher = threading.Thread(target=self._watch, name="underfoot-outputs", daemon=True)

    def open(self, run: RunInfo) -> None:
        self._run = run
        try:
            self._open(run)
        except Lost as lost:
            raise OutputError(f"the outputs' process {lost} as it started; see what it printed") from None
        if self._failure:
            raise self._failure
        self._watcher.start()

    def send(self, report: Report) -> None:
        backlog = LIVE_BACKLOG if self._run.live else file_backlog(report.labels.shape)
        with self._changed:
            if not self._run.live:
                self._wait_for_room(backlog)
            if self._failure:
                raise self._failure
            if self._has_room(backlog):
                self._child.send(self._needed_of(report))
            else:
                self._run.losses.skipped[self._name] += 1

    def request(self) -> None:
        with self._changed:
            if self._is_open:
                self._child.send(Order.REQUEST)

    def close(self) -> None:
        if os.getpid() != self._owner:  # a fork of the user's program is ending
            return
        with self._changed:
            self._closing = True
            if self._is_open:
                self._child.send(Order.CLOSE)
            self._changed.notify_all()
        if not self._watcher.ident:
            self._child.end()
            return
        self._watcher.join()
        if self._failure:
            raise self._failure
        if not self._run.live and self._name in self._run.losses.skipped:
            raise OutputError("the outputs' process had to be restarted, so they lack some frames; run it again")

    def _needed_of(self, report: Report) -> Report:
        if self._needs_pixels:
            return report
        result = report.result if self._needs_maps else _NO_MAPS
        return replace(report, pixels=None, raw=None, measure=None, past=Past(), result=result)

    def _has_room(self, backlog: int) -> bool:
        return self._is_open and self._child.untaken < backlog

    def _wait_for_room(self, backlog: int) -> None:
        if not self._changed.wait_for(lambda: self._failure or self._has_room(backlog), FILE_DEADLINE_S):
            raise OutputError(f"the outputs have taken no frame for {FILE_DEADLINE_S:.0f} s; check the disk")

    def _open(self, run: RunInfo) -> bool:
        """False if an output cannot be opened."""
        self._child.send(Opening(run))
        progress = self._child.listen(OPENING_S)
        self._note(progress)
        with self._changed:
            self._is_open = not progress.closed
            if self._closing:
                self._child.send(Order.CLOSE)
            self._changed.notify_all()
        return not progress.closed

    def _watch(self) -> None:
        losses_in_a_row = 0
        while True:
            started = time.monotonic()
            try:
                if losses_in_a_row == 0 or self._restart():
                    self._follow()
                self._drop_child()
                return
            except Lost as lost:
                self._note_loss(lost)
            if time.monotonic() - started > SETTLED_S:
                losses_in_a_row = 0
            pause_s = BACK_OFF_S[min(losses_in_a_row, len(BACK_OFF_S) - 1)]
            losses_in_a_row += 1
            with self._changed:
                if self._changed.wait_for(lambda: self._closing, pause_s):
                    return

    def _follow(self) -> None:
        """Until the process has closed its outputs."""
        while True:
            progress = self._child.listen(LIVE_HUNG_S if self._run.live else FILE_HUNG_S)
            self._note(progress)
            if progress.closed:
                return

    def _restart(self) -> bool:
        try:
            self._child = Child(self._names, self._working_folder)
        except OSError as error:
            raise Lost(f"cannot be started ({error.strerror})") from None
        if not self._open(replace(self._run, resumed=True, zenoh_guest=True)):
            return False
        self._run.losses.errors.pop(self._name, None)
        log.warning("The %s are running again.", self._name)
        return True

    def _note(self, progress: Progress) -> None:
        for reading in progress.readings:
            self._tell(reading)
        for logger, level, text in progress.logged:
            logging.getLogger(logger).log(level, "%s", text)
        losses = self._run.losses
        with self._changed:
            self._child.note(progress)
            self._failure = self._failure or progress.failure
            for name in self._names:
                if progress.losses.skipped[name]:
                    losses.skipped[name] = progress.losses.skipped[name]
                if name in progress.losses.errors:
                    losses.errors[name] = progress.losses.errors[name]
                else:
                    losses.errors.pop(name, None)
            self._changed.notify_all()

    def _note_loss(self, lost: Lost) -> None:
        log.warning("The %s' process %s. Labelling goes on while it is restarted.", self._name, lost)
        with self._changed:
            self._run.losses.skipped[self._name] += self._child.untaken if self._is_open else 0
            self._run.losses.errors[self._name] = f"their process {lost}"
        self._drop_child()

    def _drop_child(self) -> None:
        with self._changed:
            self._is_open = False
        self._child.end()
