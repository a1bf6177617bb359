"""While the loop labels with a fallback, the models that it stepped down from still say what is unfamiliar."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from underfoot.kernels.steady import exposure
from underfoot.model.labeler import Labeler
from underfoot.system.clock import Clock
from underfoot.system.realtime import unpinner

NOVELTY_PER_FRAME = 6.0  # that a scene may gain; 0 is the threshold, and ground like the training data is near -20
MOST_COVERED = 4  # frames, by one opinion
ALIKE = 0.2  # the most that colour, detail or contrast may change, as a share


@dataclass(frozen=True, slots=True)
class _Question:
    judges: Sequence[Labeler]
    looks: np.ndarray
    asked_at: float
    frame: int


@dataclass(frozen=True, slots=True)
class _Opinion:
    question: _Question
    novelty: float


class Lookout:
    """Asks them on a thread of its own, since the loop has no time for them.

    Their last opinion covers a later frame only if it was clear enough for its age, and the frame looks much the same.
    Any other frame waits for an opinion of its own, though that may make it late.
    """

    def __init__(self, max_age_ms: float, clock: Clock) -> None:
        self._clock = clock
        self._max_age_s = max_age_ms / 1000
        self._thread = ThreadPoolExecutor(1, "underfoot-lookout", initializer=unpinner())
        self._frames = 0
        self._pending: Future[_Opinion] | None = None
        self._last: _Opinion | None = None

    def novelty(self, judges: Sequence[Labeler], pixels: np.ndarray, thumbnail: np.ndarray) -> float:
        self._frames += 1
        question = _Question(judges=judges, looks=_looks(thumbnail), asked_at=self._clock.now(), frame=self._frames)
        if self._pending and self._pending.done():
            finished = self._pending.result()
            self._pending = None
            if self._last is None or finished.question.frame > self._last.question.frame:
                self._last = finished
        if self._last is None or not self._covers(self._last, question):
            self._last = _opinion(question, pixels)
        elif self._pending is None:  # a copy, since the loop's caller may draw on its frame
            self._pending = self._thread.submit(_opinion, question, pixels.copy())
        return self._last.novelty

    def _covers(self, opinion: _Opinion, question: _Question) -> bool:
        earlier = opinion.question
        frames_since = question.frame - earlier.frame
        return (
            earlier.judges == question.judges
            and opinion.novelty + NOVELTY_PER_FRAME * frames_since < 0
            and frames_since <= MOST_COVERED
            and question.asked_at - earlier.asked_at < self._max_age_s
            and bool(np.allclose(question.looks, earlier.looks, rtol=ALIKE, atol=0.5))
        )


def _looks(thumbnail: np.ndarray) -> np.ndarray:
    """The mean of each plane's upper and lower half, then the picture's detail and contrast."""
    halves = thumbnail.reshape(2 * len(thumbnail), -1).mean(1)
    return np.append(halves, exposure(thumbnail)[2:])


def _opinion(question: _Question, pixels: np.ndarray) -> _Opinion:
    return _Opinion(question, max(judge.classify(judge.extract(pixels)).novelty for judge in question.judges))
