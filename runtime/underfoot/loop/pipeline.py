"""From a frame and its plan to a report: mounting, stages, status, products and the decision."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from underfoot.errors import FrameError
from underfoot.frames import Measure
from underfoot.model.labeler import Labeler
from underfoot.model.result import Result
from underfoot.products.base import Derived, Observation, Product, Rig
from underfoot.products.class_limits import free_classes
from underfoot.products.decision import decide
from underfoot.products.ground import Ground
from underfoot.report import Report
from underfoot.sources.base import Frame, Source
from underfoot.vehicle.state import Pose

from .admission import Admission
from .lineup import Lineup
from .lookout import Lookout
from .planning import Plan, Verdict
from .stages import Outcome, Stages, unknown_result


@dataclass(frozen=True, slots=True, kw_only=True)
class _Seen:
    """A frame after the stages. It has no pixels if they could not be used."""

    outcome: Outcome
    labeler: Labeler
    raw: np.ndarray | None = None
    pixels: np.ndarray | None = None
    measure: Measure | None = None


class Pipeline:
    """It takes one camera's frames in order, and never waits for anything."""

    def __init__(self, source: Source, lineup: Lineup, *, rig: Rig, products: Mapping[str, Product]) -> None:
        self._source = source
        self._clock = source.clock
        self._lineup = lineup
        self._mounting = rig.mounting
        self._budget = rig.settings.budget
        self._products = products
        self._rig = rig
        ground = products.get("ground")
        self._ground = ground if isinstance(ground, Ground) else None
        self._map = self._ground.map if self._ground else None
        self._stages = Stages(
            smooth=bool(rig.settings.model.smooth),
            mounting=rig.mounting,
            free=free_classes(rig.settings.ground, rig.classes),
            # Files have time for a fresh opinion on every frame.
            lookout=Lookout(self._budget.max_age_ms if source.live else 0, self._clock),
            clock=self._clock,
        )
        self._shape: tuple[int, ...] = source.size[::-1]  # of the last map at full size
        self.restart()

    def restart(self) -> None:
        """Call it as a run starts."""
        self._admission = Admission(self._source)
        self._started = self._clock.now()
        self._last: Report | None = None  # for a frame
        self._reports = 0
        if self._map:
            self._map.memory = None

    def cost_ms(self, labeler: Labeler, quality: int) -> float:
        """What a frame takes at the least. It compiles whatever that needs."""
        return self._stages.time_ms(labeler, self._shape, quality)

    def warm_up_products(self) -> None:
        if self._products:
            card = self._lineup.main.test_card()
            result = self._lineup.main(card)
            for usable in (True, False):  # the second makes them forget the first
                self._derive(result, card, usable=usable, captured=self._started, pose=Pose())
        if self._ground:
            self._ground.warm_up(self._rig)

    def report(self, frame: Frame, captured: float, plan: Plan) -> Report:
        start = self._clock.now()
        if plan.past:
            self._stages.remember(plan.past)
            if self._map:
                self._map.memory = plan.past.memory
        past = replace(self._stages.past, memory=self._map.memory if self._map else None)
        seen = self._label(frame, plan)
        labelled = self._clock.now()

        overruled = plan.verdict or self._too_old(labelled - captured) or self._lacking(seen, plan.pose)
        verdict = overruled or seen.outcome.verdict
        result = self._nothing() if overruled else seen.outcome.result
        usable = verdict.status == "ok"
        products = self._derive(
            result, seen.pixels, usable=usable, captured=captured, pose=plan.pose, measure=seen.measure
        )
        end = self._clock.now()

        spent_ms = 1000 * (end - start)
        times_ms = seen.outcome.times_ms
        if times_ms:
            if products:
                times_ms["derive"] = 1000 * (end - labelled)
            times_ms["total"] = spent_ms
        if verdict.status == "ok" and spent_ms > self._budget.ms:
            verdict = Verdict("late", f"{spent_ms:.2f} ms is over the budget")
        drive, products = decide(verdict.status, verdict.reason, products)
        silent = seen.pixels is None and plan.verdict is not None and plan.verdict.status == "stale"
        self._last = Report(
            result=result,
            status=verdict.status,
            reason=verdict.reason,
            drive=drive,
            number=frame.number,
            name=frame.name or f"{frame.number:06d}",
            captured=captured,
            unix_time=time.time() - (self._clock.now() - captured),
            age_ms=1000 * (end - captured),
            age_is_exact=frame.time is not None and frame.exact,
            dropped=self._dropped_before(frame),
            budget_ms=self._budget.ms,
            fps=self._source.fps,
            pixels=seen.pixels,
            raw=seen.raw,
            measure=seen.measure,
            span=seen.outcome.span,
            unreadable=seen.pixels is None and not silent,
            silent=silent,
            model=seen.labeler.model.name,
            step=plan.step,
            quality=plan.quality,
            position=frame.position,
            times_ms=times_ms,
            products=products,
            pose=plan.pose,
            header=frame.header,
            sequence=self._next_sequence(),
            past=past,
        )
        return self._last

    def silence(self, reason: str, count: int) -> Report:
        """The `count`th stale report since the last frame."""
        number = self._last.number if self._last else -1
        captured = self._last.captured if self._last else self._started
        now = self._clock.now()
        nothing = self._nothing()
        products = self._derive(nothing, None, usable=False, captured=now, pose=Pose())
        drive, products = decide("stale", reason, products)
        return Report(
            result=nothing,
            status="stale",
            reason=reason,
            drive=drive,
            number=number,
            name=f"{number:06d}-stale{count}" if self._last else f"stale{count}",
            captured=captured,
            unix_time=time.time() - (now - captured),
            age_ms=1000 * (now - captured),
            age_is_exact=False,
            dropped=0,
            budget_ms=self._budget.ms,
            fps=self._source.fps,
            silent=True,
            products=products,
            sequence=self._next_sequence(),
        )

    def _label(self, frame: Frame, plan: Plan) -> _Seen:
        if plan.verdict and frame.pixels is None and not frame.problem:  # the plan says why there is no picture
            return self._unseen(plan, plan.verdict)
        try:
            raw = self._admission.pixels_of(frame)
            measure = plan.measure and plan.measure.checked(raw.shape)
            pixels = self._mounting.upright(raw)
            self._shape = pixels.shape[:2]
            labeler = self._lineup.suited_to(pixels, plan.labeler)
            outcome = self._stages(labeler, pixels, quality=plan.quality, judges=self._lineup.judges_of(labeler))
        except FrameError as error:
            return self._unseen(plan, Verdict("blind", self._admission.refusal(frame, error)))
        self._admission.note_admitted(labelled=bool(outcome.times_ms))
        return _Seen(outcome=outcome, labeler=labeler, raw=raw, pixels=pixels, measure=measure)

    def _unseen(self, plan: Plan, verdict: Verdict) -> _Seen:
        return _Seen(outcome=Outcome(result=self._nothing(), verdict=verdict), labeler=plan.labeler)

    def _too_old(self, age_s: float) -> Verdict | None:
        if self._source.live and 1000 * age_s > self._budget.max_age_ms:
            return Verdict("stale", f"the frame is {1000 * age_s:.0f} ms old")
        return None

    def _lacking(self, seen: _Seen, pose: Pose) -> Verdict | None:
        """Flat ground must not stand in for a sensor that was asked for."""
        measure = seen.measure or Measure()
        given = {"depth": measure.depth, "points": measure.points, "odometry": pose.place}
        silent = [sensor for sensor in self._rig.sensors if given[sensor] is None]
        if silent and seen.pixels is not None:
            return Verdict("stale", f"no {' or '.join(silent)} came for this frame")
        return None

    def _derive(
        self,
        result: Result,
        pixels: np.ndarray | None,
        *,
        usable: bool,
        captured: float,
        pose: Pose,
        measure: Measure | None = None,
    ) -> dict[str, Derived]:
        derived: dict[str, Derived] = {}
        seen = Observation(
            result=result, pixels=pixels, usable=usable, captured=captured, pose=pose, measure=measure, earlier=derived
        )
        for name, product in self._products.items():
            derived[name] = product(seen)
        return derived

    def _dropped_before(self, frame: Frame) -> int:
        if self._last:
            return max(0, frame.number - self._last.number - 1)
        return frame.number if self._source.live else 0  # a recording may start anywhere

    def _next_sequence(self) -> int:
        self._reports += 1
        return self._reports - 1

    def _nothing(self) -> Result:
        self._stages.forget()
        return unknown_result(self._shape, len(self._lineup.main.classes))
