"""What a net learns from: views of the dataset, and a teacher's lessons if there is one."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from underfoot.classes import UNKNOWN
from underfoot_export.augment.library import Library
from underfoot_export.augment.views import Views
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.mixing import pictures_in
from underfoot_export.data.shelf import Shelf
from underfoot_export.training.methods import ContextOptions
from underfoot_export.training.teacher.filling import labels_from
from underfoot_export.training.teacher.lessons import HINTS, Teacher


def material(
    dataset: Dataset, options: ContextOptions, *, size: tuple[int, int], folder: Path
) -> tuple[Views, Shelf[np.ndarray]]:
    """The views, and each frame's lesson. Both are kept in the folder."""
    unfamiliar = [path for name in options.unfamiliar for path in pictures_in(Path(name))]
    lessons: Shelf[np.ndarray] = Shelf(folder / "lessons")
    if options.teacher:
        frames = _taught_frames(Teacher(options.teacher, dataset, seed=options.seed), dataset, lessons)
        dataset = replace(dataset, has_strokes=False)
    else:
        frames = dataset.frames("Reading")
    library = Library(dataset, size, upright=options.upright, frames=frames, folder=folder)
    views = Views(library, seed=options.seed, simulated=options.simulated, roaming=True, unfamiliar=unfamiliar)
    return views, lessons


def _taught_frames(
    teacher: Teacher, dataset: Dataset, lessons: Shelf[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each frame, with the teacher's labels wherever it has no exact ones. Its lesson goes on the shelf."""
    for sample, (frame, labels) in zip(dataset.samples, dataset.frames("Labelling the rest"), strict=True):
        lesson = teacher.lesson(frame)
        lessons.append(lesson)
        taught = labels_from(lesson[HINTS:], frame)
        yield frame, np.where(labels == UNKNOWN, taught, labels) if sample.origin.labels == "exact" else taught
