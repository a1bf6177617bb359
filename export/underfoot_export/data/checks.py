"""All that is wrong with a dataset, found before any training and told at once."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from underfoot import UnderfootError
from underfoot.classes import MAX_CLASSES, UNKNOWN, TerrainClass, find_label
from underfoot.images.reading import read_frame
from underfoot_export.parallel import each

from .dataset import Dataset, orientation_of
from .formats.base import LabelledImage, runs_of
from .problems import refuse
from .provenance import frame_digest

log = logging.getLogger(__name__)

FRAMES_AT_ONCE = 10
SPARSE = 0.3  # frames with less of them labelled have strokes, not outlines


def checked_dataset(dataset: Dataset, known: Sequence[TerrainClass] = ()) -> Dataset:
    """The dataset with its counts, and without classes that the labels declare but never use.

    `known` are the classes of a model to adapt, which classes.csv may list with no example.
    """
    parts = list(each(_count_labels, dataset.parts(FRAMES_AT_ONCE), "Checking"))
    by_label = np.concatenate([counts for counts, _ in parts])
    problems = [*dataset.problems, *(problem for _, found in parts for problem in found), *_repeats(dataset)]
    table = dataset.table
    counts = by_label[:, : len(table.classes)]
    empty = np.flatnonzero(counts.sum(0) == 0).tolist()
    if empty:
        names = [table.names[label] for label in empty]
        base_knows_them = all(find_label(name, known) is not None for name in names)
        if table.derived:
            pronoun = "them" if len(empty) > 1 else "it"
            log.info("No frame shows %s, so the model will not know %s.", ", ".join(names), pronoun)
            table = table.without(empty)
            counts = np.delete(counts, empty, 1)
        elif base_knows_them and len(table.classes) - len(empty) > 1:
            log.info("No frame shows %s, so the model has only what its base knew of that.", ", ".join(names))
        else:
            problems.append(dataset.no_examples(names))
    if not problems and not 2 <= len(table.classes) <= MAX_CLASSES:
        problems.append(f"{dataset.split}: expected labels of 2 to {MAX_CLASSES} classes, found {len(table.classes)}")
    refuse(dataset.split, problems)
    has_strokes = bool(by_label[:, :UNKNOWN].sum() < SPARSE * by_label.sum())
    return replace(dataset, table=table, counts=counts, has_strokes=has_strokes, problems=())


def _count_labels(dataset: Dataset) -> tuple[np.ndarray, list[str]]:
    """Each frame's pixels of each of the 256 labels, and the problems of the frames that have none."""
    counts = np.zeros((len(dataset.samples), 256), np.int64)
    problems = []
    for index, sample in enumerate(dataset.samples):
        try:
            labels = dataset.labels(sample, _shape(sample.image, dataset.band))
        except UnderfootError as error:
            problems.append(str(error))
            continue
        values, lengths = runs_of(labels)
        counts[index] = np.bincount(values, weights=lengths, minlength=256)
    return counts, problems


def _shape(image: Path, band: int | None) -> tuple[int, int]:
    """The picture's height and width, from its header where that will do."""
    try:
        with Image.open(image) as opened:
            if opened.format in ("JPEG", "PNG") and orientation_of(image) == 1:
                return opened.height, opened.width
    except (OSError, Image.DecompressionBombError):
        pass
    return read_frame(image, band).shape[:2]


def _repeats(dataset: Dataset) -> list[str]:
    """The problems of frames that are also in another split. Only files of one size can match, so few are read."""
    by_size = defaultdict(list)
    for other in dataset.others:
        by_size[_size(other)].append(other)
    suspects = [sample for sample in dataset.samples if _size(sample) in by_size]
    others = {frame_digest(other): other for size in set(map(_size, suspects)) for other in by_size[size]}
    problems = []
    for sample in suspects:
        twin = others.get(frame_digest(sample))
        if twin:
            problems.append(f"{sample.image}: the same frame is in the {twin.split} split, as {twin.image}; remove one")
    return problems


def _size(sample: LabelledImage) -> int:
    return sample.image.stat().st_size
