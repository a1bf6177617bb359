"""What a net learns from: views of the dataset, and a teacher's lessons if there is one."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from underfoot.classes import UNKNOWN
from underfoot_export.augment.library import Library
from underfoot_export.augment.strangers import read_picture
from underfoot_export.augment.views import Views
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.formats.base import Labels
from underfoot_export.data.mixing import pictures_in
from underfoot_export.data.shelf import Shelf
from underfoot_export.training.methods import ContextOptions
from underfoot_export.training.teacher.filling import labels_from, left_out
from underfoot_export.training.teacher.lessons import HINTS, Teacher

OUTLINED = 0.2  # a frame with more of it labelled has outlines, not strokes


def material(
    dataset: Dataset, options: ContextOptions, *, size: tuple[int, int], folder: Path
) -> tuple[Views, Shelf[np.ndarray]]:
    """The views, and each frame's lesson. Both are kept in the folder."""
    unfamiliar = [path for name in options.unfamiliar for path in pictures_in(Path(name))]
    for path in unfamiliar:  # so that a damaged one is refused now, and not in the midst of training
        read_picture(path, dataset.band)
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
        opinions = lesson[HINTS:]
        merged = _merged(labels, labels_from(opinions, frame), sample.origin.labels)
        # Opinions smooth over mistakes in exact labels. Elsewhere they count only where they were not overruled.
        size = opinions.shape[:0:-1]
        is_exact = (_shrunk(labels, size) != UNKNOWN) & (sample.origin.labels == "exact")
        opinions *= is_exact | (_shrunk(merged, size) == opinions.argmax(0))
        lessons.append(lesson)
        yield frame, merged


def _merged(own: np.ndarray, taught: np.ndarray, kind: Labels) -> np.ndarray:
    if kind == "rough":
        return np.where(left_out(own), np.uint8(UNKNOWN), taught)
    is_open = own == UNKNOWN
    if is_open.mean() < 1 - OUTLINED:  # whoever outlined a class, such as the road, would not have left more of it
        is_open &= np.bincount(own.ravel(), minlength=256)[taught] == 0
    return np.where(is_open, taught, own)


def _shrunk(labels: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
