"""Stepping down to keep a frame-time budget, and back up."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from underfoot.model.labeler import Labeler

QUALITIES = (0, 1, 2)
OVERRUNS = 3  # among the last five frames, before a step down; one slow frame is not a slow board
HEADROOM = 0.8  # of the budget that the step above must be expected to fit in
FIRST_WAIT, LONGEST_WAIT = 30, 960  # frames before a step up


@dataclass(frozen=True)
class Step:
    labeler: Labeler
    quality: int
    cost_ms: float  # as measured at the start


class Governor:
    def __init__(self, budget_ms: float, steps: Sequence[Step]) -> None:
        self.steps = [steps[0]]
        for step in steps[1:]:
            if (
                step.labeler is steps[0].labeler or step.cost_ms < self.steps[-1].cost_ms
            ):  # a slower fallback is no help
                self.steps.append(step)
        self.level = 0
        self._budget_ms = budget_ms
        self._recent: deque[float] = deque(maxlen=FIRST_WAIT)
        self._frames, self._wait, self._on_trial = 0, FIRST_WAIT, False

    def observe(self, spent_ms: float) -> None:
        self._recent.append(spent_ms)
        self._frames += 1
        if self._on_trial and self._frames > FIRST_WAIT:
            self._wait, self._on_trial = FIRST_WAIT, False
        if spent_ms > self._budget_ms and self.level + 1 < len(self.steps):
            if sum(spent > self._budget_ms for spent in list(self._recent)[-5:]) >= OVERRUNS:
                # A step up that fails at once is tried half as often.
                self._wait = min(2 * self._wait, LONGEST_WAIT) if self._on_trial else self._wait
                self._move(+1)
        elif self.level and self._frames >= self._wait:
            expected = sorted(self._recent)[-3] * self.steps[self.level - 1].cost_ms / self.steps[self.level].cost_ms
            if expected < HEADROOM * self._budget_ms:
                self._move(-1)

    def _move(self, by: int) -> None:
        self.level += by
        self._frames, self._on_trial = 0, by < 0
        self._recent.clear()
