"""The frame loop: it owns everything that depends on time."""

import logging
import os
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.config.sections import BUDGET_MS, MAX_AGE_MS, AerialConfig, GroundConfig
from underfoot.errors import FrameError, SetupError, UnderfootError
from underfoot.frames import Kind, apparent_kind, checked
from underfoot.model.labeler import Labeler
from underfoot.model.result import Result
from underfoot.outputs import Sink
from underfoot.outputs.worker import SinkWorker, close_all
from underfoot.products.decision import decide
from underfoot.products.deriving import Deriver
from underfoot.replay.settings import mounting_over
from underfoot.report import Report
from underfoot.sources import Frame, Source
from underfoot.sources.opening import open_source
from underfoot.system.realtime import favoured, no_collection
from underfoot.vehicle.state import Pose, Vehicle

from .budget import QUALITIES, Governor, Step
from .capture import Arrival, FileCapture, LiveCapture
from .lineup import Lineup, ModelChoice, ModelSettings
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
        model: ModelChoice | None = None,
        *,
        fallbacks: Sequence[ModelChoice] | None = None,
        budget_ms: float = BUDGET_MS,
        max_age_ms: float = MAX_AGE_MS,
        threads: int | None = None,
        input: Kind | None = None,
        priors: Mapping[str, float] | None = None,
        smooth: bool | None = None,
        provider: str | None = None,
        mounting: Mounting | None = None,
        ground: GroundConfig | None = None,
        aerial: AerialConfig | None = None,
        cpus: Sequence[int] = (),
        priority: int | None = None,
        frames: int | None = None,
        wait_for_sensor: bool = False,
        sinks: Sequence[Sink] = (),
    ) -> None:
        if not (budget_ms > 0 and max_age_ms > 0 and (frames is None or frames > 0)):
            raise UnderfootError(
                f"expected budget_ms, max_age_ms and frames above 0, found {budget_ms}, {max_age_ms} and {frames}"
            )
        self.source = source if isinstance(source, Source) else open_source(source)
        settings = ModelSettings(threads=threads, input=input, priors=priors, provider=provider)
        self.lineup = Lineup(self.source, model, fallbacks, settings)
        self.labeler = self.lineup.main
        run = self.source.recorded  # what the user leaves open is as it was then
        self.mounting = mounting_over(run, mounting)
        self.source.check_mounting(self.mounting)
        if smooth is None:
            smooth = run.smooth if run else not self.source.stills
        if ground is None and run and run.ground:
            ground = run.ground if self.mounting.lens else None
            if ground is None:
                log.warning("%s holds no calibration; pass --calibration to get its cost grid.", self.source.name)
        self.smooth = smooth
        self.ground = ground
        self.aerial = aerial or (run.aerial if run else AerialConfig())
        self.budget_ms, self.sinks, self.summary = budget_ms, list(sinks), Summary()
        self.vehicle = Vehicle()
        self.outlives_sinks = False  # if true, a sink that fails is counted and tried again
        self.pulse: Callable[[], None] = lambda: None  # called on each turn of the loop, at least ten times a second
        self._max_age_ms, self._limit, self._wait_for_sensor = max_age_ms, frames, wait_for_sensor
        self._cpus, self._priority = cpus, priority
        stills = self.source.stills and not self.smooth
        self._derive = Deriver(self.ground, self.aerial, self.mounting, self.labeler.spec.classes, stills)
        # Files have time for a fresh opinion on every frame.
        self._stages = Stages(self.smooth, self.mounting, self._derive.free, max_age_ms if self.source.live else 0)
        self._running = self._sinks_closed = False
        self._stopping = False
        self._shape: tuple[int, ...] = self.source.size[::-1]  # of the last map at full size
        self._sensor_format = ""
        self._last: Report | None = None

    def stop(self) -> None:
        """End after the frame in hand. Safe from a signal handler or another thread."""
        self._stopping = True

    @property
    def cut_short(self) -> bool:
        """Whether a run over files was stopped before their end."""
        done = self.summary.source_ended or self.summary.frames in (self._limit, self.source.count)
        return not (done or self.source.live)

    def run(self) -> Summary:
        for _ in self.shared_reports():
            pass
        return self.summary

    def __iter__(self) -> Iterator[Report]:
        with closing(self.shared_reports()) as reports:
            for report in reports:
                # The caller may draw on what it gets, while sinks have yet to save it.
                yield report.copy() if self.sinks else report

    def shared_reports(self) -> Generator[Report, None, None]:
        """The very reports that the sinks get, for a caller that only reads them."""
        if self._running or self._sinks_closed:
            state = "is running already" if self._running else "has run, and closed its outputs"
            raise UnderfootError(f"this Loop {state}; keep its iterator to go on with it, or make a new Loop")
        self._running = True
        try:
            yield from self._feeding_sinks()
        finally:
            self._running, self._sinks_closed = False, bool(self.sinks)

    def _feeding_sinks(self) -> Iterator[Report]:
        self._governor = self._warm_up()
        self.summary, self._last = Summary(), None
        live = self.source.live
        with ExitStack() as cleanup:
            workers = [SinkWorker(sink, live, self.summary, self.outlives_sinks) for sink in self.sinks]
            cleanup.callback(close_all, workers)
            for feed in self.vehicle.feeds:
                cleanup.enter_context(feed(self.vehicle))
            capture = LiveCapture(self.source, self._wait_for_sensor) if live else FileCapture(self.source)
            cleanup.callback(capture.close)
            cleanup.enter_context(favoured(self._cpus, self._priority))
            for report in self._reports(capture):
                self.summary.add(report)
                for worker in workers:
                    worker.send(report)
                yield report
                if self.summary.frames == self._limit:
                    break

    def _warm_up(self) -> Governor:
        """Compile everything, and time each step that the budget may need. Files never step down."""
        self._stages.time_ms(self.lineup.for_grey, self._shape, 0)
        ladder = [(labeler, quality) for labeler in (self.labeler, *self.lineup.fallbacks) for quality in QUALITIES]
        steps = [
            Step(labeler, quality, self._stages.time_ms(labeler, self._shape, quality))
            for labeler, quality in (ladder if self.source.live else ladder[:1])
        ]
        self._derive.warm_up(self.labeler)
        quickest = min(step.cost_ms for step in steps)
        if quickest > self.budget_ms:
            log.warning(
                "The budget of %g ms cannot be met: a %dx%d frame takes at least %.2f ms here, "
                "so frames will be late. Raise it, or choose a faster model.",
                self.budget_ms,
                *self.source.size,
                quickest,
            )
        return Governor(self.budget_ms, steps)

    def _reports(self, capture: LiveCapture | FileCapture) -> Iterator[Report]:
        due, silences = time.monotonic() + self.source.opening_s, 0
        while not self._stopping:
            self.pulse()
            arrival = capture.next(min(POLL_S, max(due - time.monotonic(), 0)) if self.source.live else POLL_S)
            if arrival:
                due, silences = arrival.time + SILENT_PERIODS / self.source.fps, 0
                with no_collection():
                    self._last = self._report(arrival)
                yield self._last
            elif capture.ended:
                self.summary.source_ended = True
                return
            elif self.source.live and (
                time.monotonic() >= due or (capture.trouble and not self._last and not silences)
            ):
                due, silences = (
                    max(due if silences else 0, time.monotonic() - 0.001) + 1 / self.source.fps,
                    silences + 1,
                )
                yield self._silence(capture.trouble or "the sensor is silent", silences)

    def _report(self, arrival: Arrival) -> Report:
        frame, start = arrival.frame, time.monotonic()
        captured = arrival.time if frame.time is None else frame.time
        level, labeler, quality = self._step(frame)
        past, then = self._stages.past, frame.recorded
        pixels: np.ndarray | None
        raw: np.ndarray | None
        try:
            raw = self._raw(frame)
            pixels = self.mounting.upright(raw)
            self._shape = pixels.shape[:2]
            if (
                labeler is not self.lineup.for_grey
                and self.lineup.for_grey is not self.labeler
                and apparent_kind(pixels) == "grey"
            ):
                labeler = self.lineup.for_grey
            outcome = self._stages(labeler, pixels, quality, self.lineup.judges_of(labeler))
            result = self.mounting.masked(outcome.result)
        except FrameError as error:
            raw, pixels, outcome = None, None, self._unreadable(frame, error)
            result = outcome.result
        status, reason, labelled = outcome.status, outcome.reason, time.monotonic()
        if self.source.live and (age_ms := 1000 * (labelled - captured)) > self._max_age_ms:
            result, status, reason = self._nothing(), "stale", f"the frame is {age_ms:.0f} ms old"
        elif then and then.status == "stale" and (self.lineup.as_recorded or pixels is None):
            result, status, reason = self._nothing(), "stale", then.reason
        pose = frame.pose or self.vehicle.pose(captured)
        ground, aerial = self._derive(result, pixels, status == "ok", pose)
        end = time.monotonic()
        spent_ms, age_ms = 1000 * (end - start), 1000 * (end - captured)
        if outcome.times_ms:
            if ground or aerial:
                outcome.times_ms["derive"] = 1000 * (end - labelled)
            outcome.times_ms["total"] = spent_ms
            self._governor.observe(spent_ms)
        if status == "ok" and spent_ms > self.budget_ms:
            status, reason = "late", f"{spent_ms:.2f} ms is over the budget"
            aerial = aerial and replace(aerial, sites=())
        drive, ground = decide(status, reason, ground)
        return Report(
            result=result,
            status=status,
            drive=drive,
            number=frame.number,
            name=frame.name or f"{frame.number:06d}",
            captured=captured,
            unix_time=time.time() - (end - captured),
            age_ms=age_ms,
            age_is_exact=frame.time is not None and frame.exact,
            dropped=max(0, frame.number - (self._last.number if self._last else frame.number - 1 if then else -1) - 1),
            budget_ms=self.budget_ms,
            pixels=pixels,
            span=outcome.span,
            reason=reason,
            unreadable=pixels is None and status == "blind" if then else pixels is None,
            model=labeler.model.name,
            step=level,
            quality=quality,
            position=frame.position,
            times_ms=outcome.times_ms,
            ground=ground,
            aerial=aerial,
            pose=pose,
            header=frame.header,
            raw=raw,
            sequence=self.summary.frames,
            past=past,
        )

    def _step(self, frame: Frame) -> tuple[int, Labeler, int]:
        if (then := frame.recorded) and then.model in self.lineup.as_recorded:
            if then.past:
                self._stages.remember(then.past)
            return then.step, self.lineup.as_recorded[then.model], max(then.quality, 0)
        step = self._governor.steps[self._governor.level]
        return self._governor.level, step.labeler, step.quality

    def _raw(self, frame: Frame) -> np.ndarray:
        if frame.pixels is None:
            raise FrameError(frame.problem or "the frame cannot be decoded")
        pixels = checked(frame.pixels)
        if self.source.live:  # whatever was calibrated for this sensor no longer holds if its frames change
            found = f"{pixels.shape[1]}x{pixels.shape[0]}x{pixels.shape[2]} {8 * pixels.itemsize}-bit"
            self._sensor_format = self._sensor_format or found
            if found != self._sensor_format:
                raise FrameError(
                    f"expected {self._sensor_format} frames as before, found {found}; restart if that is intended"
                )
        return pixels

    def _unreadable(self, frame: Frame, error: FrameError) -> Outcome:
        if frame.recorded and frame.pixels is None and not frame.problem:  # there was none to record
            return Outcome(self._nothing(), "blind", frame.recorded.reason, {})
        reason = frame.problem or f"{self.source.name}, frame {frame.name or frame.number}: {error}"
        # One odd frame is counted, but a set-up that suits no frame, or a lone bad image, is the user's to mend.
        if self.source.count == 1 or (isinstance(error, SetupError) and not self.summary.models):
            raise type(error)(reason) from None
        if not (self.source.live and self._last and self._last.unreadable):
            log.warning("%s", reason)
        return Outcome(self._nothing(), "blind", reason, {})

    def _silence(self, reason: str, count: int) -> Report:
        number, captured = (self._last.number, self._last.captured) if self._last else (-1, self.summary.started)
        age = time.monotonic() - captured
        name = f"{number:06d}-stale{count}" if self._last else f"stale{count}"
        ground, aerial = self._derive(nothing := self._nothing(), None, False, Pose())
        drive, ground = decide("stale", reason, ground)
        return Report(
            result=nothing,
            status="stale",
            drive=drive,
            number=number,
            name=name,
            captured=captured,
            unix_time=time.time() - age,
            age_ms=1000 * age,
            age_is_exact=False,
            dropped=0,
            budget_ms=self.budget_ms,
            reason=reason,
            ground=ground,
            aerial=aerial,
            sequence=self.summary.frames,
        )

    def _nothing(self) -> Result:
        self._stages.forget()
        return unknown_result(self._shape, len(self.labeler.classes))
