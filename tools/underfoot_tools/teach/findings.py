"""What the page says about the teaching so far."""

from collections.abc import Sequence

import numpy as np

from underfoot.classes import TerrainClass, labels_with_role

LEAST_CELLS = 20  # of a class, below which a share of it says nothing
LEAST_LOSS = 0.05  # of a class; less is the usual shifting of edges


def unseen_sentence(right: float | None) -> str:
    if right is None:
        return "Paint two frames to see how well it labels one that it has not learned from."
    return f"On frames that it has not learned from, it agrees with {right:.0%} of your strokes."


def lost_sentence(
    before: np.ndarray, after: np.ndarray, *, base: Sequence[TerrainClass], classes: Sequence[TerrainClass]
) -> str:
    """What the base kept the vehicle off, and is now drivable. The labels are of the same cells, by each's classes."""
    now_drivable = np.isin(after, labels_with_role(classes, "drivable"))
    losses = []
    for label, entry in enumerate(base):
        cells = now_drivable[before == label]
        if entry.role != "drivable" and len(cells) >= LEAST_CELLS and cells.mean() >= LEAST_LOSS:
            losses.append(f"{cells.mean():.0%} of its {entry.name}")
    if not losses:
        return "In this footage, next to nothing that the base avoided has become drivable."
    return f"The base avoided what is now drivable: {', '.join(losses)}. If it was right there, paint that too."
