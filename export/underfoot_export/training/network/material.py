"""What a net learns from: views of the dataset, and a teacher's lessons if there is one."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from underfoot_export.augment.library import Library
from underfoot_export.augment.strangers import read_picture
from underfoot_export.augment.views import Views
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.mixing import pictures_in
from underfoot_export.data.shelf import Shelf
from underfoot_export.training.methods import ContextOptions
from underfoot_export.training.teacher.lessons import Teacher


def material(
    dataset: Dataset, options: ContextOptions, *, size: tuple[int, int], folder: Path
) -> tuple[Views, Shelf[np.ndarray]]:
    """The views, and each frame's lesson. Both are kept in the folder."""
    unfamiliar = [path for name in options.unfamiliar for path in pictures_in(Path(name))]
    for path in unfamiliar:  # so that a damaged one is refused now, and not in the midst of training
        read_picture(path, dataset.band)
    lessons: Shelf[np.ndarray] = Shelf(folder / "lessons")
    if options.teacher:
        teacher = Teacher(options.teacher, dataset, outliner=options.outliner, seed=options.seed)
        frames = _taught_frames(teacher, lessons)
        dataset = replace(dataset, has_strokes=False)
    else:
        frames = dataset.frames("Reading")
    library = Library(dataset, size, upright=options.upright, frames=frames, folder=folder)
    views = Views(library, seed=options.seed, simulated=options.simulated, roaming=True, unfamiliar=unfamiliar)
    return views, lessons


def _taught_frames(teacher: Teacher, lessons: Shelf[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each frame with its labels. Its lesson goes on the shelf."""
    for frame, labels, lesson in teacher.taught_frames():
        lessons.append(lesson)
        yield frame, labels
