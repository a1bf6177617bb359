"""Several datasets as one, with the classes of the first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from underfoot import UnderfootError
from underfoot.classes import UNKNOWN
from underfoot.images.reading import is_image

from .class_table import ClassTable
from .dataset import Dataset
from .formats.base import Annotation, LabelledImage, Origin, walk
from .opening import open_dataset


def mixed(first: Dataset, origins: Sequence[Origin]) -> Dataset:
    """The first dataset, and then the frames of each other one."""
    samples = list(first.samples)
    others = list(first.others)
    for origin in origins:
        assert origin.path is not None
        if origin.labels == "none":
            samples += [LabelledImage(path, _Unlabelled(path), origin=origin) for path in pictures_in(origin.path)]
            continue
        dataset = open_dataset(origin.path, ["train"], band=first.band)
        _refuse_other_classes(dataset, first.table)
        samples += [
            replace(sample, label=_ByName(sample.label, dataset.table), origin=origin) for sample in dataset.samples
        ]
        others += dataset.others
    return replace(first, samples=samples, others=others, counts=None) if origins else first


def pictures_in(folder: Path) -> list[Path]:
    """Every picture in a folder or below it."""
    if not folder.is_dir():
        raise UnderfootError(f"{folder}: no such folder; give a folder of pictures")
    pictures = [path for path in walk(folder) if is_image(path)]
    if not pictures:
        raise UnderfootError(f"{folder}: expected pictures, found none; check the folder")
    return pictures


def _refuse_other_classes(dataset: Dataset, table: ClassTable) -> None:
    strange = [name for name in dataset.table.names if table.label_of(name) is None]
    if strange:
        raise UnderfootError(
            f"{dataset.split}: expected the first dataset's classes ({', '.join(table.names)}), "
            f"found {', '.join(strange)} too; give each one of those names or the name ignore in its classes.csv, "
            "or add it to the first dataset's"
        )


@dataclass(frozen=True)
class _ByName:
    """Labels that were written for another class table."""

    labels: Annotation
    own_table: ClassTable

    @property
    def path(self) -> Path:
        return self.labels.path

    def draw(self, table: ClassTable, shape: tuple[int, int]) -> np.ndarray:
        translation = np.full(256, UNKNOWN, np.uint8)
        for own_label, name in enumerate(self.own_table.names):
            label = table.label_of(name)
            assert label is not None  # others were refused
            translation[own_label] = label
        return translation[self.labels.draw(self.own_table, shape)]


@dataclass(frozen=True)
class _Unlabelled:
    path: Path

    def draw(self, table: ClassTable, shape: tuple[int, int]) -> np.ndarray:
        return np.full(shape, UNKNOWN, np.uint8)
