"""A picture with its labels."""

from typing import NamedTuple

import numpy as np


class Scene(NamedTuple):
    """What augmentation works on. Whatever adds to a scene changes both arrays in place."""

    pixels: np.ndarray  # BGR
    labels: np.ndarray
