"""All that is wrong with a dataset, found before any training and told at once."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from underfoot import UnderfootError
from underfoot.classes import MAX_CLASSES, UNKNOWN
from underfoot.images.reading import read_frame
from underfoot_export.parallel import each

from .dataset import SPARSE, Dataset, orientation_of, refuse
from .formats.base import Sample

log = logging.getLogger(__name__)

BATCH = 10


def checked_dataset(dataset: Dataset, known: Collection[str] = ()) -> Dataset:
    """With its counts, and without classes that the labels declare but never use.

    `known` are the classes of a model to adapt, which classes.csv may list with no example.
    """
    outcomes = [outcome for part in each(_counted, dataset.parts(BATCH), "Checking") for outcome in part]
    problems = [*dataset.problems, *(outcome for outcome in outcomes if isinstance(outcome, str)), *_repeats(dataset)]
    blank = np.zeros(256, np.int64)
    counts, table = np.array([blank if isinstance(outcome, str) else outcome for outcome in outcomes]), dataset.table
    has_strokes, counts = counts[:, :UNKNOWN].sum() < SPARSE * counts.sum(), counts[:, : len(table.classes)]
    if empty := np.flatnonzero(counts.sum(0) == 0).tolist():
        names = ", ".join(table.names[label] for label in empty)
        if table.derived:
            log.info("No frame shows %s, so the model will not know %s.", names, "them" if empty[1:] else "it")
            table, counts = table.without(empty), np.delete(counts, empty, 1)
        elif (
            all(table.names[label].casefold() in map(str.casefold, known) for label in empty)
            and len(table.classes) - len(empty) > 1
        ):
            log.info("No frame shows %s, so the model has only what its base knew of that.", names)
        else:
            problems.append(
                f"{dataset.split}: expected examples of every class, found no pixel of {names}; "
                f"label some, or rename the class to ignore in {table.path}"
            )
    if not problems and not 2 <= len(table.classes) <= MAX_CLASSES:
        problems.append(f"{dataset.split}: expected labels of 2 to {MAX_CLASSES} classes, found {len(table.classes)}")
    refuse(dataset.split, problems)
    return replace(dataset, table=table, counts=counts, has_strokes=bool(has_strokes), problems=())


def frame_digest(sample: Sample) -> str:
    return hashlib.sha256(sample.image.read_bytes()).hexdigest()[:12]


def _counted(dataset: Dataset) -> list[np.ndarray | str]:
    return list(map(partial(_count, dataset), dataset.samples))


def _count(dataset: Dataset, sample: Sample) -> np.ndarray | str:
    try:
        labels = dataset.labels(sample, _shape(sample.image, dataset.band))
    except UnderfootError as error:
        return str(error)
    flat = labels.ravel()
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    return np.bincount(flat[starts], np.diff(starts, append=len(flat)), 256).astype(np.int64)


def _shape(image: Path, band: int | None) -> tuple[int, int]:
    """From the header where that will do."""
    try:
        with Image.open(image) as opened:
            if opened.format in ("JPEG", "PNG") and orientation_of(image) == 1:
                return opened.height, opened.width
    except (OSError, Image.DecompressionBombError):
        pass
    return read_frame(image, band).shape[:2]


def _repeats(dataset: Dataset) -> list[str]:
    """Only files of one size can be the same, so few are read."""
    by_size = defaultdict(list)
    for sample in dataset.others:
        by_size[sample.image.stat().st_size].append(sample)
    sizes = {sample.image.stat().st_size for sample in dataset.samples}
    others = {frame_digest(sample): sample for size in sizes for sample in by_size.get(size, ())}
    return [
        f"{sample.image}: the same frame is in the {other.split} split, as {other.image}; remove one"
        for sample in dataset.samples
        if sample.image.stat().st_size in by_size and (other := others.get(frame_digest(sample)))
    ]
