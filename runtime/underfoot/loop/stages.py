"""One upright frame through a model's stages, with the judgement of what it shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from underfoot.camera.mounting import Mounting
from underfoot.classes import UNKNOWN
from underfoot.frames import Span
from underfoot.kernels.hidden import withdraw
from underfoot.model.extract.resize import thumbnail_of
from underfoot.model.file import ModelSpec
from underfoot.model.labeler import Labeler
from underfoot.model.result import Result
from underfoot.report import Past
from underfoot.system.clock import Clock

from .blindness import HIDDEN_GRID, blindness, hidden_cells, mostly_hidden
from .lookout import Lookout
from .planning import Verdict
from .smoothing import Smoother

OK = Verdict("ok")
UNFAMILIAR = Verdict("unfamiliar", "the scene is unlike the model's training data")


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    result: Result
    verdict: Verdict
    times_ms: dict[str, float] = field(default_factory=dict)  # empty if the frame was not labelled
    span: Span | None = None


def unknown_result(shape: tuple[int, ...], classes: int) -> Result:
    return Result(
        labels=np.full(shape[:2], UNKNOWN, np.uint8),
        confidence=np.zeros(shape[:2], np.uint8),
        memberships=np.zeros((1, 1, classes), np.float32),
    )


def _sees_lit_ground(spec: ModelSpec) -> bool:
    """Whether the model is for a ground vehicle's camera, and for reflected light."""
    roles = {entry.role for entry in spec.classes}
    return spec.input != "thermal" and "drivable" in roles and getattr(spec.extractor, "upright", True)


class Stages:
    """Labels frames in order, with what carries over from one to the next."""

    def __init__(self, *, smooth: bool, mounting: Mounting, free: np.ndarray, lookout: Lookout, clock: Clock) -> None:
        """`free` says of each class whether it may be driven or landed on."""
        self._smoother = Smoother() if smooth else None
        self._mounting = mounting
        self._free = free
        self._lookout = lookout
        self._clock = clock

    @property
    def past(self) -> Past:
        return self._smoother.past if self._smoother else Past()

    def remember(self, past: Past) -> None:
        if self._smoother:
            self._smoother.past = past

    def forget(self) -> None:
        """After a gap, the past says nothing about the scene."""
        self.remember(Past())

    def time_ms(self, labeler: Labeler, shape: tuple[int, ...], quality: int) -> float:
        """The least that a frame of this shape takes, once everything is compiled."""
        card = labeler.test_card(*shape)
        withdraw(np.zeros((len(self._free), 2, 2), np.float32), np.zeros((2, 2), np.uint8), self._free)  # compiles it
        times = [sum(self(labeler, card, quality=quality).times_ms.values()) for _ in range(4)]
        self.forget()
        return max(min(times), 1e-3)

    def __call__(
        self, labeler: Labeler, pixels: np.ndarray, *, quality: int = 0, judges: Sequence[Labeler] = ()
    ) -> Outcome:
        """`judges` are further models, of which any may call the scene unfamiliar."""
        start = self._clock.now()
        span = labeler.intake.span(pixels)
        if span and self._smoother:
            span = self._smoother.steady_span(span)
        features = labeler.extract(pixels, quality, span)
        extracted = self._clock.now()
        thumbnail = thumbnail_of(features.picture)
        lit_ground = _sees_lit_ground(labeler.spec)
        body = self._mounting.body(HIDDEN_GRID)
        hidden = hidden_cells(features.picture, body, lit_ground)
        reason = blindness(thumbnail)
        if not reason and lit_ground and mostly_hidden(hidden, body):
            reason = "the ground is hidden, as by dust, glare or a cut stream"
        if reason:
            self.forget()
            nothing = unknown_result(pixels.shape, len(labeler.classes))
            return Outcome(result=nothing, verdict=Verdict("blind", reason), span=span)
        checked = self._clock.now()
        estimate = labeler.classify(features)
        if judges and not estimate.unfamiliar:
            estimate = replace(estimate, novelty=self._lookout.novelty(judges, pixels, thumbnail))
        classified = self._clock.now()
        if self._smoother:
            estimate = self._smoother(estimate, thumbnail)
        if not estimate.unfamiliar:  # such a map frees nothing, and keeps its labels for people to look at
            withdraw(estimate.memberships, hidden, self._free)
        smoothed = self._clock.now()
        result = labeler.paint(estimate, pixels.shape[:2], quality)
        painted = self._clock.now()
        times_ms = {
            "extract": 1000 * (extracted - start),
            "classify": 1000 * (classified - checked),
            "steady": 1000 * (checked - extracted + smoothed - classified),
            "paint": 1000 * (painted - smoothed),
        }
        verdict = UNFAMILIAR if result.unfamiliar else OK
        return Outcome(result=self._mounting.masked(result), verdict=verdict, times_ms=times_ms, span=span)
