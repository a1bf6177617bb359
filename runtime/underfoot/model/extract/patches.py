"""The two descriptors that the infrared paper sets against its textons, on its 10x10 patches every 5 pixels."""

from functools import lru_cache
from typing import Any, Literal

import cv2
import numpy as np

PatchDescriptor = Literal["sift", "grif"]
LENGTHS = {"sift": 128, "grif": 105}
PATCH = 10
STEP = 5
GRIF_CELLS = [(i, j) for i in range(5) for j in range(5) if i % 4 or j % 4]  # a disc of 21
DIRECTIONS = 4


def patch_grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of patches in a picture of this shape."""
    return (shape[0] - PATCH) // STEP + 1, (shape[1] - PATCH) // STEP + 1


def describe_patches(grey: np.ndarray, descriptor: PatchDescriptor) -> np.ndarray:
    """A row of unit length for each patch, or of zeros for a flat one."""
    return _unit_length(_sift(grey) if descriptor == "sift" else _grif(grey))


def nearest_patches(shape: tuple[int, ...], stride: int) -> tuple[np.ndarray, ...]:
    """For every `stride`th pixel, the row and the column of the patch whose middle is nearest."""
    nearest = []
    for side, patches in zip(shape, patch_grid(shape), strict=True):
        places = (np.arange(0, side, stride) - (PATCH - 1) / 2) / STEP
        nearest.append(np.rint(places).clip(0, patches - 1).astype(int))
    return np.ix_(*nearest)


def _unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-6))


@lru_cache(maxsize=4)
def _key_points(shape: tuple[int, ...]) -> list[Any]:
    # OpenCV's four cells are each one and a half sizes wide.
    return [
        cv2.KeyPoint(x=STEP * j + PATCH // 2, y=STEP * i + PATCH // 2, size=PATCH / 6, angle=0)
        for i, j in np.ndindex(patch_grid(shape))
    ]


def _sift(grey: np.ndarray) -> np.ndarray:
    _, descriptors = cv2.SIFT.create(nOctaveLayers=1, sigma=0.8).compute(grey, _key_points(grey.shape))
    return np.asarray(descriptors)


def _grif(grey: np.ndarray) -> np.ndarray:
    """In each cell, the edges' strength in four directions, and their density. Infrared has no hue to add."""
    across = cv2.Sobel(grey, cv2.CV_32F, dx=1, dy=0)
    down = cv2.Sobel(grey, cv2.CV_32F, dx=0, dy=1)
    strength, angle = cv2.cartToPolar(across, down)
    # Each gradient is shared between the two directions that it lies between.
    turns = angle[..., None] * np.float32(DIRECTIONS / np.pi) - np.arange(DIRECTIONS, dtype=np.float32)
    offsets = (turns + DIRECTIONS // 2) % DIRECTIONS - DIRECTIONS // 2
    directions = _cell_means(strength[..., None] * np.maximum(1 - np.abs(offsets), 0))
    density = _cell_means(cv2.Canny(grey, 30, 90).astype(np.float32))
    return np.dstack([directions, density / 2]).reshape(-1, LENGTHS["grif"])


def _cell_means(planes: np.ndarray) -> np.ndarray:
    """For each patch, the means of its 2x2 cells in every plane, scaled to unit length."""
    rows, columns = patch_grid(planes.shape)
    means = np.atleast_3d(cv2.blur(planes, (2, 2), anchor=(0, 0)))
    return _unit_length(np.dstack([means[2 * i :: STEP, 2 * j :: STEP][:rows, :columns] for i, j in GRIF_CELLS]))
