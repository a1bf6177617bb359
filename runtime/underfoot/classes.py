"""The classes that a model tells apart."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

from .errors import UnderfootError

UNKNOWN = 255
MAX_CLASSES = 64  # the painter keeps a bit for each in one word
Role = Literal["drivable", "landable", "sky", ""]


class TerrainClass(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=100)]
    colour: Annotated[str, msgspec.Meta(pattern=r"^#[0-9a-f]{6}\Z")]
    role: Role = ""


def palette(classes: Sequence[TerrainClass]) -> np.ndarray:
    """256 RGB colours by label; unknown is black."""
    colours = np.zeros((256, 3), np.uint8)
    colours[: len(classes)] = [list(bytes.fromhex(entry.colour[1:])) for entry in classes]
    return colours


def labels_with_role(classes: Sequence[TerrainClass], role: str) -> list[int]:
    return [label for label, entry in enumerate(classes) if entry.role == role]


def find_label(name: str, classes: Sequence[TerrainClass]) -> int | None:
    """The label of the class with this name, in any letter case."""
    return next((label for label, entry in enumerate(classes) if entry.name.casefold() == name.casefold()), None)


def label_of(name: str, classes: Sequence[TerrainClass], key: str) -> int:
    """Like `find_label`, for a name that the user gave under `key`."""
    label = find_label(name, classes)
    if label is None:
        known = ", ".join(entry.name for entry in classes)
        raise UnderfootError(f"expected {key} to name one of {known}, found {name!r}")
    return label


def labels_named(given: Iterable[str], words: Iterable[str], classes: Sequence[TerrainClass], key: str) -> list[int]:
    """The classes that the user names, or else those with one of these words in their names."""
    usual = [label for label, entry in enumerate(classes) if any(word in entry.name.casefold() for word in words)]
    return [label_of(name, classes, key) for name in given] or usual
