"""Views, made a few frames at a time so that memory does not grow with the dataset, and their cells."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import cv2
import numpy as np

from underfoot.model.extract import CellGrid, CellRows, Extractor
from underfoot_export.data.dataset import Dataset
from underfoot_export.parallel import each

from .views import MOST_FRAMES, Staging, View, Views

CELL_LEVELS = 127  # cells lie between -1 and 1, and are kept as int8
FRAMES_AT_ONCE = 24
LEAST_PARTS = 4
Made = TypeVar("Made")


def cells_of(view: View, extract: Extractor) -> tuple[np.ndarray, np.ndarray]:
    """Its grid of cells in 8 bits, and their labels."""
    cells = extract(view.pixels, 0).values[0]
    labels = cv2.resize(view.labels, cells.shape[:0:-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return np.rint(cells * CELL_LEVELS).clip(-127, 127).astype(np.int8), labels


def from_views(
    use: Callable[[Iterator[View], np.random.Generator], Made],
    dataset: Dataset,
    extractor: CellGrid | CellRows,
    count: int,
    seed: int,
    strangers: float = 0,
    simulated: float = 0,
    staging: Staging | None = None,
) -> Iterator[Made]:
    """What `use` makes of each part of about `count` views. A part's frames are spread over the whole dataset."""
    shares, dataset = dataset.shares, dataset.thinned(MOST_FRAMES)
    groups = -(-len(dataset.samples) // FRAMES_AT_ONCE)
    parts = groups * -(-LEAST_PARTS // groups)
    tasks = [
        (dataset.only(range(part % groups, len(dataset.samples), groups)), range(part, max(count, parts), parts))
        for part in range(parts)
    ]
    size = extractor.width, extractor.height
    views_of = partial(Views, size=size, upright=extractor.upright, seed=seed, simulated=simulated, shares=shares)
    view = partial(Views.view, strangers=strangers, staging=staging)
    return each(partial(_part, use, views_of, view, seed), tasks, "Extracting")


def _part(
    use: Callable[[Iterator[View], np.random.Generator], Made],
    views_of: Callable[[Dataset], Views],
    view: Callable[[Views, int], View],
    seed: int,
    task: tuple[Dataset, range],
) -> Made:
    frames, numbers = task
    views = views_of(frames)
    return use((view(views, number) for number in numbers), np.random.default_rng([seed, numbers[0], 1]))
