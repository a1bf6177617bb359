"""The frame loop: it owns everything that depends on time."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack

import numpy as np

from .budget import QUALITIES, Governor, Step
from .capture import Arrival, FileCapture, LiveCapture
from .errors import FrameError, KindError, UnderfootError
from .frames import Kind, apparent_kind, checked
from .intake import DEFAULT_MODELS
from .labeler import Labeler, Result
from .mounting import Mounting
from .products.deriving import Deriver
from .realtime import favoured, no_collection
from .replaying import recorded_models, recorded_mounting
from .report import Report
from .sections import BUDGET_MS, MAX_AGE_MS, AerialConfig, GroundConfig
from .sinks import Sink
from .sinks.worker import SinkWorker, close_all
from .sources import Frame, Source, open_source
from .stages import Outcome, Stages, unknown_result
from .summary import Summary
from .vehicle import Pose, Vehicle

log = logging.getLogger(__name__)

SILENT_PERIODS = 2.5  # without a frame, before the first stale report
POLL_S = 0.1  # how soon a waiting loop notices `stop`
ModelChoice = Labeler | str | os.PathLike[str]


class Loop:
    """Iterate over it for a `Report` on each frame, or call `run` to feed only the sinks."""

    def __init__(
        self,
        source: Source | str | os.PathLike[str],
        model: ModelChoice | None = None,
        *,
        fallbacks: Sequence[ModelChoice] = (),
        budget_ms: float = BUDGET_MS,
        max_age_ms: float = MAX_AGE_MS,
        threads: int = 1,
        input: Kind | None = None,
        priors: Mapping[str, float] | None = None,
        smooth: bool | None = None,
        provider: str = "cpu",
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
        kind = input or self.source.kind
        if run := self.source.recorded:  # what the user leaves open is as it was then
            smooth = run.smooth if smooth is None else smooth
            mounting = mounting or recorded_mounting(run)
        others = recorded_models(run, self.source.name) if run and not model else []
        self.priors = priors or (run.priors if run and others else {})

        def labeler(choice: ModelChoice) -> Labeler:
            if isinstance(choice, Labeler):
                return choice
            return Labeler(choice, threads, input=kind, priors=self.priors, provider=provider)

        model = model or next(iter(others), None)
        self.labeler = labeler(model or DEFAULT_MODELS["grey" if kind == "grey" else "colour"])
        self._for_grey = self.labeler if model or kind else labeler(DEFAULT_MODELS["grey"])
        self._fallbacks = [labeler(choice) for choice in fallbacks or others[1:]]
        for fallback in self._fallbacks:
            _check_fallback(fallback, self.labeler)
        self.labelers = list(dict.fromkeys([self.labeler, *self._fallbacks, self._for_grey]))
        # The same model takes a recording through the same steps again; another one just labels its frames.
        by_hash = {labeler.model.sha256: labeler for labeler in self.labelers}
        same = run and self.labeler.model.sha256 == next(iter(run.models.values()), None)
        self._as_recorded = {name: by_hash[h] for name, h in run.models.items() if h in by_hash} if run and same else {}
        self.budget_ms, self.sinks, self.summary = budget_ms, list(sinks), Summary()
        self.vehicle = Vehicle()
        self.outlives_sinks = False  # if true, a sink that fails is counted and tried again
        self.pulse: Callable[[], None] = lambda: None  # called on each turn of the loop, at least ten times a second
        self._max_age_ms, self._limit, self._wait_for_sensor = max_age_ms, frames, wait_for_sensor
        self._cpus, self._priority = cpus, priority
        self.mounting = mounting or Mounting()
        self.source.check_mounting(self.mounting)
        self.smooth = not self.source.stills if smooth is None else smooth
        self._stages = Stages(self.smooth)
        stills = self.source.stills and not self.smooth
        self._derive = Deriver(ground, aerial or AerialConfig(), self.mounting, self.labeler.spec.classes, stills)
        self._stopping = False
        self._shape: tuple[int, ...] = self.source.size[::-1]  # of the last map at full size
        self._sensor_format = ""
        self._last: Report | None = None

    def stop(self) -> None:
        """End after the frame in hand. Safe from a signal handler or another thread."""
        self._stopping = True

    def run(self) -> Summary:
        for _ in self:
            pass
        return self.summary

    def __iter__(self) -> Iterator[Report]:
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
        self._stages.time_ms(self._for_grey, self._shape, 0)
        ladder = [(labeler, quality) for labeler in (self.labeler, *self._fallbacks) for quality in QUALITIES]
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
            if labeler is not self._for_grey and self._for_grey is not self.labeler and apparent_kind(pixels) == "grey":
                labeler = self._for_grey
            outcome = self._stages(labeler, pixels, quality)
            result = self.mounting.masked(outcome.result)
        except FrameError as error:
            raw, pixels, outcome = None, None, self._unreadable(frame, error)
            result = outcome.result
        status, reason, labelled = outcome.status, outcome.reason, time.monotonic()
        if self.source.live and (age_ms := 1000 * (labelled - captured)) > self._max_age_ms:
            result, status, reason = self._nothing(), "stale", f"the frame is {age_ms:.0f} ms old"
        elif then and then.status == "stale" and (self._as_recorded or pixels is None):
            result, status, reason = self._nothing(), "stale", then.reason
        pose = then.pose if then else self.vehicle.pose(captured)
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
        return Report(
            result,
            status,
            frame.number,
            frame.name or f"{frame.number:06d}",
            captured,
            time.time() - (end - captured),
            age_ms,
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
        if (then := frame.recorded) and then.model in self._as_recorded:
            if then.past:
                self._stages.remember(then.past)
            return then.step, self._as_recorded[then.model], max(then.quality, 0)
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
        if self.source.count == 1 or (isinstance(error, KindError) and not self.summary.models):
            raise type(error)(reason) from None
        if not (self.source.live and self._last and self._last.unreadable):
            log.warning("%s", reason)
        return Outcome(self._nothing(), "blind", reason, {})

    def _silence(self, reason: str, count: int) -> Report:
        number, captured = (self._last.number, self._last.captured) if self._last else (-1, self.summary.started)
        age = time.monotonic() - captured
        name = f"{number:06d}-stale{count}" if self._last else f"stale{count}"
        ground, aerial = self._derive(nothing := self._nothing(), None, False, Pose())
        return Report(
            nothing,
            "stale",
            number,
            name,
            captured,
            time.time() - age,
            1000 * age,
            False,
            0,
            self.budget_ms,
            reason=reason,
            ground=ground,
            aerial=aerial,
            sequence=self.summary.frames,
        )

    def _nothing(self) -> Result:
        self._stages.forget()
        return unknown_result(self._shape, len(self.labeler.classes))


def _check_fallback(fallback: Labeler, main: Labeler) -> None:
    """A step down must not change what a label means, nor refuse the frames."""
    ours, theirs = ([(entry.name, entry.role) for entry in labeler.spec.classes] for labeler in (main, fallback))
    if ours != theirs:
        raise UnderfootError(
            f"{fallback.model.name}: expected a fallback with the classes and roles of {main.model.name} "
            f"({', '.join(main.classes)}), "
            f"found {', '.join(fallback.classes)}; train it with the same class table"
        )
    fallback(main.test_card())
