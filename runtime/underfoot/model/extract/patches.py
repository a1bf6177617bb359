"""The two descriptors that the infrared paper sets against its textons, on its 10x10 patches every 5 pixels."""

from functools import lru_cache
from typing import Any, Literal

import cv2
import numpy as np

PatchDescriptor = Literal["sift", "grif"]
LENGTHS = {"sift": 128, "grif": 105}
PATCH, STEP = 10, 5
GRIF_CELLS = [(i, j) for i in range(5) for j in range(5) if i % 4 or j % 4]  # a disc of 21
DIRECTIONS = 4


def patch_grid(shape: tuple[int, ...]) -> tuple[int, int]:
    return (shape[0] - PATCH) // STEP + 1, (shape[1] - PATCH) // STEP + 1


def describe_patches(grey: np.ndarray, descriptor: PatchDescriptor) -> np.ndarray:
    """A row of unit length for each patch, or of zeros for a flat one."""
    rows = (_sift if descriptor == "sift" else _grif)(grey)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(1e-6))


def nearest_patches(shape: tuple[int, ...], stride: int) -> tuple[np.ndarray, ...]:
    """For every `stride`th pixel, the row and the column of the patch whose middle is nearest."""
    places = (np.rint((np.arange(0, side, stride) - (PATCH - 1) / 2) / STEP) for side in shape)
    return np.ix_(*(at.clip(0, count - 1).astype(int) for at, count in zip(places, patch_grid(shape), strict=True)))


@lru_cache(maxsize=4)
def _key_points(shape: tuple[int, ...]) -> list[Any]:
    # OpenCV's four cells are each one and a half sizes wide.
    return [
        cv2.KeyPoint(STEP * j + PATCH // 2, STEP * i + PATCH // 2, PATCH / 6, 0)
        for i, j in np.ndindex(patch_grid(shape))
    ]


def _sift(grey: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.SIFT.create(nOctaveLayers=1, sigma=0.8).compute(grey, _key_points(grey.shape))[1])


def _grif(grey: np.ndarray) -> np.ndarray:
    """In each cell, the edges' strength in four directions, and their density. Infrared has no hue to add."""
    strength, angle = cv2.cartToPolar(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    offsets = (
        angle[..., None] * np.float32(DIRECTIONS / np.pi) - np.arange(DIRECTIONS, dtype="f4") + 2
    ) % DIRECTIONS - 2
    planes = strength[..., None] * np.maximum(1 - np.abs(offsets), 0), cv2.Canny(grey, 30, 90).astype(np.float32)
    rows, columns = patch_grid(grey.shape)
    halves = []
    for plane in planes:
        means = np.atleast_3d(cv2.blur(plane, (2, 2), anchor=(0, 0)))
        half = np.dstack([means[2 * i :: STEP, 2 * j :: STEP][:rows, :columns] for i, j in GRIF_CELLS])
        halves.append(half / (np.linalg.norm(half, axis=2, keepdims=True) + np.float32(1e-6)))
    return np.dstack([halves[0], halves[1] / 2]).reshape(rows * columns, -1)
