"""YCOR's training frames are shuffled and name no location, so two are told apart by how they look."""

from pathlib import Path

import cv2
import numpy as np

from underfoot_export.data.dataset import Dataset

WINTER = [*range(1141, 1168), *range(1177, 1206)]  # by the file's number


def by_location(dataset: Dataset) -> dict[str, Dataset]:
    """Autumn woods, from another vehicle; bare hills in winter; and the summer frames that are clearly neither."""
    warmth = np.array([_warmth(sample.image) for sample in dataset.samples])
    winter = np.isin([int(sample.image.stem) for sample in dataset.samples], WINTER)
    chosen = {"summer": (warmth < 0.94) & ~winter, "autumn": (warmth > 0.98) & ~winter, "winter": winter}
    return {name: dataset.only(np.flatnonzero(frames)) for name, frames in chosen.items()}


def _warmth(image: Path) -> float:
    """The ratio of red to green at both sides of the picture, where the plants are."""
    picture = cv2.imread(str(image), cv2.IMREAD_REDUCED_COLOR_8)
    assert picture is not None
    sides = np.hstack([picture[10:45, :40], picture[10:45, -40:]]).astype(float)
    return float(sides[..., 2].sum() / sides[..., 1].sum())
