"""Which frames hold the mistakes that would harm a vehicle: what is not safe, but is called so."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from underfoot.classes import UNKNOWN, TerrainClass, labels_with_role

SAMPLED = np.s_[::4, ::4]


@dataclass
class DangerTally:
    # For each frame and each true label: how much of it is called drivable or landable, by its nearness.
    missed: list[np.ndarray] = field(default_factory=list)

    def add(self, truth: np.ndarray, labels: np.ndarray, classes: Sequence[TerrainClass], *, upright: bool) -> None:
        truth = truth[SAMPLED]
        safe = [*labels_with_role(classes, "drivable"), *labels_with_role(classes, "landable")]
        is_missed = np.isin(labels[SAMPLED], safe) & ~np.isin(truth, [*safe, UNKNOWN])
        rows, _ = np.nonzero(is_missed)
        nearness = ((rows + 1) / len(truth)) ** 2 if upright else np.ones(len(rows))
        self.missed.append(np.bincount(truth[is_missed], nearness, len(classes)) / truth.size)

    def by_frame(self, class_pixels: np.ndarray) -> np.ndarray:
        """Each frame's danger. A rare class counts for more, or a rock would be lost among the verges."""
        return np.array(self.missed) @ (1 + class_pixels) ** -0.5


def worst_apart(badness: np.ndarray, count: int) -> list[int]:
    """The worst frames that are bad at all, the worst first. Of neighbours, which look alike, only one is given."""
    gap = len(badness) // (4 * count)
    chosen: list[int] = []
    for index in np.argsort(-badness, kind="stable").tolist():
        if len(chosen) < count and badness[index] > 0 and all(abs(index - other) > gap for other in chosen):
            chosen.append(index)
    return chosen
