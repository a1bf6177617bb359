"""Views, made a few frames at a time so that memory does not grow with the dataset, and their cells."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import cv2
import numpy as np

from underfoot.model.extract import CellGrid, CellRows, Extractor
from underfoot_export.data.dataset import Dataset
from underfoot_export.parallel import each

from .library import Library
from .views import Augmented, Staging, Views

CELL_LEVELS = 127  # cells lie between -1 and 1, and are kept as int8
FRAMES_AT_ONCE = 24
LEAST_PARTS = 4
Made = TypeVar("Made")
Use = Callable[[Iterator[Augmented], np.random.Generator], Made]


def cells_of(view: Augmented, extract: Extractor) -> tuple[np.ndarray, np.ndarray]:
    """The view's grid of cells in 8 bits, and their labels."""
    cells = extract(view.pixels, 0).values[0]
    levels = np.rint(cells * CELL_LEVELS).clip(-CELL_LEVELS, CELL_LEVELS).astype(np.int8)
    return levels, cell_labels(view.labels, cells)


def cell_values(levels: np.ndarray) -> np.ndarray:
    """8-bit cells as the extractor gave them."""
    return levels / np.float32(CELL_LEVELS)


def cell_labels(labels: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The label at the middle of each cell."""
    _, rows, columns = cells.shape
    return cv2.resize(labels, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)


def from_views(
    use: Use[Made],
    dataset: Dataset,
    extractor: CellGrid | CellRows,
    *,
    count: int,
    seed: int,
    strangers: float = 0,
    simulated: float = 0,
    staging: Staging | None = None,
) -> Iterator[Made]:
    """What `use` makes of each part of about `count` views. A part's frames are spread over the whole dataset."""
    size = extractor.width, extractor.height
    shares = dataset.shares

    def views_of(frames: Dataset) -> Views:
        return Views(Library(frames, size, upright=extractor.upright, shares=shares), seed=seed, simulated=simulated)

    dataset = dataset.thinned(count)  # a further frame would get no view
    groups = math.ceil(len(dataset.samples) / FRAMES_AT_ONCE)
    parts = groups * math.ceil(LEAST_PARTS / groups)
    tasks = []
    for part in range(parts):
        frames = dataset.only(range(part % groups, len(dataset.samples), groups))
        tasks.append((frames, range(part, max(count, parts), parts)))
    work = partial(_part, use=use, views_of=views_of, seed=seed, strangers=strangers, staging=staging)
    return each(work, tasks, "Extracting")


def _part(
    task: tuple[Dataset, range],
    *,
    use: Use[Made],
    views_of: Callable[[Dataset], Views],
    seed: int,
    strangers: float,
    staging: Staging | None,
) -> Made:
    frames, numbers = task
    views = views_of(frames)
    made = (views.view(number, strangers, staging=staging) for number in numbers)
    return use(made, np.random.default_rng([seed, numbers[0], 1]))
