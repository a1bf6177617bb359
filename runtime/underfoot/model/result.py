"""What a model says of one frame. It is plain data, and needs no compiler to load."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True)
class Region:
    """A part of the frame that was classified as one."""

    area: int  # in pixels of the frame
    x: int  # a point well inside it
    y: int
    classes: dict[str, float]  # the likeliest, and every other above 20%, likeliest first


@dataclass(frozen=True, slots=True)
class Result:
    """A frame's labels, and how sure they are."""

    labels: np.ndarray  # HxW uint8: an index into the classes, or 255 for unknown
    confidence: np.ndarray  # HxW uint8, where 255 is certain
    memberships: np.ndarray  # rows x columns x classes float32, on a coarse grid over the whole frame
    unfamiliar: bool = False  # the scene is unlike the training data; confidence is then zero
    regions: tuple[Region, ...] = ()  # from the texton methods
