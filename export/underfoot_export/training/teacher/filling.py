"""The teacher's opinions as labels, with edges that follow the picture."""

import cv2
import numpy as np

from underfoot.classes import UNKNOWN
from underfoot.frames import checked
from underfoot.kernels.refine import refine
from underfoot.kernels.team import ALONE
from underfoot.model.extract.resize import resized
from underfoot.model.paint.full_size import full_size

GRID = 32  # cells each way that the opinions start from
DOUBLINGS = 2
EDGE_CONTRAST = 0.05
LEAST_CONFIDENCE = 115  # of 255; a pixel with less stays unlabelled


def labels_from(opinions: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Labels at the frame's size, from classes x rows x columns."""
    pixels = checked(frame)
    planes = 3 if pixels.shape[2] >= 3 else 1
    grid = np.array([cv2.resize(plane.astype(np.float32), (GRID, GRID)) for plane in opinions])
    for _ in range(DOUBLINGS):
        side = 2 * grid.shape[2]
        guide = resized(pixels, planes=planes, width=side, height=side).astype(np.float32)
        grid = refine(grid, guide, EDGE_CONTRAST)
    labels, confidence = full_size(grid, height=len(pixels), width=pixels.shape[1], team=ALONE)
    return np.where(confidence >= LEAST_CONFIDENCE, labels, np.uint8(UNKNOWN))
