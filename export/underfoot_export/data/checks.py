"""All that is wrong with a dataset, found before any training and told at once."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import MAX_CLASSES, UNKNOWN, TerrainClass, find_label
from underfoot.images.pictures import orientation_of
from underfoot.images.reading import open_image, read_frame
from underfoot_export.parallel import each

from .dataset import Dataset
from .formats.base import LabelledImage, runs_of
from .problems import refuse
from .provenance import frame_digest

log = logging.getLogger(__name__)

FRAMES_AT_ONCE = 10
SPARSE = 0.3  # frames with less of them labelled have strokes, not outlines


def checked_dataset(dataset: Dataset, known: Sequence[TerrainClass] = ()) -> Dataset:
    """The dataset with its counts, and without classes that no frame shows.

    `known` are the classes of a model to adapt. Those stay in a classes.csv, which may give them other roles.
    """
    parts = list(each(_count_labels, dataset.parts(FRAMES_AT_ONCE), "Checking"))
    by_label = np.concatenate([counts for counts, _ in parts])
    problems = [*dataset.problems, *(problem for _, found in parts for problem in found), *_repeats(dataset)]
    refuse(dataset.split, problems)
    has_strokes = bool(by_label[:, :UNKNOWN].sum() < SPARSE * by_label.sum())
    counts = by_label[:, : len(dataset.table.classes)]
    counted = replace(dataset, counts=counts, has_strokes=has_strokes, problems=())
    return without_unseen(counted, () if dataset.table.derived else known)


def without_unseen(dataset: Dataset, known: Sequence[TerrainClass] = ()) -> Dataset:
    """The counted dataset without the classes that no frame shows, unless they are `known`."""
    assert dataset.counts is not None
    names = dataset.table.names
    unseen = np.flatnonzero(dataset.counts.sum(0) == 0).tolist()
    lost = [label for label in unseen if find_label(names[label], known) is None]
    table = dataset.table.without(lost) if lost else dataset.table
    if len(unseen) == len(names) or not 2 <= len(table.classes) <= MAX_CLASSES:
        shown = len(names) - len(unseen)
        remedy = "merge some in a classes.csv" if shown > MAX_CLASSES else "label another"
        if unseen and shown < 2:
            remedy = f"no frame shows {', '.join(names[label] for label in unseen)[:200]}"
        elif table.left_out and shown < 2:
            remedy = f"{table.left_out[0]} was left out, and a classes.csv with a row for it keeps it as a class"
        raise UnderfootError(f"{dataset.split}: expected labels of 2 to {MAX_CLASSES} classes, found {shown}; {remedy}")
    if unseen:
        listed = ", ".join(names[label] for label in unseen)
        log.info("No frame shows %s, so the model learns nothing of that from these labels.", listed)
    return replace(dataset, table=table, counts=np.delete(dataset.counts, lost, 1))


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
    with suppress(UnderfootError), open_image(image) as opened:
        if opened.format in ("JPEG", "PNG") and orientation_of(opened) == 1:
            return opened.height, opened.width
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
