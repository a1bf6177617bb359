"""What every extractor gives, and the settings that they share."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="name"):
    """A part of the model file. Bounds on its fields keep a stranger's file from reaching a kernel."""


@dataclass(frozen=True, slots=True)
class Features:
    """What an extractor found in one frame, and where."""

    values: np.ndarray  # what the graph takes: a row for each point, cell or region, or 1 x features x rows x columns
    picture: np.ndarray  # the frame at the working size: planes x rows x columns, uint8
    points: np.ndarray | None = None  # x and y in the picture for each row, then the extractor's own columns
    grid: tuple[int, int] | None = None  # rows and columns, if the features are cells
    guide: np.ndarray | None = None  # the picture at half size, float32, for painting edges
    regions: np.ndarray | None = None  # over the picture, the row that each place belongs to
    words: np.ndarray | None = None  # the texton at each place of `regions`


# Takes checked pixels and a quality level: 0 is the best, and each further level may do less work.
Extractor = Callable[[np.ndarray, int], Features]
