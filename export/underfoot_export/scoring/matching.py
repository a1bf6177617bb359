"""Which of a model's classes stands for which of a dataset's."""

from collections.abc import Sequence

import numpy as np

from underfoot import Labeler, UnderfootError
from underfoot.classes import UNKNOWN, TerrainClass, find_label
from underfoot_export.data.class_file import read_class_table
from underfoot_export.data.class_table import UNLISTED, ClassTable
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.opening import table_path

Matching = tuple[tuple[TerrainClass, ...], np.ndarray]


def shared_classes(labeler: Labeler, dataset: Dataset) -> Matching:
    """The classes to score, and a table from the model's labels to them.

    Classes match by name. A model of the dataset's own classes is merged to a coarser table through their ids.
    """
    table = dataset.table
    known = labeler.spec.classes
    in_common = _count_known(table, known)
    own_path = table_path(dataset.split)
    if in_common < len(table.classes) and own_path.is_file():
        own = read_class_table(own_path)
        if _count_known(own, known) == len(own.classes):
            return _through_ids(known, own, table)
    # A class that the model lacks is always wrong; with few in common, it is simply the wrong table.
    too_few = 0 if table.derived else len(table.classes) // 2
    if in_common <= too_few:
        raise UnderfootError(
            f"{table.path}: expected the classes of {labeler.model.name} ({', '.join(labeler.classes)}), "
            f"found {', '.join(table.names)}; pass --classes with a table that gives these ids the model's names"
        )
    return _by_name(known, table)


def _count_known(table: ClassTable, known: Sequence[TerrainClass]) -> int:
    return sum(find_label(name, known) is not None for name in table.names)


def _through_ids(known: Sequence[TerrainClass], own: ClassTable, table: ClassTable) -> Matching:
    """The matching of a model that has the classes of `own`, whose ids `table` groups in another way."""
    classes = list(table.classes)
    translation = np.full(256, UNKNOWN, np.uint8)
    for label, entry in enumerate(known):
        own_label = find_label(entry.name, own.classes)
        if own_label is None:
            translation[label] = _place_of(entry, classes)
        else:
            merged = table.index[own.index == own_label][0]
            translation[label] = UNKNOWN if merged == UNLISTED else merged
    return tuple(classes), translation


def _by_name(known: Sequence[TerrainClass], table: ClassTable) -> Matching:
    classes = list(table.classes)
    translation = np.full(256, UNKNOWN, np.uint8)
    for label, entry in enumerate(known):
        place = _place_of(entry, classes)
        translation[label] = place
        if table.derived:  # labels with no classes.csv give no roles
            classes[place] = entry
    return tuple(classes), translation


def _place_of(entry: TerrainClass, classes: list[TerrainClass]) -> int:
    """Its label among `classes`. It joins them if they lack it, as they lack what a model keeps from its base."""
    label = find_label(entry.name, classes)
    if label is not None:
        return label
    classes.append(entry)
    return len(classes) - 1
