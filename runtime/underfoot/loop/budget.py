"""Stepping down to keep a frame-time budget, and back up."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from underfoot.model.labeler import Labeler

QUALITIES = (0, 1, 2)
OVERRUNS = 3  # among the last five frames, before a step down; one slow frame is not a slow board
HEADROOM = 0.8  # of the budget that the step above must be expected to fit in
# Frames before a step up.
FIRST_WAIT = 30
LONGEST_WAIT = 960


@dataclass(frozen=True)
class Step:
    labeler: Labeler
    quality: int
    cost_ms: float  # as measured at the start


class Governor:
    """It chooses among steps, from the best at level 0 down to the quickest."""

    def __init__(self, budget_ms: float, steps: Sequence[Step]) -> None:
        self.steps = [steps[0]]
        for step in steps[1:]:
            is_fallback = step.labeler is not steps[0].labeler
            if not is_fallback or step.cost_ms < self.steps[-1].cost_ms:  # a slower fallback is no help
                self.steps.append(step)
        self.level = 0
        self._budget_ms = budget_ms
        self._recent: deque[float] = deque(maxlen=FIRST_WAIT)
        self._frames_here = 0
        self._wait = FIRST_WAIT
        self._on_trial = False  # it has just stepped up

    def observe(self, spent_ms: float) -> None:
        self._recent.append(spent_ms)
        self._frames_here += 1
        if self._on_trial and self._frames_here > FIRST_WAIT:
            self._wait = FIRST_WAIT
            self._on_trial = False
        if spent_ms > self._budget_ms and self.level + 1 < len(self.steps):
            self._consider_stepping_down()
        elif self.level > 0 and self._frames_here >= self._wait:
            self._consider_stepping_up()

    def _consider_stepping_down(self) -> None:
        overruns = sum(spent > self._budget_ms for spent in list(self._recent)[-5:])
        if overruns >= OVERRUNS:
            if self._on_trial:  # a step up that fails at once is tried half as often
                self._wait = min(2 * self._wait, LONGEST_WAIT)
            self._move(+1)

    def _consider_stepping_up(self) -> None:
        third_slowest = sorted(self._recent)[-3]
        expected = third_slowest * self.steps[self.level - 1].cost_ms / self.steps[self.level].cost_ms
        if expected < HEADROOM * self._budget_ms:
            self._move(-1)

    def _move(self, by: int) -> None:
        self.level += by
        self._frames_here = 0
        self._on_trial = by < 0
        self._recent.clear()
