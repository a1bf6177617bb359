"""What the classes stand for, by their roles and their names."""

from collections.abc import Sequence

import numpy as np

from underfoot.classes import TerrainClass, find_label, labels_with_role

OBSTACLE_NAMES = ("obstacle", "obstacles")
PUDDLE_NAMES = ("puddle", "puddles", "water")
PERSON_NAMES = ("person", "people", "pedestrian", "human")
VEHICLE_NAMES = ("vehicle", "car", "bicycle")


def labels_of_names(names: Sequence[str], classes: Sequence[TerrainClass]) -> list[int]:
    """The labels of those of the names that are classes, in the names' order."""
    labels = [find_label(name, classes) for name in names]
    return [label for label in labels if label is not None]


def movers(classes: Sequence[TerrainClass]) -> list[int]:
    """The labels of people and vehicles."""
    return labels_of_names((*PERSON_NAMES, *VEHICLE_NAMES), classes)


def first_hazard(classes: Sequence[TerrainClass], names: Sequence[str]) -> int | None:
    """The label of the first of these names that is a class with no role."""
    return next((label for label in labels_of_names(names, classes) if not classes[label].role), None)


def with_role(classes: Sequence[TerrainClass], role: str) -> np.ndarray:
    """A table from label to whether it has the role."""
    return np.isin(np.arange(256), labels_with_role(classes, role))
