"""The classes that a model tells apart."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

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
