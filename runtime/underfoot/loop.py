"""The frame loop: it owns everything that depends on time."""

import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from .capture import Arrival, FileCapture, LiveCapture
from .errors import FrameError, KindError
from .frames import Kind, apparent_kind, checked
from .intake import DEFAULT_MODELS
from .labeler import Labeler, Result
from .report import Report
from .sinks import Sink
from .sinks.worker import SinkWorker
from .sources import Source, open_source
from .stages import Outcome, Stages, unknown_result
from .summary import Summary

log = logging.getLogger(__name__)

SILENT_PERIODS = 2.5  # without a frame, before the first stale report
POLL_S = 0.1  # how soon a waiting loop notices `stop`


class Loop:
    """Iterate over it for a `Report` on each frame, or call `run` to feed only the sinks."""

    def __init__(
        self,
        source: Source | str | os.PathLike[str],
        model: Labeler | str | os.PathLike[str] | None = None,
        *,
        budget_ms: float = 33.0,
        max_age_ms: float = 250.0,
        threads: int = 1,
        input: Kind | None = None,
        priors: Mapping[str, float] | None = None,
        smooth: bool | None = None,
        frames: int | None = None,
        wait_for_sensor: bool = False,
        sinks: Sequence[Sink] = (),
    ) -> None:
        self.source = source if isinstance(source, Source) else open_source(source)
        kind = input or self.source.kind
        name = model or DEFAULT_MODELS["grey" if kind == "grey" else "colour"]
        self.labeler = name if isinstance(name, Labeler) else Labeler(name, threads, input=kind, priors=priors)
        self._for_grey = self.labeler if model or kind else Labeler(DEFAULT_MODELS["grey"], threads, priors=priors)
        self.sinks = list(sinks)
        self.summary = Summary()
        self._budget_ms, self._max_age_ms = budget_ms, max_age_ms
        self._limit, self._wait_for_sensor = frames, wait_for_sensor
        self._stages = Stages(not self.source.stills if smooth is None else smooth)
        self._stopping = False
        self._shape: tuple[int, ...] = (480, 640)
        self._last: Report | None = None
        self._silences = 0

    def stop(self) -> None:
        """End after the frame in hand. Safe from a signal handler or another thread."""
        self._stopping = True

    def run(self) -> Summary:
        for _ in self:
            pass
        return self.summary

    def __iter__(self) -> Iterator[Report]:
        self._warm_up()
        self.summary = Summary()
        with ExitStack() as cleanup:
            workers = [
                cleanup.enter_context(SinkWorker(sink, self.source.live, self.summary.sink_drops))
                for sink in self.sinks
            ]
            capture = LiveCapture(self.source, self._wait_for_sensor) if self.source.live else FileCapture(self.source)
            cleanup.callback(capture.close)
            for report in self._reports(capture):
                self.summary.add(report)
                for worker in workers:
                    worker.send(report)
                yield report
                if self.summary.frames == self._limit:
                    break

    def _warm_up(self) -> None:
        for labeler in (self.labeler, self._for_grey):
            for _ in range(2):
                self._stages(labeler, labeler.test_card())
        self._stages.forget()

    def _reports(self, capture: LiveCapture | FileCapture) -> Iterator[Report]:
        due = time.monotonic() + self.source.opening_s
        while not self._stopping:
            arrival = capture.next(min(POLL_S, max(due - time.monotonic(), 0)) if self.source.live else POLL_S)
            if arrival:
                due = arrival.time + SILENT_PERIODS / self.source.fps
                self._last, self._silences = self._label(arrival), 0
                yield self._last
            elif capture.ended:
                return
            elif self.source.live and time.monotonic() >= due:
                due = max(due + 1 / self.source.fps, time.monotonic())
                yield self._silence(capture.trouble or "the sensor is silent")

    def _label(self, arrival: Arrival) -> Report:
        frame, start = arrival.frame, time.monotonic()
        captured = arrival.time if frame.time is None else frame.time
        labeler, pixels = self.labeler, None
        try:
            if frame.pixels is None:
                raise FrameError(frame.problem)
            pixels = checked(frame.pixels)
            if self._for_grey is not labeler and apparent_kind(pixels) == "grey":
                labeler = self._for_grey
            self._shape = pixels.shape
            outcome = self._stages(labeler, pixels)
        except FrameError as error:
            reason = frame.problem or f"{self.source.name}, frame {frame.name or frame.number}: {error}"
            # One odd frame is counted, but a model that suits no frame, or a lone bad image, is the user's to mend.
            if self.source.count == 1 or (isinstance(error, KindError) and not self.summary.models):
                raise type(error)(reason) from None
            if not (self.source.live and self._last and self._last.unreadable):
                log.warning("%s", reason)
            pixels, outcome = None, Outcome(self._nothing(), "blind", reason, {})
        end = time.monotonic()
        spent_ms, age_ms = 1000 * (end - start), 1000 * (end - captured)
        if outcome.times_ms:
            outcome.times_ms["total"] = spent_ms
        if self.source.live and age_ms > self._max_age_ms:
            outcome = Outcome(self._nothing(), "stale", f"the frame is {age_ms:.0f} ms old", outcome.times_ms)
        elif outcome.status == "ok" and spent_ms > self._budget_ms:
            outcome = replace(outcome, status="late", reason=f"{spent_ms:.2f} ms is over the budget")
        return Report(
            outcome.result,
            outcome.status,
            frame.number,
            frame.name or f"{frame.number:06d}",
            captured,
            time.time() - (end - captured),
            age_ms,
            age_is_exact=frame.time is not None,
            dropped=frame.number - (self._last.number if self._last else -1) - 1,
            pixels=pixels,
            span=outcome.span,
            reason=outcome.reason,
            unreadable=pixels is None,
            model=labeler.model.name,
            position=frame.position,
            times_ms=outcome.times_ms,
        )

    def _silence(self, reason: str) -> Report:
        self._silences += 1
        number, captured = (self._last.number, self._last.captured) if self._last else (-1, self.summary.started)
        age = time.monotonic() - captured
        name = f"{number:06d}-stale{self._silences}" if self._last else f"stale{self._silences}"
        return Report(
            self._nothing(), "stale", number, name, captured, time.time() - age, 1000 * age, False, 0, reason=reason
        )

    def _nothing(self) -> Result:
        self._stages.forget()
        return unknown_result(self._shape, len(self.labeler.classes))
