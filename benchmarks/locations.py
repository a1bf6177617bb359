"""YCOR's training frames are shuffled and name no location, so two are told apart by how they look."""

import cv2
import numpy as np

from underfoot_export.data.dataset import Dataset

WINTER = [*range(1141, 1168), *range(1177, 1206)]  # by the file's number


def by_location(dataset: Dataset) -> dict[str, Dataset]:
    """Autumn woods, from another vehicle; bare hills in winter; and the summer frames that are clearly neither."""
    warmth = []
    for sample in dataset.samples:
        picture = cv2.imread(str(sample.image), cv2.IMREAD_REDUCED_COLOR_8)
        assert picture is not None
        sides = np.hstack([picture[10:45, :40], picture[10:45, -40:]]).astype(float)
        warmth.append(sides[..., 2].sum() / sides[..., 1].sum())
    late = np.isin([int(sample.image.stem) for sample in dataset.samples], WINTER)
    chosen = {"summer": (np.array(warmth) < 0.94) & ~late, "autumn": (np.array(warmth) > 0.98) & ~late, "winter": late}
    return {name: dataset.only(np.flatnonzero(frames)) for name, frames in chosen.items()}
